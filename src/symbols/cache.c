#include "symbols/cache.h"

#include <pthread.h>
#include <time.h>

#include "base/map.h"
#include "base/process_lock.h"

enum { BUCKETS = 4096, SPINS = 200, PAUSE_NS = 50000 };

typedef struct entry {
  // Guarded by the registry's lock.
  struct entry *next, *older, *newer;  // In its bucket, and among the idle.
  size_t holds, bytes;
  uint64_t epoch;
  bool withdrawn;
  // Guarded by `user`, the process whose thread is at work in it.
  _Atomic pid_t user;
  _Atomic(pthread_t) thread;
  region *memory;
  void *state;
  bool grown;

  _Atomic(const void *) result;
  size_t state_size, bucket, key_size;
  char key[];
} entry;

struct cache_ref {
  entry *entry;
};

static process_lock registry_lock;
static struct {
  entry *buckets[BUCKETS], *oldest, *newest;
  size_t idle_bytes, budget;
  uint64_t epoch;  // Entries of an earlier one are in no list.
} registry;

// ---- Holding -----------------------------------------------------------------------------------

static void lock_registry(void) {
  if (process_lock_take(&registry_lock)) return;
  memset((void *)registry.buckets, 0, sizeof registry.buckets);
  registry.oldest = registry.newest = NULL;
  registry.idle_bytes = 0;
  registry.epoch++;
}

static void leave_idle(entry *e) {
  *(e->older ? &e->older->newer : &registry.oldest) = e->newer;
  *(e->newer ? &e->newer->older : &registry.newest) = e->older;
  registry.idle_bytes -= e->bytes;
}

// Moves an entry from its bucket to a list of those to free.
static entry *doom(entry *e, entry *doomed) {
  entry **link = &registry.buckets[e->bucket];
  while (*link != e) link = &(*link)->next;
  *link = e->next;
  e->next = doomed;
  return e;
}

static void evict_and_unlock(entry *doomed) {
  while (registry.idle_bytes > registry.budget) {
    entry *e = registry.oldest;
    leave_idle(e);
    doomed = doom(e, doomed);
  }
  process_lock_release(&registry_lock);
  for (entry *next; doomed; doomed = next) {
    next = doomed->next;
    region_destroy(doomed->memory);
    mem_free(doomed);
  }
}

static bool fits_budget(entry *e) {
  if (e->withdrawn || !e->memory || !registry.budget) return false;
  if (e->grown) e->bytes = sizeof *e + e->key_size + region_size(e->memory);
  e->grown = false;
  return e->bytes <= registry.budget;
}

static void let_go(void *block) {
  entry *e = ((cache_ref *)block)->entry;
  if (!e) return;
  lock_registry();
  bool last = e->epoch == registry.epoch && --e->holds == 0, stays = last && fits_budget(e);
  if (stays) {
    e->older = registry.newest;
    e->newer = NULL;
    *(e->older ? &e->older->newer : &registry.oldest) = registry.newest = e;
    registry.idle_bytes += e->bytes;
  }
  evict_and_unlock(last && !stays ? doom(e, NULL) : NULL);
}

static bool serves(const entry *e, const text *key) {
  return !e->withdrawn && e->key_size == key->count && memcmp(e->key, key->items, key->count) == 0;
}

cache_ref *cache_hold(text *key, size_t state_size) {
  cache_ref *c = mem_alloc_owner(sizeof *c, let_go);
  entry *fresh = mem_alloc(1, sizeof *fresh + key->count);
  mem_disown(fresh);
  fresh->state_size = state_size;
  fresh->bucket = hash_bytes(key->items, key->count) % BUCKETS;
  fresh->key_size = key->count;
  memcpy(fresh->key, key->items, key->count);
  lock_registry();
  entry **link = &registry.buckets[fresh->bucket];
  while (*link && !serves(*link, key)) link = &(*link)->next;
  if (!*link) {
    fresh->epoch = registry.epoch;
    *link = fresh;
  } else if (!(*link)->holds) {
    leave_idle(*link);
  }
  c->entry = *link;
  c->entry->holds++;
  process_lock_release(&registry_lock);
  if (c->entry != fresh) mem_free(fresh);
  vec_free(key);
  return c;
}

void cache_withdraw(cache_ref *c) {
  lock_registry();
  c->entry->withdrawn = true;
  process_lock_release(&registry_lock);
}

uint64_t cache_new_scope(void) {
  static _Atomic uint64_t last;
  return ++last;
}

static void stop_keeping(void *block) {
  lock_registry();
  registry.budget -= ((cache_keeper *)block)->budget;
  evict_and_unlock(NULL);
}

cache_keeper *cache_keep(size_t budget) {
  cache_keeper *keeper = mem_alloc_owner(sizeof *keeper, stop_keeping);
  lock_registry();
  *keeper = (cache_keeper){min_u64(budget, SIZE_MAX - registry.budget), cache_new_scope()};
  registry.budget += keeper->budget;
  process_lock_release(&registry_lock);
  return keeper;
}

// ---- Working in an entry -----------------------------------------------------------------------

static void enter(entry *e) {
  pid_t self = process_id();
  for (size_t tries = 0;; tries++) {
    pid_t user = e->user;
    if (user != self && atomic_compare_exchange_strong(&e->user, &user, self)) {
      // What a thread of the parent was changing at fork() cannot even be freed.
      if (user && !e->result) e->memory = NULL, e->state = NULL;
      e->thread = pthread_self();
      return;
    }
    if (tries < SPINS) continue;
    if (pthread_equal(e->thread, pthread_self())) {
      fail(FAIL_USAGE, "cannot be read from a callback of a query that is reading its binaries");
    }
    checkpoint();
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
  }
}

typedef struct {
  entry *entry;
  cache_fn *work, *copy_out;
  void *context;
  bool is_final;
} visit;

static void work_inside(void *context) {
  const visit *v = context;
  entry *e = v->entry;
  if (!e->state) e->state = mem_alloc(1, e->state_size);
  v->work(e->state, v->context);
}

static void work_and_copy(void *context) {
  const visit *v = context;
  entry *e = v->entry;
  if (e->result) return;
  if (!e->memory && !(e->memory = region_create())) fail_memory();
  e->grown = true;
  failure why;
  if (!attempt(e->memory, work_inside, context, &why)) {
    if (why.code != FAIL_INTERRUPTED) {
      region_destroy(e->memory);
      e->memory = NULL, e->state = NULL;
    }
    fail_again(&why);
  }
  if (v->is_final) e->result = e->state;
  if (v->copy_out) v->copy_out(e->state, v->context);
}

static void make_visit(visit v) {
  enter(v.entry);
  failure why;
  bool done = attempt(NULL, work_and_copy, &v, &why);
  v.entry->thread = (pthread_t)0;
  v.entry->user = 0;
  if (!done) fail_again(&why);
}

void cache_use(cache_ref *c, cache_fn *work, cache_fn *copy_out, void *context) {
  make_visit((visit){c->entry, work, copy_out, context, false});
}

const void *cache_result(cache_ref *c, cache_fn *build, void *context) {
  if (!c->entry->result) make_visit((visit){c->entry, build, NULL, context, true});
  return c->entry->result;
}

void key_add(text *key, const char *string) {
  text_puts(key, string ? "+" : "-");
  if (string) text_append(key, string, strlen(string) + 1);
}

void key_add_folders(text *key, const symbol_options *o) {
  for (size_t i = 0; i < o->symbol_folders.count; i++) key_add(key, o->symbol_folders.items[i]);
  key_add(key, NULL);
}
