#include "base/sideline.h"

#include <signal.h>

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
