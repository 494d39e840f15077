// How a cost changed, as a row has it.
#ifndef ANALYSIS_CHANGE_H
#define ANALYSIS_CHANGE_H

#include <math.h>

#include "analysis/compare/verdicts.h"

#define WHOLE_RUN "[whole run]"

// A cost is gone, or new, if the other side has no more of it than this share.
#define TRACE_OF 0.1

typedef enum { SAME, GREW, SHRANK, MOVED } verdict;

static inline const char *verdict_name(verdict v) {
  return v == SAME ? "same" : v == GREW ? "grew" : v == SHRANK ? "shrank" : "moved";
}

typedef struct {
  double before, after;  // Mean weights of a run, as they were recorded.
  finding found;
  verdict verdict;
} cost_change;

static inline verdict verdict_of(finding f) {
  return !(f.p_value < SIGNIFICANT) ? SAME : f.after > f.before ? GREW : SHRANK;
}

// NAN if there was nothing before.
static inline double percent_change(double before, double after) {
  return before != 0 ? 100 * (after - before) / fabs(before) : NAN;
}

#endif
