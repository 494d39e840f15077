#include "session/shared.h"

#include <pthread.h>
#include <time.h>

#include "base/process_lock.h"

enum { WAIT_NS = 5000000, NS_PER_SECOND = 1000000000 };

struct shared_trace {
  region *memory;
  trace trace;
  pid_t process;         // After fork(), the child makes parses of its own.
  pthread_mutex_t lock;  // Recursive, so that a thread that comes back in can be told.
  bool working;
  _Atomic(chore *) chores;
  atomic_bool broken;
  failure breakage;
  // Guarded by the registry's lock.
  size_t references;
  shared_trace *next;
};

// The list is whole after each store, so a fork() at any moment leaves it usable.
static process_lock registry_lock;
static shared_trace *registry;

typedef struct {
  const trace_request *request;
  shared_trace *opened;
} opening;

static void open_trace(void *context) {
  opening *o = context;
  shared_trace *s = mem_alloc(1, sizeof *s);
  s->memory = current_region();
  s->process = process_id();
  s->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  options_parse(&s->trace.options, o->request->base, o->request->count, o->request->arguments);
  trace_open(&s->trace);
  o->opened = s;
}

static bool is_usable(const shared_trace *s) { return !s->broken && s->process == process_id(); }

static bool serves(const shared_trace *s, const options *wanted, const file_stamp *stamp) {
  return is_usable(s) && file_stamp_equal(source_stamp(s->trace.input), stamp) &&
         options_equal(&s->trace.options, wanted);
}

// Takes a reference to the registered parse. If there is none, registers `fresh`, if given.
static shared_trace *look_up(const options *wanted, const file_stamp *stamp, shared_trace *fresh) {
  process_lock_take(&registry_lock);
  shared_trace *s = registry;
  while (s && !serves(s, wanted, stamp)) s = s->next;
  if (!s && fresh) {
    fresh->next = registry;
    s = registry = fresh;
  }
  if (s) s->references++;
  process_lock_release(&registry_lock);
  return s;
}

static bool stamp_of(const char *path, file_stamp *stamp) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  *stamp = file_stamp_from(&status);
  return true;
}

shared_trace *shared_acquire(const trace_request *request, failure *why) {
  const options *wanted = &request->parsed;
  file_stamp stamp;
  shared_trace *s = stamp_of(request->parsed.path, &stamp) ? look_up(wanted, &stamp, NULL) : NULL;
  if (s) return s;
  opening o = {request, NULL};
  region *memory = region_create();
  if (!memory) *why = (failure){FAIL_MEMORY, "out of memory"};
  if (memory && attempt(memory, open_trace, &o, why)) {
    s = look_up(wanted, source_stamp(o.opened->trace.input), o.opened);
  }
  if (!s || s != o.opened) region_destroy(memory);
  return s;
}

shared_trace *shared_retain(shared_trace *s) {
  process_lock_take(&registry_lock);
  s->references++;
  process_lock_release(&registry_lock);
  return s;
}

static void run_chores(shared_trace *s) {
  if (!s->chores) return;
  for (chore *c = atomic_exchange(&s->chores, NULL), *next; c; c = next) {
    next = c->next;
    c->run(c);
  }
}

void shared_release(shared_trace *s) {
  if (!s) return;
  process_lock_take(&registry_lock);
  bool last = --s->references == 0;
  if (last) {
    shared_trace **link = &registry;
    while (*link != s) link = &(*link)->next;
    *link = s->next;
  }
  process_lock_release(&registry_lock);
  if (!last) return;
  run_chores(s);
  pthread_mutex_destroy(&s->lock);
  region_destroy(s->memory);
}

bool shared_is_current(const shared_trace *s) {
  file_stamp stamp;
  return is_usable(s) && stamp_of(s->trace.options.path, &stamp) &&
         file_stamp_equal(source_stamp(s->trace.input), &stamp);
}

trace *shared_get(shared_trace *s) { return &s->trace; }

static bool lock(shared_trace *s, interrupter *interrupt, failure *why) {
  if (pthread_mutex_trylock(&s->lock) == 0) return true;
  if (s->process != process_id()) {
    *why = (failure){FAIL_USAGE, "a statement cannot go on after fork(): run it again"};
    return false;
  }
  do {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + WAIT_NS) / NS_PER_SECOND;
    until.tv_nsec = (until.tv_nsec + WAIT_NS) % NS_PER_SECOND;
    if (pthread_mutex_timedlock(&s->lock, &until) == 0) return true;
  } while (!interrupt || !interrupt->stop_requested(interrupt->host));
  *why = (failure){FAIL_INTERRUPTED, "interrupted"};
  return false;
}

bool shared_run(shared_trace *s, interrupter *interrupt, work_fn *work, void *context,
                failure *why) {
  if (!lock(s, interrupt, why)) return false;
  bool done = false;
  if (s->working) {
    *why = (failure){FAIL_USAGE, "cannot be read from a callback of a query that is reading it"};
  } else if (s->broken) {
    *why = s->breakage;
  } else {
    run_chores(s);
    s->working = true;
    unsigned threads = worker_allow_threads(s->trace.options.threads);
    done = attempt_interruptible(s->memory, interrupt, work, context, why);
    worker_allow_threads(threads);
    s->working = false;
    if (!done && why->code != FAIL_USAGE && why->code != FAIL_INTERRUPTED) {
      s->breakage = *why;
      s->broken = true;
    }
  }
  pthread_mutex_unlock(&s->lock);
  return done;
}

void shared_clean_up(shared_trace *s, chore *c) {
  c->next = s->chores;
  while (!atomic_compare_exchange_weak(&s->chores, &c->next, c)) continue;
  if (pthread_mutex_trylock(&s->lock) != 0) return;
  if (!s->working) run_chores(s);
  pthread_mutex_unlock(&s->lock);
}
