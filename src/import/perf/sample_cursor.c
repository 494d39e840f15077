#include "import/perf/state.h"

enum { RECORDS_PER_STEP = 64 };

static void release(sample_cursor *c, uint64_t limit) {
  c->limit = limit;
  c->must_sort = true;
}

static bool take_due(sample_cursor *c, pair *out) {
  pair_vec *waiting = &c->waiting;
  if (c->must_sort) {
    sort_pairs(waiting, &c->sorting);
    c->ready = pairs_upper_bound(waiting->items, waiting->count, c->limit);
    c->must_sort = false;
  }
  if (c->next < c->ready) {
    *out = waiting->items[c->next++];
    return true;
  }
  if (c->ready) {
    waiting->count -= c->ready;
    memmove(waiting->items, waiting->items + c->ready, waiting->count * sizeof(pair));
    c->next = c->ready = 0;
  }
  return false;
}

static void walk_some(sample_cursor *c, sample_record *scratch) {
  const survey *s = &c->perf->survey;
  const stretch *in = &s->stretches.items[c->walk.index];
  if (!c->walk.offset) c->walk.clock = in->clock;
  bool is_wanted = in->samples || s->has_unwinding_results;
  for (int i = 0; is_wanted && i < RECORDS_PER_STEP && c->walk.offset < in->size; i++) {
    perf_walk(c->perf, &c->walk, scratch);
    uint32_t type = scratch->record.type;
    if (type != RECORD_SAMPLE && type != RECORD_UNWINDING_RESULT) continue;
    vec_push(&c->waiting, (pair){scratch->at.time, scratch->at.position});
  }
  if (!is_wanted || c->walk.offset >= in->size)
    c->walk = (stretch_walk){.index = c->walk.index + 1};
}

// Returns false if no more will come.
static bool gather(sample_cursor *c, sample_record *scratch) {
  const survey *s = &c->perf->survey;
  bool has_stretch = c->walk.index < s->whole;
  const perf_round *round = has_stretch ? &s->stretches.items[c->walk.index].round : &s->applied;
  if (round->number > c->round) {
    c->round = round->number;
    release(c, round->floor);
  } else if (has_stretch) {
    walk_some(c, scratch);
  } else if (!perf_step_survey(c->perf)) {
    if (!c->waiting.count) return false;
    release(c, UINT64_MAX);
  }
  return true;
}

// u64 time, time taken, code: why simpleperf could not unwind the sample that follows.
static void note_unwinding_result(sample_cursor *c, reader r) {
  static const unwind_error ERRORS[] = {UNWIND_OK,
                                        UNWIND_MEMORY_INVALID,
                                        UNWIND_UNWIND_INFO,
                                        UNWIND_UNSUPPORTED,
                                        UNWIND_INVALID_MAP,
                                        UNWIND_MAX_FRAMES_EXCEEDED,
                                        UNWIND_REPEATED_FRAME,
                                        UNWIND_INVALID_ELF,
                                        UNWIND_THREAD_DOES_NOT_EXIST,
                                        UNWIND_THREAD_TIMEOUT,
                                        UNWIND_SYSTEM_CALL,
                                        UNWIND_BAD_ARCH,
                                        UNWIND_MAPS_PARSE,
                                        UNWIND_INVALID_PARAMETER};
  c->unwinding_result.ts = (int64_t)read_u64(&r);
  read_u64(&r);
  uint64_t code = read_u64(&r);
  c->unwinding_result.error = code < COUNT_OF(ERRORS) ? ERRORS[code] : UNWIND_UNKNOWN;
}

// The next record in time is mostly the next in the file, and of a like size.
__attribute__((always_inline)) static inline void fetch_next(const perf_record *record) {
  enum { LEAD = 2 * CACHE_LINE, MOST = 16 * CACHE_LINE };
  uintptr_t next = (uintptr_t)record->body.at + record->body.left + LEAD;
  for (size_t at = 0; at < min_u64(record->body.left + CACHE_LINE, MOST); at += CACHE_LINE) {
    __builtin_prefetch((const void *)(next + at));  // NOLINT(performance-no-int-to-ptr)
  }
}

static void make_row(sample_cursor *c, sample_record *s, sample *row) {
  perf_state *p = c->perf;
  const perf_origin *origin = &s->fields.origin;
  c->totals.readings.count = 0;
  if (s->attr->sample_type & SAMPLE_READ) counters_read(p, s, NULL, &c->totals);
  bool is_total_wait = s->attr->is_off_cpu && origin->ts == NO_VALUE;
  *row = (sample){.ts = origin->ts,
                  .period = sample_period(s),
                  .utid = survey_thread(&p->survey, s, &c->thread),
                  .callsite = NO_ID,
                  .kind = events_sample_kind(p->builder, &p->events, s->event),
                  .cpu = is_total_wait ? NO_CPU : perf_cpu_of(origin),
                  .cpu_mode = (uint8_t)sample_mode(s)};
  if (c->unwinding_result.error && c->unwinding_result.ts == row->ts) {
    row->unwind_error = c->unwinding_result.error;
    c->unwinding_result.error = UNWIND_OK;
  }
}

cursor_result sample_cursor_next(sample_cursor *c, sample_record *record, sample *row) {
  pair due;
  c->perf->framer.is_skipping = false;  // The survey may have been, and may not be over.
  if (!take_due(c, &due)) return gather(c, record) ? CURSOR_BUSY : CURSOR_ENDED;
  if (!perf_reread(c->perf, due, record)) {
    if (record->record.type == RECORD_UNWINDING_RESULT) {
      note_unwinding_result(c, record->record.body);
    }
    return CURSOR_BUSY;
  }
  if (!record->record.is_hollow) fetch_next(&record->record);
  make_row(c, record, row);
  return CURSOR_HAS_SAMPLE;
}

uint64_t sample_cursor_seek(sample_cursor *c, int64_t ts) {
  const survey *s = &c->perf->survey;
  uint64_t rows = 0;
  for (; ts > 0 && c->walk.index < s->whole; c->walk.index++) {
    const stretch *next = &s->stretches.items[c->walk.index];
    if (next->samples && (next->has_untimed || next->last.key >= (uint64_t)ts)) break;
    rows += next->samples;
  }
  // A counter's total is that before the first stretch from here on that reads it.
  for (size_t i = s->whole; s->starting_totals.count && i-- > c->walk.index;) {
    counters_start_at(c->perf, i, &c->totals);
  }
  return rows;
}

bool sample_has_access(const sample_record *s, memory_access *out) {
  enum { WEIGHTS = SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT };
  uint64_t type = s->attr->sample_type;
  const perf_sample *f = &s->fields;
  *out = (memory_access){type & SAMPLE_ADDR ? (int64_t)f->address : NO_VALUE,
                         type & WEIGHTS ? (int64_t)f->weight : NO_VALUE,
                         type & SAMPLE_DATA_SRC ? (int64_t)f->data_source : NO_VALUE};
  return type & (SAMPLE_ADDR | WEIGHTS | SAMPLE_DATA_SRC);
}

bool sample_is_in_stack_sample(const sample_record *s) {
  return (s->attr->sample_type & SAMPLE_IP || s->fields.callchain.left) &&
         (s->fields.origin.ts != NO_VALUE || s->attr->is_off_cpu);
}

void sample_cursor_free(sample_cursor *c) {
  sort_abandon(&c->sorting);
  vec_free(&c->waiting);
  vec_free(&c->totals.by_slot);
  vec_free(&c->totals.readings);
}
