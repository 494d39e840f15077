#include "analysis/select/sample_filter.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/select/glob.h"

// ---- Tasks ----

typedef struct {
  const char *name;
  int64_t number;
  int64_t pid;  // Of a thread's process, or NO_VALUE.
} task_name;

static size_t task_count(const profile *p, term_key key) {
  return key == TERM_THREAD ? p->tasks.threads.count : p->tasks.processes.count;
}

static task_name task_at(const profile *p, term_key key, size_t id) {
  const process *processes = p->tasks.processes.items;
  if (key == TERM_PROCESS) return (task_name){processes[id].name, processes[id].pid, NO_VALUE};
  const thread *t = &p->tasks.threads.items[id];
  return (task_name){t->name, t->tid, t->upid == NO_ID ? NO_VALUE : processes[t->upid].pid};
}

// A thread is also known as PID/TID, since some formats use one tid in several processes.
static bool task_is_named(const term *t, const void *context) {
  const task_name *task = context;
  char both[2 * sizeof "-9223372036854775808"];
  if (name_or_number_matches(t->written, task->name, task->number)) return true;
  if (task->pid == NO_VALUE || !strchr(t->written, '/')) return false;
  (void)snprintf(both, sizeof both, "%" PRId64 "/%" PRId64, task->pid, task->number);
  return strcmp(both, t->written) == 0;
}

static bool *named_tasks(const selection *s, const profile *p, term_key key) {
  if (!selection_has(s, key)) return NULL;
  bool *named = mem_alloc(task_count(p, key) + 1, sizeof *named);
  for (size_t id = 0; id < task_count(p, key); id++) {
    checkpoint();
    task_name task = task_at(p, key, id);
    named[id] = terms_hold(s, key, task_is_named, &task);
  }
  return named;
}

bool filter_passes_task(const sample_filter *f, const cost_origin *o) {
  if (f->threads && (o->utid == NO_ID || !f->threads[o->utid])) return false;
  if (!f->processes) return true;
  uint32_t upid = origin_process(f->profile, o);
  return upid != NO_ID && f->processes[upid];
}

// ---- Time ----

// On the trace's own clock, or NO_VALUE if the trace cannot tell.
static int64_t time_in(const profile *p, const term *t) {
  int64_t ts;
  if (p->start_ts == NO_VALUE || (t->is_time_of_day && p->wall_offset == NO_VALUE)) return NO_VALUE;
  bool overflows = t->is_time_of_day ? __builtin_sub_overflow(t->ns, p->wall_offset, &ts)
                                     : __builtin_add_overflow(t->ns, p->start_ts, &ts);
  return overflows ? INT64_MAX : ts;
}

sample_filter sample_filter_make(const selection *s, const profile *p, uint32_t file_number) {
  sample_filter f = {s,
                     p,
                     named_tasks(s, p, TERM_THREAD),
                     named_tasks(s, p, TERM_PROCESS),
                     .first = INT64_MIN,
                     .last = INT64_MAX};
  for (const term *t = s->terms.items; t < vec_end(&s->terms); t++) {
    if (!(TERMS_OF_TIME >> t->key & 1)) continue;
    int64_t ts = time_in(p, t);
    if (ts == NO_VALUE) f.first = INT64_MAX, f.last = INT64_MIN;
    if (ts != NO_VALUE && t->key == TERM_FROM && ts > f.first) f.first = ts;
    if (ts != NO_VALUE && t->key == TERM_TO && ts <= f.last) f.last = ts - 1;
  }
  if (s->keys & TERMS_OF_SLICES) f.windows = slice_windows_find(s, p, file_number);
  return f;
}

int64_t filter_passes_of(const sample_filter *f, const cost_origin *o, int64_t dur) {
  int64_t start = o->ts > f->first ? o->ts : f->first, end;
  if (__builtin_add_overflow(o->ts, dur, &end)) end = INT64_MAX;
  if (end > f->last) end = f->last + 1;
  if (start >= end) return 0;
  if (!(f->selection->keys & TERMS_OF_SLICES)) return end - start;
  return slice_windows_cover(&f->windows, o->utid, origin_process(f->profile, o), start, end);
}

