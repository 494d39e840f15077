#include "base/pool.h"

#include "base/region.h"

struct thread_pool {
  void (*drive)(thread_pool *p, void *context);
  void *context;
  interrupter *host, own;  // The second is for tasks on the calling thread.
  unsigned started, most;
  pthread_t threads[MAX_THREADS];
  atomic_bool stopping;
  pthread_mutex_t lock;
  pthread_cond_t added, ended;
  // Guarded by the lock.
  pool_task *first, *last;
  unsigned waiting_tasks, idle_threads, lanes_given;
  failure why;
};

static bool is_stopping(void *context) { return ((thread_pool *)context)->stopping; }

// With the lock.
static pool_task *take(thread_pool *p) {
  pool_task *t = p->first;
  if (!t) return NULL;
  p->first = t->next;
  p->waiting_tasks--;
  return t;
}

static void *serve(void *context) {
  thread_pool *p = context;
  interrupter stop = {is_stopping, p, 0};
  worker_go_alone(true);
  pthread_mutex_lock(&p->lock);
  unsigned lane = ++p->lanes_given;
  while (!p->stopping) {
    pool_task *t = take(p);
    if (!t) {
      p->idle_threads++;
      pthread_cond_wait(&p->added, &p->lock);
      p->idle_threads--;
      continue;
    }
    pthread_mutex_unlock(&p->lock);
    t->lane = lane;
    failure why;
    bool done = attempt_interruptible(t->memory, &stop, t->job.work, t->job.context, &why);
    pthread_mutex_lock(&p->lock);
    t->is_done = done;
    if (!done && why.code != FAIL_INTERRUPTED && !p->why.code) p->why = why;
    if (!done) p->stopping = true;
    pthread_cond_signal(&p->ended);
  }
  pthread_mutex_unlock(&p->lock);
  return NULL;
}

void pool_add(thread_pool *p, pool_task *t) {
  if (!t->memory) t->memory = region_create_child();
  t->is_done = false;
  t->next = NULL;
  pthread_mutex_lock(&p->lock);
  *(p->first ? &p->last->next : &p->first) = t;
  p->last = t;
  bool needs_thread = ++p->waiting_tasks > p->idle_threads;
  pthread_mutex_unlock(&p->lock);
  pthread_cond_signal(&p->added);
  if (!needs_thread || p->started == p->most) return;
  if (thread_start(&p->threads[p->started], serve, p)) {
    p->started++;
  } else {
    p->most = p->started;
  }
}

// A task has failed, and pool_run() says how.
static void leave_if_stopping(const thread_pool *p) {
  if (p->stopping) fail(FAIL_INTERRUPTED, "interrupted");
}

bool pool_help(thread_pool *p) {
  leave_if_stopping(p);
  pthread_mutex_lock(&p->lock);
  pool_task *t = take(p);
  pthread_mutex_unlock(&p->lock);
  if (!t) return false;
  t->lane = 0;
  failure why;
  bool was_alone = worker_go_alone(true);
  t->is_done = attempt_interruptible(t->memory, &p->own, t->job.work, t->job.context, &why);
  worker_go_alone(was_alone);
  if (why.code) fail_again(&why);
  return true;
}

void pool_wait(thread_pool *p, const pool_task *t) {
  while (!t->is_done) {
    if (!pool_help(p)) {
      struct timespec limit = short_wait();
      pthread_mutex_lock(&p->lock);
      if (!t->is_done && !p->stopping) pthread_cond_timedwait(&p->ended, &p->lock, &limit);
      pthread_mutex_unlock(&p->lock);
    }
    checkpoint();
  }
}

static bool either_stops(void *context) {
  const thread_pool *p = context;
  return p->stopping || (p->host && p->host->stop_requested(p->host->host));
}

static void start_driving(void *context) {
  thread_pool *p = context;
  p->drive(p, p->context);
}

void pool_run(void (*drive)(thread_pool *p, void *context), void *context) {
  thread_pool p = {drive,
                   context,
                   .most = worker_threads() - 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .added = PTHREAD_COND_INITIALIZER,
                   .ended = PTHREAD_COND_INITIALIZER};
  p.host = current_interrupter();
  p.own = (interrupter){either_stops, &p, 0};
  failure why;
  bool done = attempt(NULL, start_driving, &p, &why);
  pthread_mutex_lock(&p.lock);
  p.stopping = true;
  pthread_cond_broadcast(&p.added);
  pthread_mutex_unlock(&p.lock);
  for (unsigned i = 0; i < p.started; i++) pthread_join(p.threads[i], NULL);
  pthread_cond_destroy(&p.added);
  pthread_cond_destroy(&p.ended);
  pthread_mutex_destroy(&p.lock);
  // An interruption must not hide a failure.
  if (p.why.code || !done) fail_again(p.why.code ? &p.why : &why);
}

// ---- Pieces ----

typedef struct {
  piece_fn *work;
  void *context;
  size_t count;
  atomic_size_t next;
  unsigned lane_count;
  const thread_pool *pool;
  struct lane *lanes;
} pieces;

typedef struct lane {
  pool_task task;
  pieces *all;
} lane;

static void run_lane(void *context) {
  const lane *own = context;
  pieces *all = own->all;
  for (size_t piece; !all->pool->stopping && (piece = all->next++) < all->count;) {
    all->work(all->context, piece, (unsigned)(own - all->lanes));
    checkpoint();
  }
}

static void run_lanes(thread_pool *p, void *context) {
  pieces *all = context;
  all->pool = p;
  for (lane *l = all->lanes; l < all->lanes + all->lane_count; l++) {
    *l = (lane){.task.job = {run_lane, l}, .all = all};
    pool_add(p, &l->task);
  }
  for (unsigned i = 0; i < all->lane_count; i++) pool_wait(p, &all->lanes[i].task);
}

void pool_each(size_t count, piece_fn *work, void *context) {
  unsigned lane_count = (unsigned)min_u64(count, worker_threads());
  if (lane_count <= 1) {
    for (size_t piece = 0; piece < count; piece++) {
      if (piece) checkpoint();
      work(context, piece, 0);
    }
    return;
  }
  lane lanes[MAX_THREADS];
  pool_run(run_lanes, &(pieces){work, context, count, .lane_count = lane_count, .lanes = lanes});
  for (unsigned i = 0; i < lane_count; i++) {
    if (!region_size(lanes[i].task.memory)) region_destroy(lanes[i].task.memory);
  }
}
