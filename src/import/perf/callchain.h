// The stack pass of perf.data: addresses to frames and callsites.
#ifndef IMPORT_PERF_CALLCHAIN_H
#define IMPORT_PERF_CALLCHAIN_H

#include "session/trace.h"

bool perf_read_stacks(trace *t);
void perf_hurry_stacks(trace *t);

// The frame that a sample of `upid`, which may be NO_ID, would get at that time. For
// auxtrace_finish_stacks(), with `spaces.keep_history` set. JIT code never goes back in time.
// Interruptible.
uint32_t perf_frame_at(trace *t, uint32_t upid, int64_t ts, bool kernel, uint64_t address);

#endif
