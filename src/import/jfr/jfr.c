// The importer of Java Flight Recorder files.
//
// The record pass holds one chunk at a time, and makes a sample of each event that has a stack.
// The timeline pass goes through the same events again, and keeps the chunks, since the fields of
// any event may then be asked for.
#include "builder/samples.h"
#include "builder/timeline/timeline.h"
#include "import/importer.h"
#include "import/jfr/fields.h"
#include "import/jfr/jvm.h"
#include "import/jfr/stacks.h"

enum { STEP_EVENTS = 128, MAX_FIELDS_SIZE = 1 << 20, MAX_ARGS_SIZE = 8 << 10 };

typedef struct {
  const jfr_type *type;
  reader body;
  uint64_t offset;
  int64_t ts, dur;
  uint64_t values[ROLE_COUNT];
} jfr_event;

typedef struct {
  builder *builder;
  jvm_tracker jvm;

  // The record pass.
  jfr_chunk chunk;
  uint64_t next_event;  // 0 until the chunk has been loaded.
  id_vec kinds;         // By the chunk's types.
  stack_maker stacks;
  u64_vec usable_chunks;  // Where they start.
  bool at_end;

  // The timeline pass.
  VEC(jfr_chunk *) kept;
  uint64_t next_record;  // 0 between chunks.
  size_t next_sample;
  text args;
} jfr_reader;

static probe_score probe(source *input) {
  const uint8_t *magic = source_peek(input, 0, sizeof JFR_MAGIC);
  return magic && memcmp(magic, JFR_MAGIC, sizeof JFR_MAGIC) == 0 ? SCORE_CERTAIN : SCORE_NONE;
}

static void *open_recording(builder *b) {
  if (!probe(b->input)) fail(FAIL_INPUT, "not a JFR recording: it does not start with FLR");
  reader header = source_peek_some(b->input, 0, JFR_HEADER_SIZE, JFR_SWAP);
  if (header.left < JFR_HEADER_SIZE) fail(FAIL_INPUT, "the JFR recording is cut within its header");
  read_bytes(&header, sizeof JFR_MAGIC);
  int major = read_u16(&header), minor = read_u16(&header);
  if (major == 0) {
    fail(FAIL_INPUT,
         "JFR format 0.%d, of Oracle's JDK 7 and 8, is not supported; open it in JDK Mission "
         "Control, or record with OpenJDK 8u262 or later",
         minor);
  }
  if (major > 2) fail(FAIL_INPUT, "JFR format %d.%d is not supported; 1 and 2 are", major, minor);
  jfr_reader *r = mem_alloc(1, sizeof *r);
  r->builder = r->jvm.builder = r->stacks.builder = b;
  r->chunk = (jfr_chunk){b->input, .strings = b->strings};
  b->profile->shows_inlined = true;
  b->profile->default_event = intern_string(b->strings, "jdk.ExecutionSample");
  builder_set_time_of_day(b, 0, 0);  // Chunks have clocks of their own, so `ts` is Unix time.
  return r;
}

// ---- Events ----

typedef enum { EVENT_READ, EVENT_PASSED, EVENT_MALFORMED, EVENTS_OVER } event_result;

// The end is converted, not the length, so that rounding cannot make nested events overlap.
static void set_times(const jfr_chunk *c, jfr_event *e) {
  uint64_t start = e->values[ROLE_START], ticks = e->values[ROLE_DURATION];
  e->ts = e->type->by_role[ROLE_START] ? chunk_time(c, (int64_t)start) : NO_VALUE;
  int64_t end = ticks ? chunk_time(c, (int64_t)(start + ticks)) : e->ts;
  if (!e->type->by_role[ROLE_DURATION] || e->ts == NO_VALUE || end == NO_VALUE ||
      __builtin_sub_overflow(end, e->ts, &e->dur)) {
    e->dur = NO_VALUE;
  }
}

