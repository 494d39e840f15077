// A sideline whose work may allocate, fail and be stopped at a checkpoint. What it allocates lies
// in a child of the region that was current at its first start. A zeroed one is idle.
#ifndef BASE_HELPER_H
#define BASE_HELPER_H

#include <stdatomic.h>

#include "base/sideline.h"

typedef struct {
  work_fn *work;
  void *context;
} job;

typedef struct {
  sideline thread;
  region *memory;
  job job;
  atomic_bool busy, stopping;
  failure why;
} helper;

void helper_start(helper *h, job given);

// Must follow helper_start() on every way out. Returns how the work failed, or NULL if it ended or
// was stopped. Never fails.
const failure *helper_stop(helper *h);

// Does both at once, and fails if either does. Interruptible.
void helper_share(helper *h, job own, job given);

#endif
