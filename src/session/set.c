#include "session/set.h"

#include <stdlib.h>

#include "base/pool.h"
#include "io/lines.h"
#include "session/log/slice_log.h"
#include "session/repeats.h"

enum { FILES_AHEAD = 2 };  // For each thread, so that none waits while a file is taken.
enum { FEW_FILES = 16 };   // So many may all stay open, in case they grow.

// ---- Opening ----

static void close_set(void *block) {
  trace_set *s = block;
  for (size_t i = 0; i < s->count; i++) member_release(s->members[i]);
  member_pool_release(s->pool);
}

// That of `previous`, if the file is as it was.
static member *member_for(const trace_set *s, const listed_file *f, const trace_set *previous) {
  const listed_file *old = previous ? listed_files_find(&previous->listed.files, f->path) : NULL;
  if (old && (old->role != f->role || old->error || f->error)) old = NULL;
  member *before = old ? previous->members[old - previous->listed.files.items] : NULL;
  if (old && file_stamp_equal(&old->stamp, &f->stamp)) return member_retain(before);
  bool has_grown = old && f->inner == NO_ID && old->stamp.device == f->stamp.device &&
                   old->stamp.inode == f->stamp.inode && old->stamp.size < f->stamp.size;
  member *m = member_create(s->pool, f, has_grown || s->listed.files.count <= FEW_FILES);
  if (has_grown) member_take_over(m, before);
  return m;
}

static member_state opened_state(member *m) {
  member_state state = member_look(m);
  if (state.format || member_has_no_rows(state)) return state;
  failure why;
  member_pin(m);
  shared_release(member_open(m, false, current_interrupter(), &why));
  member_unpin(m);
  if (why.code) fail_again(&why);
  return member_look(m);
}

static uint64_t hash_without_digits(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++) hash = is_digit(*name) ? hash : hash_pair(hash, (uint8_t)*name);
  return hash;
}

// An empty file that is named like a trace of the set, but for its numbers, is a run that failed.
static void promise_empty_runs(trace_set *s) {
  listed_file *files = s->listed.files.items;
  map by_name = {0};
  for (uint32_t i = 0; i < s->count; i++) {
    checkpoint_at(i);
    if (files[i].role < ROLE_FOUND || !files[i].stamp.size) continue;
    map_put(&by_name, hash_without_digits(base_name(files[i].path)), 0, i);
  }
  for (size_t i = 0; i < s->count; i++) {
    if (files[i].role != ROLE_FOUND || files[i].stamp.size) continue;
    checkpoint();
    uint32_t like = map_get(&by_name, hash_without_digits(base_name(files[i].path)), 0);
    if (like == NO_ID || opened_state(s->members[like]).is_passed_over) continue;
    files[i].role = ROLE_PROMISED;
    member *found = s->members[i];
    s->members[i] = member_for(s, &files[i], NULL);
    member_release(found);
  }
  map_free(&by_name);
}

// Files are opened only if no name promises a trace, or to try the option `format`.
static void check_for_traces(trace *t) {
  const trace_set *s = t->set;
  const listed_file *files = s->listed.files.items;
  if (s->count == 1 && files[0].error) fail(FAIL_INPUT, "%s", files[0].error);
  for (size_t i = 0; i < s->count && !t->options.format; i++) {
    if (files[i].role >= ROLE_PROMISED) return;
  }
  for (size_t i = 0; i < s->count; i++) {
    if (!opened_state(s->members[i]).is_passed_over) return;
  }
  const listed_files *omitted = set_omitted_files(t);
  const char *hint =
      ends_with(t->options.path, ".tar.bz2")
          ? "; what `perf archive` makes has only binaries: open the perf.data beside it"
          : "";
  for (size_t i = omitted->count; i--;) {
    const listed_file *f = &omitted->items[i];
    if (!f->omitted.is_doubtful && !f->omitted.repeats) continue;
    hint = mem_printf("; %.200s: %s", base_name(f->path), f->omitted.reason);
  }
  fail(FAIL_INPUT, "no file of this directory, archive or pattern is a trace (%zu passed over)%s",
       omitted->count, hint);
}

static const trace_kind SET_KIND;

