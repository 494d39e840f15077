// The calls that either side of a comparison makes, and along which of them a cost can have moved.
// All here is in the current region, and interruptible without being resumable.
#ifndef ANALYSIS_COMPARED_CALLS_H
#define ANALYSIS_COMPARED_CALLS_H

#include "analysis/compare/diff.h"

typedef struct {
  uint32_t caller, callee;  // Rows. Functions that nothing calls have the caller NO_ID.
  double weights[2];        // By side: of the stacks that end in the call,
  double totals[2];         // and of those that pass through it.
} call;

typedef struct {
  const diff_row *rows;
  size_t count;
  VEC(call) calls;
  pair_vec by_caller, by_callee;
} compared_calls;

// The rows are those of functions, of which there is at least one. `c` compares the same runs'
// calls.
compared_calls compared_calls_of(const diff_row *rows, size_t count, const comparison *c);

// Each call in turn; then NULL. `*at` starts as SIZE_MAX.
const call *next_call_from(const compared_calls *all, uint32_t caller, size_t *at);
const call *next_call_to(const compared_calls *all, uint32_t callee, size_t *at);

// A row or NO_ID, and the most cost that can have come from it.
typedef struct {
  uint32_t id;
  double most;
} giver;
typedef VEC(giver) givers;

// Whole chains of calls are renamed, inlined or outlined at once. So these are the row itself,
// those above it that make a new call on the way to it, and whatever has less to do below a call
// that they no longer make. Only the nearest few hundred are given.
givers find_givers(const compared_calls *all, uint32_t id);

#endif
