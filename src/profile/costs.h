// What analyses add up, wherever in the profile its rows lie.
#ifndef PROFILE_COSTS_H
#define PROFILE_COSTS_H

#include "base/types.h"

typedef struct profile profile;

// `samples` samples of one event at one callsite, of `weight` together.
typedef struct {
  const char *event;  // Pooled.
  uint32_t callsite;  // Never NO_ID.
  int64_t samples, weight;
  const char *unit;  // Of the weight, such as "bytes". Pooled, static or NULL.
} cost;

typedef struct {
  size_t (*count)(const profile *p);
  // Returns false for a row that has no cost. Allocates nothing.
  bool (*read)(const profile *p, size_t index, cost *out);
  // Optional: the row's index in `samples.all`, which has its time and thread.
  size_t (*sample)(const profile *p, size_t index);
} cost_source;

// Starts with the timed samples, and ends with one that is zeroed.
extern const cost_source COST_SOURCES[];

#endif
