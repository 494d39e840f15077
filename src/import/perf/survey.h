// The first pass: it frames every record, and applies all but the samples in time order, so making
// threads, address spaces and most stats. What it keeps does not follow the number of samples, and
// lets any later pass read any stretch by itself.
#ifndef IMPORT_PERF_SURVEY_H
#define IMPORT_PERF_SURVEY_H

#include "import/perf/counters.h"
#include "import/perf/due_queue.h"

static inline uint64_t task_key(const perf_origin *origin) {
  return (uint64_t)(uint32_t)origin->pid << 32 | (uint32_t)origin->tid;
}

// All that decides what a sample may change.
typedef struct {
  uint64_t task, kind;
} sample_sort;

static inline sample_sort sort_of(const sample_record *s) {
  return (sample_sort){task_key(&s->fields.origin),
                       (uint64_t)s->event << 1 | (sample_mode(s) == MODE_KERNEL)};
}

static inline bool is_same_sort(sample_sort a, sample_sort b) {
  return a.task == b.task && a.kind == b.kind;
}

typedef struct {
  sample_sort sort;
  pair when;
} first_sample;

// Samples that follow each other, and that are sound, have times, and read no counters. A pair is a
// time and an offset in the run.
typedef struct {
  record_place start;
  uint32_t size, samples;
  pair first, last;  // In time.
  uint64_t final_time;
  const first_sample *firsts;  // Of each sort.
  size_t sort_count;
} sample_run;

// The last moments of certain things.
typedef struct {
  trace_moment changed;   // A record or a sample has changed what the builder knows.
  trace_moment replaced;  // A pid or a tid has got a new holder.
  trace_moment sampled;   // Of the samples in stretches that have begun.
  trace_moment listed;    // Of those that have a row.
} milestones;

// A zeroed one is at the start of the data.
typedef struct {
  VEC(stretch) stretches;
  size_t whole;  // So many of them will get no more records.
  perf_round round;
  record_clock clock;
  perf_round applied;  // All that was due before this round has been applied.
  bool is_applying, is_draining, has_unwinding_results;

  due_queue due;
  // The first sample of each sort in this round.
  pair_vec firsts;
  map first_by_sort;
  sample_sort last_sort;
  uint32_t last_first_plus_one;
  size_t suspected;  // The stretches before this have had, or will have, every sample applied.
  trace_moment now;
  milestones reached;
  milestones early;  // What had been reached when the file last ended.

  // Which thread each pid and tid has meant.
  map thread_logs_by_task;
  VEC(change_log) thread_logs;

  map counter_slots;
  counter_totals totals;
  VEC(trace_moment) last_read;  // By slot.
  pair_vec starting_totals;  // Of each stretch in turn: the slots that it reads, and their totals.
  bool counters_go_back;     // Some counter was not read in the order of the file.

  map deferred_by_cookie;
  u64_vec deferred_stacks;  // The places of CALLCHAIN_DEFERRED records.
} survey;

// Takes in a record of the kernel's that was just framed.
void survey_take_in(perf_state *p, sample_record *framed);

// The same for a run. Returns false if its samples must be taken one by one.
bool survey_take_run(perf_state *p, const sample_run *run);

void survey_end_round(survey *s);
void survey_end_file(survey *s);

// Applies the next record that is due, or returns false. Add records only then.
bool survey_apply(perf_state *p);

// The file has grown. From here on, the survey fails with FAIL_INPUT if a record should have come
// before something that cannot be taken back.
void survey_resume(survey *s);
_Noreturn void survey_fail_to_resume(void);

// Where the last sample's thread was found. A zeroed one will do.
typedef struct {
  uint64_t task;
  uint32_t log_plus_one, step;
  bool is_wait;
} thread_hint;

// The thread of a sample that is due, or NO_ID.
uint32_t survey_thread(const survey *s, const sample_record *of, thread_hint *hint);

static inline const stretch *survey_stretch(const survey *s, uint64_t position) {
  return &s->stretches.items[position >> 32];
}

static inline trace_moment survey_moment(const survey *s, pair time_and_position) {
  return stretch_moment(survey_stretch(s, time_and_position.value), time_and_position);
}

// Goes through a stretch in the order of the file.
typedef struct {
  size_t index;
  uint32_t offset;
  record_clock clock;
} stretch_walk;

static inline stretch_walk stretch_walk_of(const survey *s, size_t index) {
  return (stretch_walk){index, 0, s->stretches.items[index].clock};
}

static inline record_place survey_place(const survey *s, uint64_t position) {
  return survey_stretch(s, position)->start + (uint32_t)position;
}

#endif
