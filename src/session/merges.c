#include "session/merges.h"

#include "analysis/merge.h"

enum { KEPT = 3 };  // A comparison needs two at once.

typedef struct {
  region *memory;
  size_t references;
  merge *merge;
  set_visit visit;
} kept_merge;

// Newest first.
typedef struct merges {
  kept_merge *recent[KEPT];
} merges;

static void release(kept_merge *k) {
  if (k && --k->references == 0) region_destroy(k->memory);
}

static void release_recent(void *block) {
  for (size_t i = 0; i < KEPT; i++) release(((merges *)block)->recent[i]);
}

static void release_hold(void *block) { release(*(kept_merge **)block); }

static void prepare_file(trace *one, uint32_t number, void *context) {
  (void)number;
  question q = merge_question_for(((kept_merge *)context)->merge, &one->profile);
  trace_prepare(one, &q);
}

typedef struct {
  merge *merge;
  const catalog *from;
  uint32_t number;
} addition;

static void add(void *context) {
  const addition *a = context;
  merge_add(a->merge, a->from, a->number);
}

// A file is added whole, without an interruption.
static void take_file(trace *one, uint32_t number, void *context) {
  const kept_merge *k = context;
  failure why;
  question q = merge_question_for(k->merge, &one->profile);
  trace_prepare(one, &q);  // Another statement may have changed which parse serves it.
  addition a = {k->merge, trace_catalog(one, &q), number};
  if (!attempt_interruptible(k->memory, NULL, add, &a, &why)) fail_again(&why);
}

typedef struct {
  trace *trace;
  const question *question;
  kept_merge *made;
} new_merge;

static void open_merge(void *context) {
  new_merge *n = context;
  kept_merge *k = mem_alloc(1, sizeof *k);
  *k = (kept_merge){current_region(),
                    1,
                    merge_open(n->question, n->trace->profile.options),
                    {set_files_of(n->trace->set, n->question), 0, prepare_file, take_file, k}};
  n->made = k;
}

static kept_merge *make_merge(trace *t, const question *q) {
  region *memory = region_create();
  if (!memory) fail_memory();
  new_merge n = {t, q, NULL};
  failure why;
  if (attempt(memory, open_merge, &n, &why)) return n.made;
  region_destroy(memory);
  fail_again(&why);
}

static void finish(void *context) { merge_finish(context); }

static kept_merge *finished_merge(trace *t, const question *q) {
  kept_merge **recent = t->set->merges->recent;
  size_t at = 0;
  while (at < KEPT && !(recent[at] && merge_serves(recent[at]->merge, q))) at++;
  kept_merge *k = at < KEPT ? recent[at] : make_merge(t, q);
  if (at == KEPT) release(recent[--at]);
  for (; at > 0; at--) recent[at] = recent[at - 1];
  recent[0] = k;
  set_visit_files(t->set, &k->visit);
  failure why;
  if (!attempt(k->memory, finish, k->merge, &why)) fail_again(&why);
  return k;
}

void merges_prepare(trace *t, const question *q) {
  if (!t->set->merges) t->set->merges = mem_alloc_owner(sizeof(merges), release_recent);
  finished_merge(t, q);
}

const catalog *merges_catalog(trace *t, question *q) {
  kept_merge **hold = (kept_merge **)mem_alloc_owner(sizeof(kept_merge *), release_hold);
  kept_merge *k = finished_merge(t, q);
  k->references++;
  *hold = k;
  return merge_catalog(k->merge, q);
}
