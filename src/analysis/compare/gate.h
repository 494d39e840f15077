// What a comparison of functions comes to: whether it fails a gate, and how much it could have
// seen. All here is in the current region.
#ifndef ANALYSIS_GATE_H
#define ANALYSIS_GATE_H

#include "analysis/compare/diff.h"
#include "analysis/compare/floor.h"

typedef struct {
  double percent;  // Growth counts if it is more than this, of the cost itself,
  double floor;    // and at least this, of the whole run.
  bool by_total;
} gate;

typedef struct {
  const char *kind;        // "run" or "function".
  function_name function;  // For the run, only a name.
  const char *unit;
  cost_change change;
  double run_percent;  // The growth, as a share of a run before.
} regression;
typedef VEC(regression) regressions;

// The whole run first, and then the functions by falling growth. FAIL_USAGE if only one side has
// the names of a binary.
regressions gate_reasons(const comparison *c, const differences *d, gate g);

typedef struct {
  const char *event, *unit;
  uint32_t before_runs, after_runs;
  cost_change whole;
  function_name hottest;  // That was tested, or zeroed.
  double hottest_least_percent;
  uint32_t better_runs;  // On each side, to see changes of half the size.
  const char *reach;     // All that in a sentence or two.
} comparison_outcome;

comparison_outcome outcome_of(const comparison *c, const differences *d);

#endif
