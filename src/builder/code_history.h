// Which generated code each process holds at each address, and held at any moment so far. Its
// history is a number of steps, and an answer says for which of them it holds, so that it can be
// cached while other code comes and goes. A zeroed history is empty.
#ifndef BUILDER_CODE_HISTORY_H
#define BUILDER_CODE_HISTORY_H

#include "base/ranges.h"
#include "builder/moment.h"

typedef struct {
  VEC(struct process_code *) processes;  // By upid; may be shorter, or hold NULL.
  VEC(struct code_piece) pieces;
  ranges pool;
} code_history;

// The process's next changes happen at that moment, unless it has had a later one. Until this is
// called, only its present is kept.
void code_history_reach(code_history *h, uint32_t upid, trace_moment now);

// [start, end) now holds `code`, whose first byte is at `code_start`; or with NO_ID, nothing.
void code_history_put(code_history *h, uint32_t upid, uint64_t start, uint64_t end, uint32_t code,
                      uint64_t code_start);

// The first range of its own code now that overlaps [start, end), with the code for its id.
bool code_history_next(const code_history *h, uint32_t upid, uint64_t start, uint64_t end,
                       range *out);

// From now on, where it has no code of its own it has what `parent` has now; or with NO_ID, none.
void code_history_inherit(code_history *h, uint32_t upid, uint32_t parent);

// From now on its code is known, even if it has none yet.
void code_history_begin(code_history *h, uint32_t upid);

// 0 if it has had nothing to do with a JIT by then. `guess` is as for step_at().
uint32_t code_history_step(const code_history *h, uint32_t upid, const trace_moment *now,
                           uint32_t guess);

typedef struct {
  uint32_t code;  // Or NO_ID.
  uint64_t code_start;
  bool is_known;         // The process's code is, so anonymous memory without any is a gap in it.
  uint32_t from, until;  // All this holds for the steps in [from, until).
} code_found;

code_found code_history_find(const code_history *h, uint32_t upid, uint32_t step, uint64_t address);

#endif