// Moves `offset` on, unless no event is there.
static event_result read_event(const jfr_chunk *c, uint64_t *offset, jfr_event *e) {
  event_place found;
  if (!chunk_event_at(c, *offset, &found)) return EVENTS_OVER;
  e->offset = *offset;
  *offset = found.end;
  if (found.type_id <= CHECKPOINT_EVENT) return EVENT_PASSED;
  e->type = schema_type(&c->schema, found.type_id);
  if (!e->type || e->type->kind != KIND_OTHER) return EVENT_MALFORMED;
  e->body = chunk_event_body(c, &found);
  reader fields = e->body;
  read_roles(&fields, e->type, e->values);
  if (fields.overrun) return EVENT_MALFORMED;
  set_times(c, e);
  return EVENT_READ;
}

static bool is_sample(const jfr_event *e) { return e->values[ROLE_STACK] || e->type->is_sample; }

static uint32_t thread_of(jfr_reader *r, jfr_chunk *c, const jfr_event *e, bool adds) {
  const jfr_field *f = e->type->by_role[ROLE_THREAD];
  return f ? jvm_thread(&r->jvm, c, f->type, e->values[ROLE_THREAD], adds) : NO_ID;
}

// ---- The record pass ----

static bool weighs_its_duration(const jfr_type *type) {
  return !type->by_role[ROLE_WEIGHT] && type->by_role[ROLE_DURATION] && !type->is_sample;
}

static uint32_t kind_of(jfr_reader *r, const jfr_type *type) {
  builder *b = r->builder;
  uint32_t *known = &r->kinds.items[type - r->chunk.schema.types.items];
  if (*known != NO_ID) return *known;
  const jfr_field *weight = type->by_role[ROLE_WEIGHT];
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = intern_string(b->strings, "jfr");
  kind.event = type->name;
  kind.unit = intern_string(b->strings, weighs_its_duration(type)    ? "nanoseconds"
                                        : weight && weight->is_bytes ? "bytes"
                                                                     : "count");
  kind.period_is_count = weight && strcmp(weight->name, "samples") == 0;
  return *known = samples_kind(b, &kind);
}

static void take_event(jfr_reader *r, const jfr_event *e) {
  builder *b = r->builder;
  jfr_chunk *c = &r->chunk;
  uint32_t utid = thread_of(r, c, e, true);
  builder_cover_time(b, e->ts);
  if (e->dur > 0) builder_cover_time(b, e->ts + e->dur);
  if (!is_sample(e)) {
    jvm_take_event(&r->jvm, c, e->type, e->body, e->offset);
    return;
  }
  int64_t weight = e->type->by_role[ROLE_WEIGHT] ? (int64_t)e->values[ROLE_WEIGHT] : 1;
  if (weighs_its_duration(e->type)) weight = e->dur > 0 ? e->dur : 0;
  sample added = {e->ts, weight, utid, .kind = kind_of(r, e->type), .cpu = NO_CPU};
  added.callsite = jfr_callsite(&r->stacks, c, e->type->by_role[ROLE_STACK]->type,
                                e->values[ROLE_STACK], e->offset);
  samples_add(b, &added, 0);
}

static void end_chunk(jfr_reader *r) {
  jfr_chunk *c = &r->chunk;
  jvm_end_chunk(&r->jvm, false);
  stack_maker_free(&r->stacks);
  chunk_free(c);
  *c = (jfr_chunk){c->input, c->strings, .start = c->end};
  r->next_event = 0;
}

static void start_chunk(jfr_reader *r) {
  builder *b = r->builder;
  jfr_chunk *c = &r->chunk;
  chunk_load(c);
  bool has_leftover = c->state == CHUNK_ABSENT && source_peek(b->input, c->start, 1);
  if (c->is_cut || has_leftover) {
    stats_count(b->stats, STAT_jfr_truncated, has_leftover ? c->start : c->end);
  }
  if (c->state == CHUNK_ABSENT) {
    if (!r->usable_chunks.count) {
      fail(FAIL_INPUT, "the JFR recording is cut short or damaged: no chunk describes its types");
    }
    jvm_end_chunk(&r->jvm, true);
    r->at_end = true;
  } else if (c->state == CHUNK_UNUSABLE) {
    stats_count(b->stats, STAT_jfr_bad_chunk, c->start);
    end_chunk(r);
  } else {
    if (c->bad_checkpoints) stats_add(b->stats, STAT_jfr_bad_event, c->bad_checkpoints, c->start);
    vec_push(&r->usable_chunks, c->start);
    r->kinds.count = 0;
    vec_fill_to(&r->kinds, c->schema.types.count, 0xff);
    r->next_event = c->start + JFR_HEADER_SIZE;
  }
}

