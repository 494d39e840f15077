// The importer, and the start of its survey: the header and the features, then each record to where
// it belongs.
#include "import/perf/perf.h"

#include <time.h>

#include "builder/perf_rows.h"
#include "import/perf/auxtrace.h"
#include "import/perf/fold.h"
#include "import/perf/folder.h"
#include "import/perf/scan.h"
#include "import/perf/stack_pass.h"
#include "import/perf/state.h"
#include "import/perf/tracepoint.h"

enum { RECORDS_PER_STEP = 128, SECTION_SIZE = 16, EVENT_TYPE_SIZE = 72, EVENT_UPDATE_NAME = 2 };

static probe_score probe(source *input) {
  return perf_has_magic(input) ? SCORE_CERTAIN : SCORE_NONE;
}

static void *open_recording(builder *b) {
  perf_state *p = mem_alloc(1, sizeof *p);
  p->builder = p->hardware.builder = b;
  p->rows.perf = p;
  p->shared = SHARED_REGION(current_region());
  samples_expect_plain(b);
  perf_header_read(b->input, &p->header);
  if (perf_has_feature(&p->header, FEATURE_DIRECTORY)) p->parts = perf_folder_count_parts(b->path);
  return p;
}

static void add_ids(perf_state *p, reader ids) {
  while (ids.left >= sizeof(uint64_t))
    events_add_id(&p->events, vec_last_id(&p->events.all), read_u64(&ids));
}

static void note_events(perf_state *p) {
  for (; p->events_noted < p->events.all.count; p->events_noted++) {
    p->framer.has_dumps |=
        (p->events.all.items[p->events_noted]->attr.sample_type & SAMPLE_STACK_USER) != 0;
  }
  const perf_attr *first = &p->events.all.items[0]->attr;
  p->builder->is_monotonic = first->uses_clock_id && first->clock_id == CLOCK_MONOTONIC &&
                             first->sample_type & SAMPLE_TIME;
}

static void read_attributes(perf_state *p) {
  builder *b = p->builder;
  const perf_header *h = &p->header;
  uint64_t id_bytes = 0, file_size = source_reach(b->input, UINT64_MAX);
  for (uint64_t i = 0; i < h->attrs.size / h->attr_size; i++) {
    uint64_t offset = range_end(h->attrs.offset, i * h->attr_size);
    reader r = source_peek_some(b->input, offset, h->attr_size, h->swap);
    if (r.left < h->attr_size) break;
    events_add(b, &p->events, &r, h->attr_size - SECTION_SIZE, offset);
    perf_section ids = read_perf_section(&r);
    // Sections that overlap could make the work the square of the file's size.
    if (range_end(ids.offset, ids.size) > file_size || (id_bytes += ids.size) > file_size) {
      perf_count(p, STAT_perf_bad_feature, offset);
    } else {
      add_ids(p, source_peek_some(b->input, ids.offset, ids.size, h->swap));
    }
  }
  if (!p->events.all.count) fail(FAIL_INPUT, "the perf.data file is cut short before its events");
  note_events(p);
}

// u64 config; the name. Only tracepoints need it.
static void read_event_type(perf_state *p, reader r) {
  uint64_t config = read_u64(&r);
  events_name_config(p->builder, &p->events, config, read_padded_string(&r, r.left));
}

static size_t features_before(const perf_header *h, unsigned feature) {
  size_t count = 0;
  for (unsigned i = 0; i < feature; i++) count += perf_has_feature(h, i);
  return count;
}

// The header gives no data size until the recording ends. It may also truly be 0.
static bool is_finished(perf_state *p) {
  const perf_header *h = &p->header;
  size_t count = features_before(h, FEATURE_COUNT);
  reader table = source_peek_some(p->builder->input, h->data.offset, SECTION_SIZE, h->swap);
  return h->data.size || (count && read_u64(&table) == h->data.offset + count * SECTION_SIZE);
}

static void set_recorder(builder *b, const char *name) {
  builder_set_text(b, "recorder", (span){name, strlen(name)});
}

