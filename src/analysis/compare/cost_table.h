// The costs of many subjects, such as functions, in each of some runs.
#ifndef ANALYSIS_COST_TABLE_H
#define ANALYSIS_COST_TABLE_H

#include <math.h>

#include "analysis/compare/series.h"

typedef struct {
  unit_layout units;
  size_t count;           // Of subjects.
  const double *costs;    // By subject, and then by unit.
  const double *quanta;   // By subject: the mean weight of an observation, or a stand-in for it.
  const bool *is_idle;    // By subject. It tells nothing of the speed, and is no part of the run.
  bool has_observations;  // The quanta are real, so no cost varies less than counting makes it.
  bool is_exact;          // Nothing varies.
  bool is_in_shares;      // Every unit's costs have the same sum.
  double weight_spread;   // The variance of one observation's weight, over the square of its mean.
} cost_table;

// What a subject's costs are divided by: a power of each unit's speed. A zeroed one leaves them.
typedef struct {
  const double *speeds;
  double lean;
} pacing;

static inline double paced_cost(const cost_table *t, size_t subject, size_t unit, pacing by) {
  double speed = !by.speeds     ? 1
                 : by.lean == 0 ? by.speeds[unit]
                                : pow(by.speeds[unit], 1 + by.lean);
  return t->costs[subject * t->units.count + unit] / speed;
}

// Fills the series with those of a subject. Interruptible.
void series_of_subject(series *out, const cost_table *t, size_t subject, double excess, pacing by);

// In observations, over all units.
double subject_count(const cost_table *t, size_t subject);

static inline double count_in_unit(const cost_table *t, size_t subject) {
  return subject_count(t, subject) / (double)t->units.count;
}

// Before anything is known, a subject is taken to vary by 5% beside counting noise.
#define USUAL_EXCESS (0.05 * 0.05)

// Fewer could show nothing, and would only take from the others' share of the risk.
enum { LEAST_OBSERVATIONS = 10 };

#endif
