// The JIT tracker: which generated code a process holds at each address. V8 events, jitdumps and
// perf maps all feed it, in time order and in step with the samples that ask it, so a look-up is
// always of the present. It runs in the stack pass. A zeroed tracker is empty.
#ifndef BUILDER_JIT_JIT_H
#define BUILDER_JIT_JIT_H

#include "io/source.h"
#include "profile/ranges.h"
#include "profile/stacks.h"

typedef struct trace trace;

typedef struct {
  int64_t create_ts, delete_ts;
  uint64_t start, size;
  const char *name;
  extent native_code;
  uint32_t utid;
  uint32_t mapping;        // From jit_mapping().
  uint32_t origin;         // Index in `origins`, or NO_ID.
  uint32_t watched_until;  // An epoch of its process.
} jit_code;

// Where code came from: one place for all of it, or a jitdump's line table.
typedef struct {
  const char *file;
  int64_t line;
  extent line_table;
  uint64_t loaded_at;  // The address in the line table of the first byte.
  bool swap;
} jit_origin;

typedef struct {
  uint32_t code, frame;
  uint64_t address;
  uint64_t offset;  // In the code, wherever it lay then.
} jit_frame;

typedef struct {
  range_map code;     // To live jit_code ids.
  range_map regions;  // To the mappings of JIT ranges.
  bool unordered;  // The order of loads and samples is unknown, so reused addresses have no code.
  uint32_t epoch;  // Rises when the answer for a watched address may have changed.
  uint32_t surprises;  // Rises too if code was not likely there.
  map watched, watched_unlikely;
} jit_process;

typedef struct {
  VEC(jit_code) code;
  VEC(jit_origin) origins;
  VEC(jit_frame) frames;
  VEC(jit_process) processes;  // By upid; may be shorter.
  id_table frames_by_place;
  map threads;  // By upid and tid: those that the stack pass has come to, if it is a pass of its
                // own.
  ranges pool;
} jit;

// The mapping "[jit: NAME]" over [start, end).
uint32_t jit_mapping(trace *t, const char *name, uint64_t start, uint64_t end);

// Declares the whole of a jit_mapping() a JIT range of the process.
void jit_add_range(trace *t, uint32_t upid, uint32_t mapping_id);

// The mapping of the JIT range at `address`, or NO_ID.
uint32_t jit_range_at(trace *t, uint32_t upid, uint64_t address);

// Adds live code and returns its id. Set the time, place, name, thread, mapping and (optionally)
// native code; `origin` may be NULL. Code that it overlaps dies; if it has no time, that code only
// gives up the overlap.
uint32_t jit_load(trace *t, uint32_t upid, const jit_code *code, const jit_origin *origin);

// Moves the code that starts at `from`. If none does, counts that at `offset`.
void jit_move(trace *t, uint32_t upid, int64_t ts, uint64_t from, uint64_t to, uint64_t offset);

// Ends all of the process's code that has a time: it called exec().
void jit_forget(trace *t, uint32_t upid, int64_t ts);

jit_process *jit_process_of(trace *t, uint32_t upid);

// For a caller that keeps an answer until the process's `epoch` changes: that the address holds no
// code, or that it holds this code. Where code is not likely, until `surprises` changes.
void jit_watch(trace *t, uint32_t upid, uint64_t address, bool code_is_likely);
void jit_watch_code(trace *t, uint32_t upid, uint32_t code, uint64_t address);

// The live code at `address`, or NO_ID.
uint32_t jit_code_at(trace *t, uint32_t upid, uint64_t address);

// The frame at an address of live code.
uint32_t jit_code_frame(trace *t, uint32_t code, uint64_t address);
void jit_fetch_frame(const trace *t, uint32_t code, uint64_t address);  // As id_table_fetch().

// The frame at an address of a JIT range that holds no code. `name` is the trace's, or NULL.
uint32_t jit_unknown_frame(trace *t, uint32_t mapping_id, uint64_t address, const char *name);

// One of the two above, or NO_ID if the address is in neither live code nor a JIT range.
uint32_t jit_frame_at(trace *t, uint32_t upid, uint64_t address, const char *name);

// The source location of a row of `frames`, if it has one.
bool jit_source_line(trace *t, uint32_t jit_frame_id, source_line *line);

#endif