static void read_header(perf_state *p) {
  builder *b = p->builder;
  perf_header *h = &p->header;
  // The features are at the end, and a compressed file has to be expanded that far.
  if (!h->is_pipe) source_reach(b->input, UINT64_MAX);
  if (h->is_pipe) binaries_expect_late_symbols(b);
  binaries_set_name_style(b, NAMES_SHORT);
  set_recorder(b, "perf");
  samples_set_command(b, NULL);
  side_files_begin(b);
  framer_start(&p->framer, b, h->swap, h->data.offset, h->data.size);
  p->stage = READING_FEATURES;
  p->may_grow = source_may_grow(b->input) && !p->parts && (h->is_pipe || !is_finished(p));
  if (h->is_pipe) return;
  read_attributes(p);
  if (!is_finished(p)) {
    perf_count(p, STAT_perf_unfinished_recording, h->data.offset);
    p->next_feature = FEATURE_COUNT;
  } else if (!h->data.size) {
    framer_start(&p->framer, b, h->swap, UINT64_MAX, 0);
  }
}

static void read_feature_section(perf_state *p, unsigned feature) {
  source *input = p->builder->input;
  const perf_header *h = &p->header;
  uint64_t file_size = source_reach(input, UINT64_MAX),
           table = range_end(h->data.offset, h->data.size);
  uint64_t entry = range_end(table, features_before(h, feature) * SECTION_SIZE);
  if (table > file_size) return;  // The framer reports that the file is cut short.
  reader r = source_peek_some(input, entry, SECTION_SIZE, h->swap);
  perf_section s = read_perf_section(&r);
  if (r.overrun || range_end(s.offset, s.size) > file_size) {
    perf_count(p, STAT_perf_bad_feature, entry);
  } else if (!perf_read_feature(p, feature, (extent){input, s.offset, s.size})) {
    perf_count(p, STAT_perf_bad_feature, s.offset);
  }
}

static void read_features(perf_state *p) {
  enum { MAX_EVENT_TYPES = 1024 };
  builder *b = p->builder;
  const perf_header *h = &p->header;
  for (; p->next_feature < FEATURE_COUNT; p->next_feature++) {
    if (!perf_has_feature(h, p->next_feature)) continue;
    checkpoint();
    read_feature_section(p, p->next_feature);
  }
  uint64_t size = min_u64(h->event_types.size, MAX_EVENT_TYPES * EVENT_TYPE_SIZE);
  reader types = source_peek_some(b->input, h->event_types.offset, size, h->swap);
  while (types.left >= EVENT_TYPE_SIZE) read_event_type(p, read_part(&types, EVENT_TYPE_SIZE));
  events_name_tracepoints(b, &p->events, &p->tracepoints);
  if (p->from_simpleperf) {
    set_recorder(b, "simpleperf");
    binaries_set_name_style(b, NAMES_PARAMETERS);
  }
  p->stage = READING_DATA;
}

// u64 shift, multiplier, zero; in the long form also u64 cycles, mask; u8 has_zero, is_short
static void read_time_conversion(builder *b, reader r, uint64_t offset) {
  cycle_clock clock = {.shift = read_u64(&r), .mask = UINT64_MAX};
  clock.multiplier = read_u64(&r);
  clock.zero = read_u64(&r);
  if (r.overrun || clock.shift >= 64) {
    stats_count(b->stats, STAT_aux_bad_record, offset);
    return;
  }
  uint64_t cycles = read_u64(&r), mask = read_u64(&r);
  read_u8(&r);
  if (read_u8(&r)) clock.cycles = cycles, clock.mask = mask;
  if (clock.multiplier) b->cycle_clock = clock;
}

static void read_tracing_data(perf_state *p, const perf_record *record) {
  reader r = record->body;
  extent data = record->payload;
  // simpleperf's is inside the record.
  if (!data.source) data = framer_extent(&p->framer, record, read_part(&r, read_u32(&r)));
  perf_read_feature(p, FEATURE_TRACING_DATA, data);
  p->has_new_formats = p->header.is_pipe;
}