void set_open(trace *t, const trace_request *request, file_list listed, const trace_set *previous) {
  if (listed.files.count > 1)
    omit_exports(&listed.files, previous ? &previous->listed.files : NULL, &t->options);
  trace_set *s = mem_alloc_owner(sizeof *s + listed.files.count * sizeof(member *), close_set);
  s->listed = listed;
  s->log = t->log = slice_log_open(t->options.slices);
  if (previous && !slice_logs_equal(previous->log, s->log)) previous = NULL;
  s->pool = previous ? member_pool_retain(previous->pool) : member_pool_create(request);
  for (; s->count < listed.files.count; s->count++) {
    s->members[s->count] = member_for(s, &listed.files.items[s->count], previous);
  }
  promise_empty_runs(s);
  t->kind = &SET_KIND;
  t->set = s;
  t->profile.options = &t->options.symbols;
  t->shown_path = intern_string(&t->profile.strings, t->options.path);
  check_for_traces(t);
}

bool set_passes_over(const trace *t, uint32_t number) {
  return t->set->listed.files.items[number].role < ROLE_PROMISED &&
         opened_state(t->set->members[number]).is_passed_over;
}

static int by_path(const void *a, const void *b) {
  const listed_file *first = a, *second = b;
  int order = strcmp(first->path, second->path);
  return order ? order : strcmp(first->omitted.reason, second->omitted.reason);
}

// A copy of what is no trace is just that.
static omission omission_of(const trace_set *s, size_t number) {
  const listed_file *f = &s->listed.files.items[number];
  const listed_file *judged =
      f->omitted.repeats ? listed_files_find(&s->listed.files, f->omitted.repeats) : f;
  if (!judged || judged->role == ROLE_GAP || judged->role >= ROLE_PROMISED) return f->omitted;
  member_state state = opened_state(s->members[judged - s->listed.files.items]);
  return state.omitted ? *state.omitted : f->omitted;
}

const listed_files *set_omitted_files(trace *t) {
  trace_set *s = t->set;
  for (; s->sifted < s->count; s->sifted++) {
    checkpoint();
    listed_file f = s->listed.files.items[s->sifted];
    f.omitted = omission_of(s, s->sifted);
    if (f.omitted.reason) vec_push(&s->omitted, f);
  }
  if (s->sifted > s->count) return &s->omitted;
  vec_append(&s->omitted, s->listed.passed_over.items, s->listed.passed_over.count);
  if (s->omitted.count) qsort(s->omitted.items, s->omitted.count, sizeof(listed_file), by_path);
  s->sifted++;
  return &s->omitted;
}

// ---- Visits ----

typedef struct {
  pool_task task;
  const trace_visit *visit;
  member *member;
  uint32_t number;
  bool has_rows;
} visited_file;

typedef struct {
  const trace_set *set;
  trace_visit *visit;
  visited_file *ring;
  size_t ring_size;
  size_t pinned;  // The files from `visit->done` up to this one are.
} visiting;

static void prepare_locked(trace *one, void *context) {
  const visited_file *f = context;
  f->visit->prepare(one, f->number, f->visit->context);
}

static void take_locked(trace *one, void *context) {
  const visited_file *f = context;
  f->visit->take(one, f->number, f->visit->context);
}

static void prepare_file(void *context) {
  visited_file *f = context;
  f->has_rows = member_run(f->member, prepare_locked, f);
}

static visited_file *pin_next(visiting *v) {
  visited_file *f = &v->ring[v->pinned % v->ring_size];
  f->task.job = (job){prepare_file, f};
  f->visit = v->visit;
  f->number = v->visit->numbers.items[v->pinned++];
  f->member = v->set->members[f->number];
  member_pin(f->member);
  return f;
}

// A file that is alone may use every thread itself, so it is no task.
static void visit_in_order(thread_pool *threads, void *context) {
  visiting *v = context;
  trace_visit *visit = v->visit;
  while (visit->done < visit->numbers.count) {
    visited_file *f = &v->ring[visit->done % v->ring_size];
    if (v->ring_size == 1) {
      prepare_file(pin_next(v));
    } else {
      while (v->pinned < min_u64(visit->done + v->ring_size, visit->numbers.count)) {
        pool_add(threads, &pin_next(v)->task);
      }
      pool_wait(threads, &f->task);
    }
    if (f->has_rows && visit->take && !member_run(f->member, take_locked, f)) {
      fail(FAIL_INPUT, "%s: %s", v->set->listed.files.items[f->number].path,
           member_look(f->member).error);
    }
    member_unpin(f->member);
    visit->done++;
    checkpoint();
  }
}

