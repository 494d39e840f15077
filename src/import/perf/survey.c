// A sample can change things too: it may be the first sign of a thread, a process or an event. But
// the next of the same sort changes nothing more, unless a pid or a tid has got a new holder in
// between. So only the first of each sort in a round is applied; and after a change of holder, all
// samples that had been framed by then.
#include "import/perf/state.h"

static void enqueue(survey *s, pair time_and_position, due_kind kind) {
  due_push(&s->due, survey_moment(s, time_and_position), kind);
}

void survey_fail_to_resume(void) {
  fail(FAIL_INPUT, "new records change what was made of the old ones");
}

// ---- In the order of the file ----

static void close_stretch(survey *s) {
  if (s->whole == s->stretches.count) return;
  const stretch *closed = &s->stretches.items[s->whole++];
  if (closed->samples) enqueue(s, closed->first, STRETCH_BEGINS);
}

// Returns the position of those bytes.
static inline uint64_t extend_stretch(perf_state *p, record_place start, uint64_t size) {
  survey *s = &p->survey;
  bool is_open = s->whole < s->stretches.count;
  stretch *last = is_open ? &vec_last(&s->stretches) : NULL;
  if (!is_open || last->start + last->size != start || last->size + size > STRETCH_SIZE) {
    close_stretch(s);
    vec_push(&s->stretches, (stretch){start, 0, (uint32_t)p->events.all.count, s->round, s->clock,
                                      .first_total = (uint32_t)s->starting_totals.count});
    last = &vec_last(&s->stretches);
  }
  last->size += (uint32_t)size;
  return position_of(s->whole, last->size - (uint32_t)size);
}

static inline void count_samples(survey *s, uint32_t count, pair first, pair last) {
  stretch *in = &vec_last(&s->stretches);
  if (!in->samples || first.key < in->first.key) in->first = first;
  if (last.key >= in->last.key) in->last = last;
  in->samples += count;
}

static inline void note_if_first(survey *s, sample_sort sort, pair when) {
  if (!s->last_first_plus_one || !is_same_sort(s->last_sort, sort)) {
    uint32_t *slot = map_slot(&s->first_by_sort, sort.task, sort.kind);
    if (*slot == NO_ID) {
      vec_push(&s->firsts, when);
      *slot = vec_last_id(&s->firsts);
    }
    s->last_sort = sort;
    s->last_first_plus_one = *slot + 1;
  }
  pair *first = &s->firsts.items[s->last_first_plus_one - 1];
  if (when.key < first->key) *first = when;
}

static void note_counters(perf_state *p, sample_record *added, pair when) {
  survey *s = &p->survey;
  trace_moment now = added->at = survey_moment(s, when);
  counters_read(p, added, &s->counter_slots, &s->totals);
  for (size_t i = 0; i < s->totals.readings.count; i++) {
    const counter_reading *r = &s->totals.readings.items[i];
    while (s->last_read.count <= r->slot)
      vec_push(&s->last_read, (trace_moment){.position = UINT64_MAX});
    trace_moment *last = &s->last_read.items[r->slot];
    if (last->position >> 32 != s->whole) {
      vec_push(&s->starting_totals, (pair){r->slot, r->total - (uint64_t)r->delta});
    }
    s->counters_go_back |= last->position != UINT64_MAX && moment_is_before(&now, last);
    *last = now;
  }
}

static inline void add_sample(perf_state *p, sample_record *added, pair when) {
  survey *s = &p->survey;
  if (added->event == NO_ID) perf_count(p, STAT_perf_unknown_event, added->record.place);
  if (!added->attr) return;
  if (!perf_parse_outline(p, added->attr, &added->record, &added->fields)) {
    perf_count(p, STAT_perf_bad_record, added->record.place);
    return;
  }
  stretch *in = &vec_last(&s->stretches);
  count_samples(s, 1, when, when);
  in->has_untimed |= added->fields.origin.ts == NO_VALUE;
  p->events.sampled_under = in->known_events;
  builder_cover_time(p->builder, added->fields.origin.ts);
  if (added->attr->sample_type & SAMPLE_READ) note_counters(p, added, when);
  // Whose a wait is depends on which threads are known.
  if (added->attr->is_off_cpu) {
    enqueue(s, when, RECORD);
  } else {
    note_if_first(s, sort_of(added), when);
  }
}

