#include "import/jfr/weigher.h"

#include <limits.h>

#include "builder/sample_rows.h"
#include "builder/samples.h"
#include "import/jfr/meaning.h"
#include "import/jfr/names.h"

// The samples of one event that are weighed in one way.
typedef struct event_series {
  const char *event;
  type_meaning meaning;
  uint32_t kind;
  uint32_t last, last_before_chunk;  // Samples, or NO_ID.
  bool is_instant;                   // So far.
  bool has_several_periods;
  int64_t period;   // What a weight of 1 stands for, or 0.
  int64_t of_last;  // The period of the last chunk that said one.
} event_series;

static void set_kind(builder *b, event_series *s) {
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = intern_string(b->strings, "jfr");
  kind.event = s->event;
  kind.unit = intern_string(b->strings, s->is_instant ? "count" : s->meaning.unit);
  kind.period_is_count = s->meaning.weighing == WEIGH_SAMPLES;
  s->kind = samples_kind(b, &kind);
}

static uint32_t *series_slot(jfr_weigher *w, const char *event, type_meaning meaning) {
  return map_slot(&w->series_by_event, string_id(event),
                  (uint64_t)meaning.weighing << CHAR_BIT | (uint8_t)*meaning.unit);
}

static uint32_t series_for(jfr_weigher *w, const char *event, type_meaning meaning) {
  uint32_t *slot = series_slot(w, event, meaning);
  if (*slot != NO_ID) return *slot;
  vec_push(&w->now.series, (event_series){event, meaning, NO_ID, NO_ID, NO_ID,
                                          .is_instant = meaning.weighing == WEIGH_DURATION_IF_ANY});
  return *slot = vec_last_id(&w->now.series);
}

// With both samplers on, async-profiler may write those of the wall clock as execution samples too.
// Only those say what the thread's state was; the JDK has no state for not knowing.
static bool is_of_wall_clock(jfr_weigher *w, jfr_chunk *c, const jfr_event *e) {
  enum { MOST_STATES = 8 };
  const jfr_field *state = e->type->by_role[ROLE_STATE];
  if (!state || !settings_allow_two_samplers(&w->now.settings)) return false;
  for (uint64_t key = 0; !w->knows_states && key < MOST_STATES; key++) {
    const char *name = constant_name(c, state->type, chunk_constant(c, state->type, key));
    if (name && strcmp(name, "STATE_DEFAULT") == 0)
      w->has_default_state = true, w->default_state = key;
  }
  w->knows_states = true;
  return w->has_default_state && e->values[ROLE_STATE] != w->default_state;
}

static uint32_t series_of(jfr_weigher *w, jfr_chunk *c, const jfr_event *e) {
  if (is_of_wall_clock(w, c, e)) {
    if (!w->wall_series_plus_one) {
      const char *event = intern_string(w->builder->strings, WALL_CLOCK_SAMPLE);
      w->wall_series_plus_one =
          series_for(w, event, (type_meaning){WEIGH_ONE, KIND_WALL, "count"}) + 1;
    }
    return w->wall_series_plus_one - 1;
  }
  vec_fill_to(&w->series_by_type, c->schema.types.count, 0xff);
  uint32_t *known = &w->series_by_type.items[e->type - c->schema.types.items];
  if (*known == NO_ID) *known = series_for(w, e->type->name, meaning_of(e->type));
  return *known;
}

// Multiplies the weights of a series from `last` back to just after `end`, and gives them its kind.
static void reweigh(jfr_weigher *w, const event_series *s, uint32_t last, uint32_t end,
                    int64_t factor) {
  for (uint32_t id = last; id != end && factor != 1; id = w->earlier.items[id]) {
    if (id < w->settled) fail(FAIL_INPUT, "the chunks that were added change earlier weights");
    w->changed_marked |= id < w->marked.sample_count;
    sample *changed = builder_sample(w->builder, id);
    if (__builtin_mul_overflow(changed->period, factor, &changed->period)) changed->period = 0;
    changed->kind = s->kind;
  }
}

