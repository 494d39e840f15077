// How fast the machine was in each run, as the subjects tell together. All here is in the current
// region, and interruptible without being resumable.
#ifndef ANALYSIS_SPEEDS_H
#define ANALYSIS_SPEEDS_H

#include "analysis/compare/cost_table.h"

typedef struct {
  double *speeds;     // By unit: what its costs are to be divided by.
  double *leverages;  // By subject: its share in those.
  double counts;      // How many observations of a unit they rest on.
} run_speeds;

// From the subjects that did not change. The costs add up to each unit's whole.
run_speeds run_speeds_find(const cost_table *t);

// Fits the leverages to total costs, each of which holds a share of all that the speeds rest on.
void run_speeds_for_totals(run_speeds *s, const cost_table *totals);

// Fills the series with the logarithms of the speeds.
void series_of_speeds(series *out, const run_speeds *s);

#endif