// The recorder's own records are not ordered by time.
static bool read_user_record(perf_state *p, const perf_record *record) {
  builder *b = p->builder;
  reader r = record->body;
  uint64_t offset = record_offset(record->place), number;
  // These may change names that have been looked up.
  if (record->type != RECORD_FINISHED_ROUND && p->has_grown) survey_fail_to_resume();
  switch (record->type) {
    case RECORD_FINISHED_ROUND:
      if (!p->parts) survey_end_round(&p->survey);  // It promises nothing of other parts.
      return true;
    case RECORD_ATTR:
      if (!events_add(b, &p->events, &r, 0, offset)) return false;
      add_ids(p, r);
      note_events(p);
      return true;
    case RECORD_EVENT_TYPE:
      if (p->header.is_pipe) read_event_type(p, r);
      return true;
    case RECORD_EVENT_UPDATE:
      if (read_u64(&r) != EVENT_UPDATE_NAME || !p->header.is_pipe) return !r.overrun;
      number = read_u64(&r);
      events_name(b, &p->events, events_find(&p->events, number), read_padded_string(&r, r.left));
      return !r.overrun;
    case RECORD_FEATURE:
      number = read_u64(&r);
      if (r.overrun || !p->header.is_pipe) return !r.overrun;
      if (!perf_read_feature(p, number, framer_extent(&p->framer, record, r))) {
        perf_count(p, STAT_perf_bad_feature, record->place);
      }
      return true;
    case RECORD_BUILD_ID:
      return perf_read_build_id(p, record->misc, r);
    case RECORD_TRACING_DATA:
    case RECORD_SIMPLEPERF_TRACING_DATA:
      read_tracing_data(p, record);
      return true;
    case RECORD_TIME_CONV:
      read_time_conversion(b, r, offset);
      return true;
    case RECORD_AUXTRACE_INFO:
    case RECORD_AUXTRACE:
    case RECORD_AUXTRACE_ERROR:
      auxtrace_add_record(&p->hardware, &(auxtrace_record){record->type,
                                                           r,
                                                           offset,
                                                           {NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE},
                                                           NULL,
                                                           record->payload});
      return true;
    default:
      return simpleperf_read_record(p, record);
  }
}

static inline void route(perf_state *p, sample_record *framed) {
  const perf_record *record = &framed->record;
  if (record->type != RECORD_SAMPLE && !perf_record_is_known(record->type)) {
    perf_count(p, STAT_perf_unknown_record, record->place);
  } else if (record->type < RECORD_FIRST_USER || record->type == RECORD_UNWINDING_RESULT) {
    survey_take_in(p, framed);
  } else if (!read_user_record(p, record)) {
    perf_count(p, STAT_perf_bad_record, record->place);
  }
}

static bool open_next_part(perf_state *p) {
  while (p->next_part < p->parts) {
    source *part = perf_folder_open_part(p->builder->path, p->next_part++);
    if (part) {
      framer_add_part(&p->framer, part);
      return true;
    }
    stats_count(p->builder->stats, STAT_perf_part_missing, NO_OFFSET);
  }
  return false;
}

static bool take_scouted_run(perf_state *p) {
  record_place place;
  if (!framer_is_in_file(&p->framer, &place)) return false;
  const sample_run *run = scouts_run_at(p, place);
  if (!run || !survey_take_run(p, run)) return false;
  framer_skip(&p->framer, run->size);
  return true;
}

// Applies a record that is due, or else frames one.
static inline void advance(perf_state *p) {
  if (p->has_new_formats) {
    events_name_tracepoints(p->builder, &p->events, &p->tracepoints);
    p->has_new_formats = false;
  }
  if (p->survey.is_applying && survey_apply(p)) return;
  if (p->scouts.count && take_scouted_run(p)) return;
  sample_record framed;
  framing result = p->stage == DRAINING ? FRAMER_ENDED : framer_next(&p->framer, &framed.record);
  if (result == FRAMED) {
    route(p, &framed);
  } else if (result == FRAMER_ENDED && !open_next_part(p)) {
    if (p->stage == READING_DATA) survey_end_file(&p->survey);
    p->stage++;
  }
}

// What the decoders of hardware traces find holds from the start.
static bool step_finish(perf_state *p) {
  views_move_to(p->builder, (trace_moment){0}, true);
  due_free(&p->survey.due);
  scouts_free(&p->scouts);
  p->framer.is_skipping = false;
  if (auxtrace_finish_records(&p->hardware)) return true;
  perf_settle_time_of_day(p);
  if (binaries_settle(p->builder) && p->has_grown) survey_fail_to_resume();
  p->stage = SURVEYED;
  return true;
}

bool perf_step_survey(void *state) {
  perf_state *p = state;
  if (p->stage == SURVEYED) return false;
  if (p->stage == FINISHING) return step_finish(p);
  // The first step ends only when all that the header says is known.
  if (p->stage == READING_HEADER) read_header(p);
  if (p->stage == READING_FEATURES) read_features(p);
  for (int i = 0; i < RECORDS_PER_STEP && p->stage < FINISHING; i++) advance(p);
  dumps_confirm(&p->framer.dumps);
  return true;
}

