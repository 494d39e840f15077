// Jitdump files: the code that a runtime loaded and moved, with times and line tables. A reader
// lives in the trace's region and feeds the JIT tracker.
#ifndef BUILDER_JIT_JITDUMP_H
#define BUILDER_JIT_JITDUMP_H

#include "session/trace.h"

extern const format JITDUMP_FORMAT;

// How a jitdump's timestamps relate to the trace's.
typedef struct {
  bool monotonic;      // The trace is on CLOCK_MONOTONIC, as most jitdumps are.
  bool counts_cycles;  // The next fields convert a cycle counter to the trace's clock.
  bool short_counter;
  uint64_t shift, multiplier, zero, cycles, mask;
} jit_clock;

typedef struct jitdump jitdump;

// NULL if the input has no jitdump header.
jitdump *jitdump_open(source *input);

int64_t jitdump_pid(const jitdump *dump);

// Ties the dump to a process, which had opened it by `opened_ts`. `utid` gets the code of threads
// that the trace does not know. Returns false if the two clocks cannot be compared.
bool jitdump_attach(trace *t, jitdump *dump, uint32_t upid, uint32_t utid, uint32_t mapping_id,
                    const jit_clock *clock, int64_t opened_ts);

// Applies the records up to `ts`, or all of them if the clocks differ. Interruptible.
void jitdump_advance(trace *t, jitdump *dump, int64_t ts);

// Whether jitdump_advance() may have a record to apply.
bool jitdump_is_due(const jitdump *dump, int64_t ts);

// What was wrong with the file, or NULL.
const char *jitdump_damage(const jitdump *dump);

// The file and line at an offset in code with a line table.
bool jitdump_source_line(trace *t, const jit_origin *origin, uint64_t offset, source_line *line);

#endif