void weigher_weigh(jfr_weigher *w, jfr_chunk *c, const jfr_event *e, sample *next) {
  uint32_t id = series_of(w, c, e);
  event_series *s = &w->now.series.items[id];
  bool turns_out_to_last = s->is_instant && e->dur > 0;
  s->is_instant &= !turns_out_to_last;
  if (s->kind == NO_ID || turns_out_to_last) set_kind(w->builder, s);
  if (turns_out_to_last) reweigh(w, s, s->last, NO_ID, 0);
  next->kind = s->kind;
  next->period = s->is_instant
                     ? 1
                     : weight_of(e->type, s->meaning.weighing, e->values, e->dur, c->ticks_per_ns);
  if (s->last == s->last_before_chunk) vec_push(&w->in_chunk, id);
  vec_push(&w->earlier, s->last);
  s->last = (uint32_t)w->now.sample_count++;
}

// A weight that is also a number of samples cannot be multiplied.
static void bring_to_one_period(jfr_weigher *w, event_series *s, int64_t stated) {
  if (stated) s->of_last = stated;
  if (!s->period) s->period = stated;
  if (s->period <= 0 || s->of_last <= 0 || s->period == s->of_last) return;
  s->has_several_periods = s->meaning.weighing != WEIGH_ONE;
  if (s->has_several_periods) return;
  int64_t common = (int64_t)common_divisor((uint64_t)s->period, (uint64_t)s->of_last);
  reweigh(w, s, s->last_before_chunk, NO_ID, s->period / common);
  reweigh(w, s, s->last, s->last_before_chunk, s->of_last / common);
  s->period = common;
}

// What a recording is opened for: the CPU, or else the wall clock.
static int rank_as_default(const event_series *s) {
  if (strcmp(s->event, EXECUTION_SAMPLE) == 0) return 3;
  if (s->meaning.kind == KIND_CPU) return 2;
  return s->meaning.kind == KIND_WALL && s->meaning.weighing < WEIGH_FIELD;
}

void weigher_end_chunk(jfr_weigher *w) {
  for (size_t i = 0; i < w->in_chunk.count; i++) {
    event_series *s = &w->now.series.items[w->in_chunk.items[i]];
    event_meaning meaning = {.kind = s->is_instant ? KIND_COUNT : s->meaning.kind};
    if (s->meaning.weighing < WEIGH_FIELD) {
      meaning = settings_meaning(&w->now.settings, s->event, meaning.kind);
      bring_to_one_period(w, s, meaning.period);
      meaning.period = s->has_several_periods ? 0 : s->period;
    }
    builder_describe_event(w->builder, s->event, meaning);
    s->last_before_chunk = s->last;
    if (rank_as_default(s) <= w->now.default_rank) continue;
    w->now.default_rank = rank_as_default(s);
    builder_set_default_event(w->builder, s->event);
  }
  w->in_chunk.count = w->series_by_type.count = w->wall_series_plus_one = 0;
  w->knows_states = w->has_default_state = false;
}

static void copy_state(weigher_state *to, const weigher_state *from) {
  to->series.count = 0;
  vec_append(&to->series, from->series.items, from->series.count);
  to->settings = from->settings;
  to->sample_count = from->sample_count;
  to->default_rank = from->default_rank;
}

void weigher_set_mark(jfr_weigher *w) {
  copy_state(&w->marked, &w->now);
  w->changed_marked = false;
}

bool weigher_rewind(jfr_weigher *w) {
  if (w->changed_marked) return false;
  copy_state(&w->now, &w->marked);
  w->settled = w->earlier.count = w->now.sample_count;
  map_free(&w->series_by_event);
  for (uint32_t id = 0; id < w->now.series.count; id++) {
    const event_series *s = &w->now.series.items[id];
    *series_slot(w, s->event, s->meaning) = id;
  }
  return true;
}

void weigher_free(jfr_weigher *w) {
  vec_free(&w->now.series);
  map_free(&w->series_by_event);
  vec_free(&w->earlier);
  vec_free(&w->series_by_type);
  vec_free(&w->in_chunk);
}
