// Converts a hardware counter's values to the trace's clock. A zeroed one is unknown.
#ifndef BUILDER_CYCLE_CLOCK_H
#define BUILDER_CYCLE_CLOCK_H

#include "base/types.h"

typedef struct {
  uint64_t shift, multiplier, zero;
  uint64_t cycles, mask;  // A short counter counts on from `cycles`, modulo `mask` + 1.
} cycle_clock;

// NO_VALUE if the clock is unknown.
static inline int64_t cycle_clock_time(const cycle_clock *clock, uint64_t counter) {
  if (!clock->multiplier) return NO_VALUE;
  counter = clock->cycles + ((counter - clock->cycles) & clock->mask);
  // In two parts, so that the product does not overflow.
  uint64_t high = counter >> clock->shift, low = counter - (high << clock->shift);
  return (int64_t)(clock->zero + high * clock->multiplier +
                   (low * clock->multiplier >> clock->shift));
}

#endif
