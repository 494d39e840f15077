#include "import/perf/etm/turns.h"

void take_turn(turns *t, work_fn *work, void *context) {
  if (!t) {
    work(context);
    return;
  }
  while (pthread_mutex_trylock(&t->lock) != 0) {
    struct timespec limit = short_wait();
    if (pthread_mutex_timedlock(&t->lock, &limit) == 0) break;
    checkpoint();
  }
  failure why;
  bool done = attempt(t->memory, work, context, &why);
  pthread_mutex_unlock(&t->lock);
  if (!done) fail_again(&why);
}
