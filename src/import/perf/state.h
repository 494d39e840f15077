// What the files of the perf.data reader share. It lives in the trace's region.
#ifndef IMPORT_PERF_STATE_H
#define IMPORT_PERF_STATE_H

#include "base/shared_region.h"
#include "builder/binaries.h"
#include "import/perf/auxtrace/recording.h"
#include "import/perf/census.h"
#include "import/perf/header.h"
#include "import/perf/sample_cursor.h"
#include "import/perf/scouts.h"
#include "profile/stack_stream.h"

// What folds have counted.
typedef struct {
  size_t stretches;  // It covers so many.
  census counts;
  map gaps;      // The distinct addresses in gaps of JIT code, by mapping and rel_pc.
  fold_job job;  // For a fold that does nothing else.
} folded_census;

struct perf_state {
  builder *builder;
  shared_region shared;  // The trace's, for when other threads are at work.
  enum { READING_HEADER, READING_FEATURES, READING_DATA, DRAINING, FINISHING, SURVEYED } stage;
  perf_header header;
  unsigned next_feature;
  bool from_simpleperf;
  bool may_grow;  // Its recorder may still be writing.
  bool has_grown;
  bool has_previewed;           // A fold has, for source lines.
  atomic_bool missed_deferred;  // A stack has been read without the part that was to come.
  bool has_samples;             // One has been applied.
  perf_events events;
  size_t events_noted;
  tracepoints tracepoints;
  bool has_new_formats;  // They may name events.
  framer framer;
  uint32_t parts, next_part;  // Of a folder.
  survey survey;
  scouts scouts;
  aux_recording hardware;
  folded_census census;
  struct scheduling *scheduling;

  sample_cursor rows;
  pair_vec unstacked;  // The time and position of the last rows, which the stack pass needs.
  u64_vec places;      // By row, for samples of tracepoints; may be shorter.
  struct stack_pass *stack_pass;

  map dso_by_id;
  arena scratch;
};

static inline void perf_count(perf_state *p, stat_id id, record_place place) {
  stats_count(p->builder->stats, id, record_offset(place));
}

static inline uint16_t perf_cpu_of(const perf_origin *origin) {
  return origin->cpu >= 0 && origin->cpu < NO_CPU ? (uint16_t)origin->cpu : NO_CPU;
}

static inline uint32_t perf_process_of(const perf_state *p, uint32_t utid) {
  return utid == NO_ID ? NO_ID : thread_at(p->builder, utid)->upid;
}

// Whether a record may still change names: that must not depend on what queries have looked up.
static inline bool perf_accepts_symbols(const perf_state *p) {
  return p->header.is_pipe || !p->has_samples;
}

// Reads a sample again. It was sound when the record pass read it.
static inline void perf_read_sample(perf_state *p, const perf_attr *attr, record_place place,
                                    perf_sample *out) {
  perf_record record;
  framer_record(&p->framer, place, &record);
  perf_sample_parse(attr, &record.body, out);
}

// Whether the fields of a hollow sample all lie in the parts that were read.
static inline bool perf_lacks_only_dump(const perf_record *record, const perf_sample *fields) {
  if (!fields->user_stack.at) return false;
  size_t before = (size_t)(fields->user_stack.at - record->body.at);
  size_t after = record->body.left - before - fields->dump_size;
  return RECORD_HEADER_SIZE + before <= DUMP_HEAD_SIZE && after <= DUMP_TAIL_SIZE;
}

// Parses a sample, which is first filled if more than its dump is missing.
static inline bool perf_parse_outline(perf_state *p, const perf_attr *attr, perf_record *record,
                                      perf_sample *out) {
  bool sound = perf_sample_parse(attr, &record->body, out);
  if (!record->is_hollow || (sound && perf_lacks_only_dump(record, out))) return sound;
  framer_fill(&p->framer, record);
  return perf_sample_parse(attr, &record->body, out);
}

static inline void perf_fill_sample(perf_state *p, sample_record *s) {
  if (!s->record.is_hollow) return;
  framer_fill(&p->framer, &s->record);
  perf_sample_parse(s->attr, &s->record.body, &s->fields);
}

