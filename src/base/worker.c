#include "base/worker.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/region.h"

enum { WAIT_NS = 5000000, NS_PER_SECOND = 1000000000 };

#ifdef __GLIBC__
__attribute__((tls_model("initial-exec")))  // See fail.c.
#endif
static _Thread_local struct {
  bool is_alone;
  unsigned threads;
} allowed;

bool worker_go_alone(bool alone) {
  bool before = allowed.is_alone;
  allowed.is_alone = alone;
  return before;
}

unsigned worker_allow_threads(unsigned threads) {
  unsigned before = allowed.threads;
  allowed.threads = threads;
  return before;
}

unsigned worker_threads(void) {
  if (allowed.is_alone) return 1;
  if (allowed.threads) return (unsigned)min_u64(allowed.threads, MAX_THREADS);
  cpu_set_t cpus;
  bool are_too_many = sched_getaffinity(0, sizeof cpus, &cpus) != 0;
  return are_too_many ? MAX_THREADS : (unsigned)min_u64((unsigned)CPU_COUNT(&cpus), MAX_THREADS);
}

bool worker_is_wanted(bool is_large) {
  return (is_large || allowed.threads) && worker_threads() > 1;
}

bool worker_memory_is_capped(void) {
  struct rlimit addresses, data;
  return getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY ||
         getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context) {
  // The thread inherits the mask.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = pthread_create(thread, NULL, run, context) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

struct timespec short_wait(void) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += (limit.tv_nsec + WAIT_NS) / NS_PER_SECOND;
  limit.tv_nsec = (limit.tv_nsec + WAIT_NS) % NS_PER_SECOND;
  return limit;
}

static bool is_stopping(void *context) { return ((worker *)context)->stopping; }

static void *run(void *context) {
  worker *w = context;
  attempt_interruptible(w->memory, &(interrupter){is_stopping, w, 0}, w->job.work, w->job.context,
                        &w->why);
  w->busy = false;
  return NULL;
}

static void *run_alone(void *context) {
  worker_go_alone(true);
  return run(context);
}

void worker_start(worker *w, job given) {
  if (!w->memory) w->memory = region_create_child();
  w->job = given;
  w->stopping = false;
  w->busy = true;
  w->has_thread = worker_threads() > 1 && thread_start(&w->thread, run_alone, w);
  if (!w->has_thread) run(w);
}

const failure *worker_stop(worker *w) {
  w->stopping = true;
  if (w->has_thread) pthread_join(w->thread, NULL);
  w->has_thread = false;
  return w->why.code == FAIL_NONE || w->why.code == FAIL_INTERRUPTED ? NULL : &w->why;
}

static bool ends_soon(worker *w) {
  struct timespec limit = short_wait();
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
