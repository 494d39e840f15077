#include "base/turn.h"

#include <sched.h>

enum { TRIES_AWAKE = 200 };

static bool lock_soon(turns *t) {
  bool locked = false;
  t->waiting++;
  for (int i = 0; i < TRIES_AWAKE && !locked; i++) {
    sched_yield();
    locked = pthread_mutex_trylock(&t->lock) == 0;
  }
  if (!locked) {
    struct timespec limit = short_wait();
    locked = pthread_mutex_timedlock(&t->lock, &limit) == 0;
  }
  t->waiting--;
  return locked;
}

void turn_take(turns *t, work_fn *work, void *context) {
  if (pthread_mutex_trylock(&t->lock) != 0) {
    while (!lock_soon(t)) checkpoint();
  }
  failure why;
  if (t->breakage.code) {
    why = t->breakage;
  } else if (!attempt(t->memory, work, context, &why) && why.code >= FAIL_INPUT) {
    t->breakage = why;
  }
  pthread_mutex_unlock(&t->lock);
  if (why.code) fail_again(&why);
}

void turn_give_way(const turns *t) {
  while (turn_is_wanted(t)) {
    sched_yield();
    checkpoint();
  }
}