// Sets the event of a record of that stretch, which need not be a sample.
static inline void perf_identify(const perf_state *p, const stretch *in, sample_record *s) {
  s->event = events_of_record(&p->events, in->known_events, s->record.type == RECORD_SAMPLE,
                              &s->record.body);
  s->attr = events_layout(&p->events, in->known_events, s->event);
}

// Moves the walk past its next record, which has been read. Sets all but the fields.
static inline void perf_walk_over(const perf_state *p, const stretch *in, stretch_walk *w,
                                  sample_record *s) {
  perf_identify(p, in, s);
  uint64_t time = clock_advance(&w->clock, &s->record, s->attr, record_time(&s->record, s->attr));
  s->at = stretch_moment(in, (pair){time, position_of(w->index, w->offset)});
  w->offset += (uint32_t)(RECORD_HEADER_SIZE + s->record.body.left);
}

// The same, but it reads the record, which may be hollow.
static inline void perf_walk(perf_state *p, stretch_walk *w, sample_record *s) {
  const stretch *in = &p->survey.stretches.items[w->index];
  framer_outline(&p->framer, in->start + w->offset, &s->record);
  perf_walk_over(p, in, w, s);
}

// Reads a record by its time and position. Returns true, with its fields, if it is a sound sample.
static inline bool perf_reread(perf_state *p, pair when, sample_record *s) {
  const stretch *in = survey_stretch(&p->survey, when.value);
  framer_outline(&p->framer, survey_place(&p->survey, when.value), &s->record);
  perf_identify(p, in, s);
  s->at = stretch_moment(in, when);
  return s->record.type == RECORD_SAMPLE && s->attr &&
         perf_parse_outline(p, s->attr, &s->record, &s->fields);
}

// features.c. All return false for damaged bytes.
bool perf_read_feature(perf_state *p, uint64_t feature, extent section);
bool perf_read_build_id(perf_state *p, uint16_t misc, reader body);

// clock.c: a feature section, and what can be told without it once the records are read.
bool perf_read_clock_data(builder *b, reader r);
void perf_settle_time_of_day(perf_state *p);

// sched.c: whether the task pass has any work, and steps of that and the timeline pass.
// Interruptible.
bool perf_has_sched_events(perf_state *p);
bool perf_step_tasks(void *state);
bool perf_step_timeline(void *state);
void perf_forget_timeline(perf_state *p);

// simpleperf.c
bool simpleperf_read_feature(perf_state *p, uint64_t feature, reader section);
bool simpleperf_read_record(perf_state *p, const perf_record *record);

// processes.c: MMAP, MMAP2, KSYMBOL, COMM, FORK and EXIT, without their sample ids.
bool perf_apply_process_record(perf_state *p, const perf_record *record, int64_t ts);
uint32_t perf_binary(perf_state *p, bool in_kernel, span path, const char *build_id);
bool perf_assume_kernel(perf_state *p);  // Returns whether it has mapped it.

// records.c: a record of the kernel's, in time order. The first returns whether its place in that
// order matters. The second returns the thread, and says whether it has changed more than threads.
bool perf_apply_record(perf_state *p, perf_record *record, const perf_attr *attr);
uint32_t perf_apply_sample(perf_state *p, const sample_record *s, bool *changes);

// perf.c: a step of the survey, or false if that is over. Interruptible.
bool perf_step_survey(void *state);

// perf.c: on until so many stretches are whole, faster than its steps. Interruptible.
void perf_survey_to(perf_state *p, size_t stretches);

// perf.c: reads the JIT code that a sample would see, which may move the survey. Interruptible.
void perf_read_code(perf_state *p, const trace_moment *now);

// perf.c: runs work whose threads read the file by source_share(), and visit `shared`.
// Interruptible.
void perf_share_work(perf_state *p, work_fn *work, void *context);

// sample_rows.c: a step of the record pass, or false if that is over. Interruptible.
bool perf_step(void *state);

// sample_rows.c: moves the record pass a little, for a stack pass that has caught up and would else
// read each sample again. Returns whether that has added one. Interruptible.
bool perf_next_sample(perf_state *p, sample_record *out);

#endif