void perf_survey_to(perf_state *p, size_t stretches) {
  while (p->survey.whole < stretches && perf_step_survey(p)) {
    checkpoint();
    scouts_send(p);
  }
}

static bool survey_all(void *state) {
  perf_state *p = state;
  perf_survey_to(p, SIZE_MAX);
  const survey *s = &p->survey;
  return !p->hardware.decoder && !p->builder->side_files.has_open_map &&
         !s->has_unwinding_results && !(s->counters_go_back && p->events.has_groups) &&
         !perf_has_sched_events(p);
}

void perf_read_code(perf_state *p, const trace_moment *now) {
  builder *b = p->builder;
  while (side_files_are_due(&b->side_files, now)) {
    side_files_advance(b, now, p->stage == SURVEYED ? UINT64_MAX : p->survey.applied.floor);
    if (!side_files_are_due(&b->side_files, now)) return;
    checkpoint();
    perf_step_survey(p);
  }
}

static void confirm_reads(void *state) { framer_confirm(&((perf_state *)state)->framer); }

// The threads get their regions from one that is not the trace's, which they visit meanwhile.
void perf_share_work(perf_state *p, work_fn *work, void *context) {
  region *threads = region_create();
  if (!threads) fail_memory();
  failure why;
  bool done = attempt(threads, work, context, &why);
  region_destroy(threads);
  if (done || why.code == FAIL_INTERRUPTED) shared_region_visit(&p->shared, confirm_reads, p);
  if (!done) fail_again(&why);
}

static bool sample_fields(void *state, uint32_t id, text *json) {
  perf_state *p = state;
  builder *b = p->builder;
  uint32_t event = sample_event(b, id);
  if (event == NO_ID || !p->tracepoints.data.source) return false;
  const perf_attr *attr = &p->events.all.items[event]->attr;
  if (attr->type != EVENT_TRACEPOINT || !(attr->sample_type & SAMPLE_RAW)) return false;
  perf_sample s;
  perf_read_sample(p, attr, p->places.items[id], &s);
  // Reading the formats would move the record's bytes.
  arena_reset(&p->scratch);
  s.raw.at = arena_copy(&p->scratch, s.raw.at, s.raw.left);
  return tracepoint_fields(b, &p->tracepoints, attr->config, s.raw, json);
}

static void close_recording(void *state) {
  perf_state *p = state;
  if (p->may_grow) return;
  perf_close_stacks(p);
  dumps_free(&p->framer.dumps);
  vec_free(&p->unstacked);
}

static bool is_still_unfinished(perf_state *p) {
  perf_header_read(p->builder->input, &p->header);
  return !is_finished(p);
}

static bool grow(void *state) {
  perf_state *p = state;
  builder *b = p->builder;
  bool rows_are_half_drained = p->rows.limit == UINT64_MAX && p->rows.waiting.count;
  if (!p->may_grow || !p->survey.whole || rows_are_half_drained || p->missed_deferred ||
      p->hardware.described || p->hardware.streams.all.count || perf_has_sched_events(p) ||
      (!p->header.is_pipe && (b->stats->value[STAT_perf_bad_feature] || !is_still_unfinished(p))) ||
      !side_files_resume(b, p->survey.clock.latest) || !framer_resume(&p->framer)) {
    return false;
  }
  perf_forget_timeline(p);
  survey_resume(&p->survey);
  p->has_grown = true;
  p->stage = READING_DATA;
  return true;
}

static aux_recording *perf_hardware(void *state) { return &((perf_state *)state)->hardware; }

const importer PERF_IMPORTER = {"perf",
                                probe,
                                open_recording,
                                perf_step,
                                close_recording,
                                .rare_rows = HAS_CLOCK_SNAPSHOTS,
                                .step_stacks = perf_step_stacks,
                                .hurry_stacks = perf_hurry_stacks,
                                .sample_fields = sample_fields,
                                .step_timeline = perf_step_timeline,
                                .step_tasks = perf_step_tasks,
                                .survey = survey_all,
                                .fold = perf_fold,
                                .census = perf_take_census,
                                .scanner = &PERF_SCANNER,
                                .grow = grow,
                                .step_survey = perf_step_survey,
                                .hardware = perf_hardware,
                                .folder_data = perf_folder_data};