static bool step(void *state) {
  jfr_reader *r = state;
  builder *b = r->builder;
  if (r->at_end) {
    samples_list_by_time(b);
    return false;
  }
  if (!r->next_event) start_chunk(r);
  for (int i = 0; i < STEP_EVENTS && r->next_event; i++) {
    jfr_event e;
    event_result result = read_event(&r->chunk, &r->next_event, &e);
    if (result == EVENT_READ) take_event(r, &e);
    if (result == EVENT_MALFORMED) stats_count(b->stats, STAT_jfr_bad_event, e.offset);
    if (result != EVENTS_OVER) continue;
    if (r->next_event < r->chunk.end && !r->chunk.is_cut) {
      stats_count(b->stats, STAT_jfr_bad_event, r->next_event);
    }
    end_chunk(r);
  }
  return true;
}

static void close_recording(void *state) {
  jfr_reader *r = state;
  vec_free(&r->kinds);
}

// ---- The timeline pass ----

static void add_slice(jfr_reader *r, jfr_chunk *c, const jfr_event *e,
                      const event_record_row *row) {
  builder *b = r->builder;
  track_row like = TRACK_EMPTY;
  like.name = row->type;
  uint32_t track = row->utid != NO_ID ? timeline_thread_track(b, row->utid)
                                      : timeline_track(b, &like, row->type, 0);
  r->args.count = 0;
  fields_write(c, e->type, e->body, MAX_ARGS_SIZE, &r->args);
  timeline_slice(b, &(slice_event){row->ts, row->dur, e->type->category, row->type,
                                   intern(b->strings, r->args.items, r->args.count), e->offset,
                                   track, row->callsite + 1, SLICE_COMPLETE});
}

// The record pass made its samples in this order, so their callsites need not be made again.
static void add_record(jfr_reader *r, jfr_chunk *c, const jfr_event *e) {
  profile *p = r->builder->profile;
  event_record_row row = {e->ts, e->dur, e->type->name, e->offset, thread_of(r, c, e, false),
                          NO_ID};
  if (is_sample(e) && r->next_sample < p->samples.all.count) {
    uint32_t callsite_id = p->samples.all.items[r->next_sample++].callsite;
    if (e->values[ROLE_STACK]) row.callsite = callsite_id;
  }
  vec_push(&p->timeline.records, row);
  if (e->dur > 0) add_slice(r, c, e, &row);
}

static bool step_timeline(void *state) {
  jfr_reader *r = state;
  if (!r->next_record) {
    if (r->kept.count == r->usable_chunks.count) return false;
    jfr_chunk *added = mem_alloc(1, sizeof *added);
    *added = (jfr_chunk){r->builder->input, r->builder->strings,
                         .start = r->usable_chunks.items[r->kept.count]};
    vec_push(&r->kept, added);
    r->next_record = added->start + JFR_HEADER_SIZE;
  }
  jfr_chunk *c = vec_last(&r->kept);
  chunk_load(c);
  for (int i = 0; i < STEP_EVENTS && r->next_record; i++) {
    jfr_event e;
    event_result result = read_event(c, &r->next_record, &e);
    if (result == EVENT_READ) add_record(r, c, &e);
    if (result == EVENTS_OVER) r->next_record = 0;
  }
  return true;
}

static void record_fields(void *state, uint64_t place, text *json) {
  jfr_reader *r = state;
  size_t first = 0;
  for (size_t end = r->kept.count; end - first > 1;) {
    size_t middle = first + (end - first) / 2;
    *(r->kept.items[middle]->start <= place ? &first : &end) = middle;
  }
  jfr_chunk *c = r->kept.items[first];
  jfr_event e;
  if (read_event(c, &place, &e) == EVENT_READ) {
    fields_write(c, e.type, e.body, MAX_FIELDS_SIZE, json);
  } else {
    text_puts(json, "{}");
  }
}

const importer JFR_IMPORTER = {"jfr",
                               probe,
                               open_recording,
                               step,
                               close_recording,
                               .step_timeline = step_timeline,
                               .record_fields = record_fields};
