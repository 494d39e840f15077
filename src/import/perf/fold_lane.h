// One thread's share of a fold: it reads stretches into its own buffer, and gives their costs to
// its own stream. It goes on where it was after an interruption.
#ifndef IMPORT_PERF_FOLD_LANE_H
#define IMPORT_PERF_FOLD_LANE_H

#include "import/perf/state.h"

typedef struct fold_lane fold_lane;

// In the current region, in which it must also be run. With a NULL `stream` it only takes a census,
// and for DETAIL_LINES notes the addresses whose lines will be wanted.
fold_lane *lane_create(perf_state *p, stack_stream *stream, stack_detail detail);

// Frees what is large. The rest goes with its region.
void lane_free(fold_lane *l);

// `counts` says whether the stretch is for its census too. After an interruption, call it again
// with the same. Interruptible.
void lane_fold(fold_lane *l, size_t stretch_index, bool counts);

// Whether it has read the stack of every sample that was for its census.
bool lane_has_census(const fold_lane *l);

void lane_give_census(const fold_lane *l, folded_census *into);

#endif