bool filter_passes_time(const sample_filter *f, const cost_origin *o) {
  if (!(f->selection->keys & (TERMS_OF_TIME | TERMS_OF_SLICES))) return true;
  return o->ts != NO_VALUE && filter_passes_of(f, o, 1);
}

// ---- Labels ----

typedef struct {
  const profile *profile;
  const cost_source *from;
  size_t index;
  cost_labels *out;
} label_request;

static void read_labels(void *context) {
  const label_request *r = context;
  r->from->labels(r->profile, r->index, r->out);
}

void labels_read(const profile *p, const cost_source *from, size_t index, cost_labels *out) {
  out->count = 0;
  if (from->labels) run_in(p->memory, read_labels, &(label_request){p, from, index, out});
}

void label_text(text *out, const cost_label *label) {
  out->count = 0;
  label->text ? text_puts(out, label->text) : text_printf(out, "%" PRId64, label->number);
}

static bool has_label(const term *t, const void *context) {
  const cost_labels *labels = context;
  for (const cost_label *l = labels->items; l < vec_end(labels); l++) {
    if (strcmp(l->key, t->name) != 0) continue;
    if (!t->value) return true;
    char *end;
    if (l->text ? strcmp(l->text, t->value) == 0
                : *t->value && strtoll(t->value, &end, 10) == l->number && !*end) {
      return true;
    }
  }
  return false;
}

bool filter_passes_labels(const sample_filter *f, const cost_labels *labels) {
  return terms_hold(f->selection, TERM_LABEL, has_label, labels);
}

// ---- Terms that match nothing ----

static bool label_is_found(const term *t, const profile *p, strings *tried) {
  enum { MOST_TRIED = 1 << 16 };
  cost_labels labels = {0};
  text value = {0};
  vec_reserve(&labels, 1);
  bool is_found = false;
  for (size_t place = 0; COST_SOURCES[place].count; place++) {
    const cost_source *from = cost_source_in_detail(p, place);
    for (size_t i = 0; from->labels && !is_found && i < from->count(p); i++) {
      checkpoint_at(i);
      labels_read(p, from, i, &labels);
      is_found = has_label(t, &labels);
      for (size_t j = 0; tried && tried->all.count < MOST_TRIED && j < labels.count; j++) {
        label_text(&value, &labels.items[j]);
        const char *key = labels.items[j].key;
        t->value ? intern_printf(tried, "%s=%s", key, value.items) : intern_string(tried, key);
      }
    }
  }
  vec_free(&labels);
  vec_free(&value);
  return is_found;
}

bool term_is_found(const term *t, const profile *p, uint32_t file_number, strings *tried) {
  if (TERMS_OF_TIME >> t->key & 1) return time_in(p, t) != NO_VALUE;
  if (t->subject == TERM_LABEL) return label_is_found(t, p, tried);
  if (t->key == TERM_SLOWER || t->key == TERM_FASTER) return p->timeline.slices.count;
  for (uint32_t id = 0; t->key == TERM_SLICE && id < p->timeline.slices.count; id++) {
    checkpoint_at(id);
    if (slice_is_named(t, &(numbered_slice){&p->timeline.slices.items[id], id, file_number}))
      return true;
    if (tried) intern_string(tried, p->timeline.slices.items[id].name);
  }
  for (size_t id = 0; t->key != TERM_SLICE && id < task_count(p, t->key); id++) {
    checkpoint_at(id);
    task_name task = task_at(p, t->key, id);
    if (task_is_named(t, &task)) return true;
    if (tried && task.name) intern_string(tried, task.name);
    if (tried && !task.name && task.number != NO_VALUE)
      intern_printf(tried, "%" PRId64, task.number);
  }
  return false;
}