static void visit_with_threads(void *context) {
  visiting *v = context;
  size_t threads = worker_threads(), left = v->visit->numbers.count - v->visit->done;
  v->ring_size = threads == 1 ? 1 : min_u64(threads * FILES_AHEAD, left);
  v->ring = mem_alloc(v->ring_size, sizeof *v->ring);
  pool_run(visit_in_order, v);
}

void set_visit_files(const trace_set *s, trace_visit *visit) {
  visiting v = {s, visit, .pinned = visit->done};
  region *memory = region_create_child();
  failure why;
  bool done = attempt(memory, visit_with_threads, &v, &why);
  // The first goes last, since the parse that was last in use is always kept.
  while (v.pinned > visit->done) member_unpin(s->members[visit->numbers.items[--v.pinned]]);
  region_destroy(memory);
  if (!done) fail_again(&why);
}

// ---- Facts and stats ----

typedef struct {
  file_facts *facts;
  strings *pool;
  region *memory;
  const profile *profile;
} learning;

static void finish_tasks(trace *one, uint32_t number, void *context) {
  (void)number, (void)context;
  trace_finish_tasks(one);
}

static void copy_facts(void *context) {
  const learning *l = context;
  facts_from_profile(l->facts, l->pool, l->profile);
}

static void learn_facts(trace *one, uint32_t number, void *context) {
  (void)number;
  learning *l = context;
  l->profile = &one->profile;
  failure why;
  if (!attempt(l->memory, copy_facts, l, &why)) fail_again(&why);
}

static const file_facts *file_facts_of(trace *t, uint32_t number, knowledge needed) {
  trace_set *s = t->set;
  if (!s->facts) s->facts = mem_alloc(s->count, sizeof *s->facts);
  file_facts *f = &s->facts[number];
  strings *pool = &t->profile.strings;
  const listed_file *listed = &s->listed.files.items[number];
  if (!f->known) facts_from_name(f, pool, listed->path, listed->stamp.size);
  if (needed == KNOWN_BY_NAME) return f;
  member_state state = opened_state(s->members[number]);
  f->format = state.format;
  if (needed == KNOWN_BY_RECORDS && f->known < needed && !member_has_no_rows(state)) {
    learning l = {f, pool, current_region(), NULL};
    set_visit_files(s, &(trace_visit){{&number, 1, 1}, 0, finish_tasks, learn_facts, &l});
    state = member_look(s->members[number]);
  }
  f->error = intern_string(pool, state.error);
  return f;
}

static void mark_log(trace *one, uint32_t number, void *log) {
  (void)number;
  slice_log_mark(log, &one->profile);
}

static bool step_stats(trace *t) {
  trace_set *s = t->set;
  if (s->counted == s->count) return false;
  uint32_t number = (uint32_t)s->counted;
  if (!member_look(s->members[number]).was_read) file_facts_of(t, number, KNOWN_BY_RECORDS);
  member_state state = member_look(s->members[number]);
  if (t->log)
    set_visit_files(s, &(trace_visit){{&number, 1, 1}, 0, finish_tasks, mark_log, t->log});
  const listed_files *omitted = set_omitted_files(t);
  stats *counts = &t->profile.stats;
  if (state.error) stats_count(counts, STAT_file_unreadable, NO_OFFSET);
  if (s->counted + 1 == s->count) {
    stats_add(counts, STAT_file_passed_over, omitted->count, NO_OFFSET);
    if (t->log) slice_log_count(t->log, counts);
  }
  s->counted++;
  return true;
}

// ---- As a trace ----

static const char *format(const trace *t) { return (void)t, "set"; }
static const file_stamp *stamp(const trace *t) { return &t->set->listed.stamp; }
static uint64_t bytes_read(const trace *t) { return member_pool_bytes_read(t->set->pool); }
static size_t file_count(const trace *t) { return t->set->count; }
static void visit_files(trace *t, trace_visit *v) { set_visit_files(t->set, v); }
static bool stats_are_final(const trace *t) { return t->set->counted == t->set->count; }

static bool was_read(const trace *t) {
  for (size_t i = 0; i < t->set->count; i++) {
    member_state state = member_look(t->set->members[i]);
    if (!state.was_read && !member_has_no_rows(state)) return false;
  }
  return true;
}

static const trace_kind SET_KIND = {format,      stamp,      bytes_read,
                                    was_read,    file_count, file_facts_of,
                                    visit_files, step_stats, stats_are_final};
