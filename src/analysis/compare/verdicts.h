// Which costs changed by more than noise, between two sides or along a history. All here is in the
// current region, and interruptible without being resumable.
//
// A cost has two chances. It may stand out from the others once each run's speed is taken out,
// provided that it changed that way itself too. Or it may have changed by more than whole runs
// differ. Its variance is its own, drawn towards that of all subjects. The risk of a false alarm,
// one in twenty for the whole table, is spent on the subjects by their size.
#ifndef ANALYSIS_VERDICTS_H
#define ANALYSIS_VERDICTS_H

#include "analysis/compare/noise.h"
#include "base/map.h"
#include "base/vec.h"

#define SIGNIFICANT 0.05

// Weights are means of a unit. Without a test, all but the first two are NAN.
typedef struct {
  double before, after;  // As the test saw them: at the same speed, if it took that out.
  double low, high;      // Of `after`, with 95% confidence.
  double least_seen;     // An `after` that would be significant four times in five.
  double p_value;        // Corrected for all other tests.
} finding;

typedef struct {
  double variance, freedom;
} spread;

typedef struct {
  const cost_table *table;
  run_speeds speeds;
  noise_model noise;
  double *risks;  // By subject: its share of the risk, or 0 if it is not tested.
  series plain, steady, pace;
  spread pace_spread;
  map quantiles;
  VEC(double) known_quantiles;
} judge;

// The speeds come from a table whose costs add up to the whole, which may be this one.
void judge_start(judge *j, const cost_table *t, run_speeds speeds);

// With one subject: the sum of all that are not idle.
void judge_start_whole(judge *j, const cost_table *t);
void judge_free(judge *j);

// For two sides.
finding judge_sides(judge *j, size_t subject);

// The same for the sum of all subjects that are not idle.
finding judge_whole(const cost_table *t);

// For a history: fills an empty list with the steps that are significant, in order.
typedef struct {
  size_t unit;  // The first after it.
  finding finding;
} history_step;
typedef VEC(history_step) history_steps;
void judge_history(judge *j, size_t subject, history_steps *out);

#endif
