#include "base/sideline.h"

#include <signal.h>
#include <time.h>

static void *run(void *context) {
  const sideline *s = context;
  s->work(s->context);
  return NULL;
}

void sideline_start(sideline *s, work_fn *work, void *context) {
  s->work = work;
  s->context = context;
  // The thread inherits the mask, so the host's signals never go to it.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  s->running = pthread_create(&s->thread, NULL, run, s) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!s->running) work(context);
}

void sideline_wait(sideline *s) {
  if (s->running) pthread_join(s->thread, NULL);
  s->running = false;
}

bool sideline_ends_within(sideline *s, int milliseconds) {
  enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  int64_t nanoseconds = limit.tv_nsec + (int64_t)milliseconds * MILLISECOND;
  limit = (struct timespec){limit.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
  if (s->running) s->running = pthread_timedjoin_np(s->thread, NULL, &limit) != 0;
  return !s->running;
}
