// Work on another thread, in an attempt of its own: it may allocate, fail and be stopped at a
// checkpoint. What it allocates lies in a child of the region that was current at the worker's
// first start. The thread takes no signals. A zeroed worker is idle.
#ifndef BASE_WORKER_H
#define BASE_WORKER_H

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "base/fail.h"

enum { MAX_THREADS = 256 };

typedef struct {
  work_fn *work;
  void *context;
} job;

typedef struct {
  pthread_t thread;
  bool has_thread;
  region *memory;
  job job;
  atomic_bool busy, stopping;
  failure why;
} worker;

// If the host has no thread to spare, the work is done here and now.
void worker_start(worker *w, job given);

// Must follow worker_start() on every way out. Work that has no checkpoint runs to its end. Returns
// how the work failed, or NULL if it ended or was stopped. Never fails.
const failure *worker_stop(worker *w);

// Sets whether the calling thread does its workers' jobs itself, and returns whether it did.
bool worker_go_alone(bool alone);

// Sets how many threads the calling thread's work may use, itself included, and returns the setting
// before. With 0, that is one for each CPU.
unsigned worker_allow_threads(unsigned threads);

// That number, or 1 for a thread that goes alone.
unsigned worker_threads(void);

// Whether to share out some work. Small work is shared only if a number of threads was asked for.
bool worker_is_wanted(bool is_large);

// Whether the process has a limit at which allocations fail. A library that does not survive that
// is called only after a check for room, which another thread could then use up.
bool worker_memory_is_capped(void);

// Does both at once, and fails if either does. Interruptible.
void worker_share(worker *w, job own, job given);

// For base/pool.c: a thread that takes no signals, and the end of a wait between two checkpoints.
bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context);
struct timespec short_wait(void);

#endif
