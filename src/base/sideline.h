// Work on a second thread. It must neither allocate nor fail: see helper.h for that. Whoever
// starts it must wait for it on every way out. A zeroed one is idle.
#ifndef BASE_SIDELINE_H
#define BASE_SIDELINE_H

#include <pthread.h>

#include "base/fail.h"

typedef struct {
  pthread_t thread;
  bool running;
  work_fn *work;
  void *context;
} sideline;

// If the host has no thread to spare, the work is done here and now.
void sideline_start(sideline *s, work_fn *work, void *context);
void sideline_wait(sideline *s);

// The same, but gives up after so long.
bool sideline_ends_within(sideline *s, int milliseconds);

#endif
