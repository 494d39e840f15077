// perf-PID.map files: lines of "START SIZE NAME", in hex, with no times.
#ifndef JIT_PERF_MAP_H
#define JIT_PERF_MAP_H

#include "trace/trace.h"

extern const format PERF_MAP_FORMAT;

// Zero it and set `input` to begin. It lives in the trace's heap.
typedef struct {
  source *input;
  uint64_t offset;
  bool complete;
  VEC(struct perf_map_entry) entries;
  size_t loaded;  // Entries that the tracker has.
  ranges pool;
  range_map covered;
  uint64_t bad_lines, first_bad_line;
} perf_map;

bool perf_map_recognize(source *input);

// Whether some entry has the address. Reads the file first. Interruptible.
bool perf_map_covers(trace *t, perf_map *m, uint64_t address);

// Gives every entry to the JIT tracker, and counts the rejected lines. Interruptible.
void perf_map_load(trace *t, perf_map *m, uint32_t upid, uint32_t utid);

#endif