// u64 cookie, count; the addresses.
static bool add_deferred_stack(survey *s, const perf_record *record, const perf_attr *attr) {
  static const perf_attr NO_SAMPLE_ID;
  reader r = record->body;
  perf_origin origin;
  if (!perf_sample_id_parse(attr ? attr : &NO_SAMPLE_ID, &r, &origin)) return false;
  uint64_t cookie = read_u64(&r);
  if (!read_array(&r, read_u64(&r), 8)) return false;
  uint32_t *slot = map_slot(&s->deferred_by_cookie, cookie, (uint64_t)origin.tid);
  if (*slot != NO_ID) return true;
  vec_push(&s->deferred_stacks, record->place);
  *slot = vec_last_id(&s->deferred_stacks);
  return true;
}

void survey_take_in(perf_state *p, sample_record *framed) {
  survey *s = &p->survey;
  const perf_record *record = &framed->record;
  uint64_t position = extend_stretch(p, record->place, RECORD_HEADER_SIZE + record->body.left);
  perf_identify(p, &vec_last(&s->stretches), framed);
  int64_t ts = record_time(record, framed->attr);
  pair when = {clock_advance(&s->clock, record, framed->attr, ts), position};
  // Time 0 is that of records which the recorder made up.
  if (ts > 0 && when.key < s->round.floor) perf_count(p, STAT_perf_late_record, record->place);
  s->has_unwinding_results |= record->type == RECORD_UNWINDING_RESULT;
  if (record->type == RECORD_SAMPLE) {
    add_sample(p, framed, when);
  } else if (record->type != RECORD_CALLCHAIN_DEFERRED) {
    enqueue(s, when, RECORD);
  } else if (!add_deferred_stack(s, record, framed->attr)) {
    perf_count(p, STAT_perf_bad_record, record->place);
  }
}

bool survey_take_run(perf_state *p, const sample_run *run) {
  survey *s = &p->survey;
  if (run->first.key < s->round.floor) return false;
  uint64_t base = extend_stretch(p, run->start, run->size);
  count_samples(s, run->samples, (pair){run->first.key, base + run->first.value},
                (pair){run->last.key, base + run->last.value});
  for (const first_sample *f = run->firsts; f < run->firsts + run->sort_count; f++) {
    note_if_first(s, f->sort, (pair){f->when.key, base + f->when.value});
  }
  s->clock = (record_clock){run->final_time, max_u64(s->clock.latest, run->last.key)};
  builder_cover_time(p->builder, (int64_t)run->first.key);
  builder_cover_time(p->builder, (int64_t)run->last.key);
  return true;
}

static void begin_applying(survey *s) {
  close_stretch(s);
  for (size_t i = 0; i < s->firsts.count; i++) enqueue(s, s->firsts.items[i], RECORD);
  s->firsts.count = s->last_first_plus_one = 0;
  map_free(&s->first_by_sort);
  s->is_applying = true;
}

void survey_end_round(survey *s) {
  begin_applying(s);
  s->round = (perf_round){s->round.number + 1, s->round.limit, s->clock.latest};
}

void survey_end_file(survey *s) {
  begin_applying(s);
  s->is_draining = true;
}

void survey_resume(survey *s) {
  s->is_draining = false;
  s->early = s->reached;
}

// ---- In the order of time ----

static change_log *thread_log(survey *s, const sample_record *of) {
  uint32_t *slot =
      map_slot(&s->thread_logs_by_task, task_key(&of->fields.origin), of->attr->is_off_cpu);
  if (*slot == NO_ID) {
    vec_push(&s->thread_logs, (change_log){0});
    *slot = vec_last_id(&s->thread_logs);
  }
  return &s->thread_logs.items[*slot];
}

