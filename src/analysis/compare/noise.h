// What the subjects tell together of the noise in their costs: how each follows the machine's
// speed, and how much a cost of any size varies beyond that. All here is in the current region, and
// interruptible without being resumable.
#ifndef ANALYSIS_NOISE_H
#define ANALYSIS_NOISE_H

#include "analysis/compare/speeds.h"

// A busy machine slows some code more than other code. So a subject's cost is taken to follow a
// power of the speed. A zeroed one follows the speed itself.
typedef struct {
  double lean;      // That power, less 1,
  double variance;  // and how unsure it is.
  double fitted;    // The share of a degree of freedom that has gone into it.
} sensitivity;

typedef struct {
  double excess;               // For even_scale.
  double variance, freedom;    // On that scale: that of a usual subject, and how sure that is.
  double heaviest;             // Where weights vary: what one observation may weigh. Else 0.
  sensitivity *sensitivities;  // By subject.
} noise_model;

noise_model noise_model_fit(const cost_table *t, const run_speeds *s);

#endif
