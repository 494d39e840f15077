#include "base/worker.h"

#include <signal.h>
#include <time.h>

#include "base/region.h"

enum { WAIT_NS = 5000000, NS_PER_SECOND = 1000000000 };

#ifdef __GLIBC__
__attribute__((tls_model("initial-exec")))  // See fail.c.
#endif
static _Thread_local bool is_alone;

bool worker_go_alone(bool alone) {
  bool before = is_alone;
  is_alone = alone;
  return before;
}

static bool is_stopping(void *context) { return ((worker *)context)->stopping; }

static void *run(void *context) {
  worker *w = context;
  attempt_interruptible(w->memory, &(interrupter){is_stopping, w, 0}, w->job.work, w->job.context,
                        &w->why);
  w->busy = false;
  return NULL;
}

void worker_start(worker *w, job given) {
  if (!w->memory) w->memory = region_create_child();
  w->job = given;
  w->stopping = false;
  w->busy = true;
  // The thread inherits the mask.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  w->has_thread = !is_alone && pthread_create(&w->thread, NULL, run, w) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!w->has_thread) run(w);
}

const failure *worker_stop(worker *w) {
  w->stopping = true;
  if (w->has_thread) pthread_join(w->thread, NULL);
  w->has_thread = false;
  return w->why.code == FAIL_NONE || w->why.code == FAIL_INTERRUPTED ? NULL : &w->why;
}

static bool ends_soon(worker *w) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += (limit.tv_nsec + WAIT_NS) / NS_PER_SECOND;
  limit.tv_nsec = (limit.tv_nsec + WAIT_NS) % NS_PER_SECOND;
  if (w->has_thread) w->has_thread = pthread_timedjoin_np(w->thread, NULL, &limit) != 0;
  return !w->has_thread;
}

typedef struct {
  worker *worker;
  job job;
} own_share;

static void work_and_wait(void *context) {
  const own_share *own = context;
  own->job.work(own->job.context);
  while (!ends_soon(own->worker)) checkpoint();
}

void worker_share(worker *w, job own, job given) {
  worker_start(w, given);
  failure why;
  bool done = attempt(NULL, work_and_wait, &(own_share){w, own}, &why);
  const failure *of_worker = worker_stop(w);
  if (of_worker || !done) fail_again(done ? of_worker : &why);
}