uint32_t survey_thread(const survey *s, const sample_record *of, thread_hint *hint) {
  if (of->fields.origin.tid == NO_VALUE) return NO_ID;
  uint64_t task = task_key(&of->fields.origin);
  bool is_wait = of->attr->is_off_cpu;
  if (!hint->log_plus_one || hint->task != task || hint->is_wait != is_wait) {
    *hint = (thread_hint){task, map_get(&s->thread_logs_by_task, task, is_wait) + 1, 1, is_wait};
    if (!hint->log_plus_one) return NO_ID;
  }
  const change_log *log = &s->thread_logs.items[hint->log_plus_one - 1];
  hint->step = step_at(log, &of->at, hint->step);
  return hint->step ? log->items[hint->step - 1].value : NO_ID;
}

// Returns whether it may have changed anything.
static bool apply_sample(perf_state *p, const sample_record *due) {
  bool changes;
  uint32_t utid = perf_apply_sample(p, due, &changes);
  if (utid == NO_ID) return changes;
  change_log *log = thread_log(&p->survey, due);
  if (log->count && vec_last(log).value == utid) {
    return changes || moment_is_before(&due->at, &vec_last(log).from);
  }
  change_log_add(log, (logged_change){due->at, .value = utid});
  return true;
}

static void suspect_framed_samples(survey *s) {
  for (; s->suspected < s->whole; s->suspected++) {
    const stretch *framed = &s->stretches.items[s->suspected];
    if (!framed->samples) continue;
    trace_moment last = stretch_moment(framed, framed->last);
    if (moment_is_before(&s->now, &last)) enqueue(s, framed->first, STRETCH_IS_SUSPECT);
  }
}

static void enqueue_samples(perf_state *p, size_t index) {
  survey *s = &p->survey;
  sample_record next;
  for (stretch_walk w = stretch_walk_of(s, index); w.offset < s->stretches.items[index].size;) {
    perf_walk(p, &w, &next);
    if (next.record.type != RECORD_SAMPLE || !moment_is_before(&s->now, &next.at)) continue;
    enqueue(s, (pair){next.at.time, next.at.position}, RECORD);
  }
}

// It counts the pids and tids that have been given to a new holder.
static size_t count_replaced(const task_tracker *t) {
  return t->rows->threads.count - t->by_tid.count + t->rows->processes.count - t->by_pid.count;
}

static void apply_record(perf_state *p, const trace_moment *at) {
  survey *s = &p->survey;
  builder *b = p->builder;
  // What is applied early, because the file ends, may yet get samples in between.
  views_move_to(b, *at,
                !moment_is_before(&s->reached.sampled, &s->now) || (s->is_draining && p->may_grow));
  s->now = *at;
  size_t replaced = count_replaced(&b->tasks);
  sample_record due;
  bool is_sample = perf_reread(p, (pair){at->time, at->position}, &due), changes = false;
  if (is_sample) {
    changes = apply_sample(p, &due);
  } else if (due.record.type != RECORD_SAMPLE) {
    changes = perf_apply_record(p, &due.record, due.attr);
  }
  side_files_note_threads(b);
  bool replaces = count_replaced(&b->tasks) != replaced;
  if (replaces) suspect_framed_samples(s);
  if (moment_is_before(at, &s->early.replaced) ||
      (changes && moment_is_before(at, &s->early.changed)) ||
      ((replaces || (changes && !is_sample)) && moment_is_before(at, &s->early.sampled))) {
    survey_fail_to_resume();
  }
  if (changes) s->reached.changed = *at;
  if (replaces) s->reached.replaced = *at;
}

bool survey_apply(perf_state *p) {
  survey *s = &p->survey;
  const due_item *first = due_first(&s->due);
  if (!first || (!s->is_draining && first->at.round >= s->round.number)) {
    s->is_applying = false;
    s->applied = s->round;
    return false;
  }
  due_item next = *first;
  due_pop(&s->due);
  if (next.kind == RECORD) {
    apply_record(p, &next.at);
  } else if (next.kind == STRETCH_IS_SUSPECT) {
    enqueue_samples(p, next.at.position >> 32);
  } else {
    trace_moment last = survey_moment(s, survey_stretch(s, next.at.position)->last);
    if (moment_is_before(&next.at, &s->early.listed)) survey_fail_to_resume();
    if (moment_is_before(&s->reached.sampled, &last)) s->reached.sampled = last;
  }
  return true;
}
