// Interruption in loops whose steps are too short to pay for a checkpoint each.
#ifndef ANALYSIS_PACE_H
#define ANALYSIS_PACE_H

#include "base/fail.h"

static inline void checkpoint_at(size_t step) {
  if (step % 1024 == 0) checkpoint();
}

#endif
