// Frames and callsites are numbered in the order of the samples, so the calling thread finds the
// frames. Other threads unwind stack dumps ahead of it, and make the callsites behind it.
#include "import/perf/stack_pass.h"

#include "builder/perf_rows.h"
#include "import/perf/auxtrace.h"
#include "import/perf/stack_queue.h"
#include "import/perf/state.h"
#include "import/perf/unwind_ahead.h"

enum {
  SAMPLES_PER_STEP = 64,
  ADDRESSES_PER_STEP = 8192,
  LARGE_FILE = 1 << 20,  // It is worth other threads.
  // A scan that has come so far goes on by as much again at a time, with other threads.
  LONG_SCAN = 1 << 14,
  SURVEY_LEAD = 6,
};

typedef struct stack_pass {
  perf_state *perf;
  stack_reader reader;
  stack_queue *queue;
  unwound_stacks *unwound;
  view views[REALM_COUNT];
  census census;
  size_t taken;  // The first entries of `unstacked`, which are queued.

  // Of one run:
  size_t goal;  // Samples to stack.
  bool is_small, has_threads;
} stack_pass;

static stack_pass *stack_pass_of(perf_state *p) {
  stack_pass *pass = mem_on_demand(p->stack_pass);
  if (!pass->perf) {
    pass->queue = stack_queue_create(p->builder);
    pass->unwound = unwound_stacks_create(p);
    pass->perf = pass->reader.perf = p;
  }
  return pass;
}

static bool has_unstacked(const stack_pass *pass) {
  return pass->taken < pass->perf->unstacked.count;
}

// ---- One sample ----

static void add_branches(stack_pass *pass, size_t index, reader r) {
  builder *b = pass->perf->builder;
  frame_finder *finder = stack_queue_finder(pass->queue);
  const view *views = pass->views;
  for (uint16_t position = 0; r.left; position++) {
    branch taken = read_branch(&r);
    perf_branch_row row = {(uint32_t)index, .position = position, .cycles = taken.cycles,
                           .mispredicted = taken.mispredicted};
    row.from_frame =
        finder_frame(finder, &views[views_guess_realm(b, views, taken.from)], taken.from);
    row.to_frame = finder_frame(finder, &views[views_guess_realm(b, views, taken.to)], taken.to);
    samples_add_branch(b, &row);
  }
}

static void offer_to_open_map(stack_pass *pass, const decoded_stack *stack, uint32_t upid,
                              const trace_moment *now) {
  builder *b = pass->perf->builder;
  for (size_t i = 0; i < stack->outline.segment_count; i++) {
    const segment *s = &stack->segments[i];
    size_t end = i + 1 < stack->outline.segment_count ? s[1].first : stack->outline.address_count;
    for (size_t at = s->first; s->realm == REALM_USER && at < end; at++) {
      side_files_note_address(b, upid, now, stack->addresses[at]);
    }
  }
  views_at(b, upid, now, pass->views);
}

// `s` is the sample if `has_read`, and else room for it. Returns false if it has moved the survey
// instead.
static bool decode(stack_pass *pass, pair when, uint32_t utid, sample_record *s, bool has_read) {
  static const u64_vec NOTHING;
  perf_state *p = pass->perf;
  if (!has_read && !perf_reread(p, when, s)) framer_fail_rewritten();
  if (perf_needs_unwind_rules(s->attr) && binaries_may_change(p->builder) && perf_step_survey(p)) {
    return false;
  }
  perf_fill_sample(p, s);
  bool may_repeat = !p->builder->side_files.has_open_map;
  if (stack_read(&pass->reader, s, pass->views,
                 may_repeat ? stack_queue_last(pass->queue, utid) : &NOTHING)) {
    return true;
  }
  perf_step_survey(p);
  return false;
}

// Queues the next sample, unless it first has to read on. Returns about how much work that was.
static size_t queue_sample(stack_pass *pass, sample_record *s, bool has_read) {
  perf_state *p = pass->perf;
  builder *b = p->builder;
  size_t index = stack_queue_next(pass->queue);
  pair when = p->unstacked.items[pass->taken];
  trace_moment now = survey_moment(&p->survey, when);
  if (side_files_are_due(&b->side_files, &now)) {
    perf_read_code(p, &now);
    has_read = false;
  }
  uint32_t utid = sample_at(b, index)->utid, upid = perf_process_of(p, utid);
  views_at(b, upid, &now, pass->views);
  decoded_stack stack;
  reader branches = {0};
  if (!unwound_stacks_get(pass->unwound, index, &stack)) {
    if (!decode(pass, when, utid, s, has_read)) return ADDRESSES_PER_STEP;
    stack = decoded_stack_of(&pass->reader.decoder);
    branches = s->fields.branches;
  }
  if (b->side_files.has_open_map) offer_to_open_map(pass, &stack, upid, &now);
  add_branches(pass, index, branches);
  stack_queue_push(pass->queue, utid, pass->views, &stack);
  sample *row = sample_at(b, index);
  if (row->unwind_error) stack.outline.error = row->unwind_error;
  row->unwind_error = stack.outline.error;
  census_count(&pass->census, b, &stack.outline, pass->views[REALM_USER].memory,
               record_offset(survey_place(&p->survey, when.value)));
  if (++pass->taken == p->unstacked.count) pass->taken = p->unstacked.count = 0;
  return outline_depth(&stack.outline);
}

// Queues as many samples as take about a millisecond at worst. With `pull`, it moves the record
// pass to get them, so that each is read once. Returns false if there was none.
static bool queue_samples(stack_pass *pass, bool pull) {
  size_t count = 0;
  for (size_t work = 0; count < SAMPLES_PER_STEP && work < ADDRESSES_PER_STEP; count++) {
    sample_record record;
    bool is_new = !has_unstacked(pass);
    if (is_new && !(pull && perf_next_sample(pass->perf, &record))) break;
    work += queue_sample(pass, &record, is_new);
  }
  return count;
}

// ---- A run ----

static void unwind_next_samples(stack_pass *pass) {
  perf_state *p = pass->perf;
  size_t next = stack_queue_next(pass->queue), wanted = unwound_stacks_wanted(pass->unwound, next);
  if (!wanted) return;
  while (p->unstacked.count - pass->taken < wanted && perf_step(p)) checkpoint();
  unwound_stacks_fill(pass->unwound, next, p->unstacked.items + pass->taken,
                      min_u64(p->unstacked.count - pass->taken, wanted));
}

static void drive(thread_pool *pool, void *context) {
  stack_pass *pass = context;
  stack_queue *queue = pass->queue;
  while (stack_queue_next(queue) < pass->goal) {
    if (pass->has_threads) unwind_next_samples(pass);
    if (!queue_samples(pass, true) && !perf_step(pass->perf) && !has_unstacked(pass)) break;
    if (!pass->has_threads) {
      if (stack_queue_is_ready(queue)) stack_queue_flush(queue);
    } else {
      stack_queue_start(queue, pool, pass->is_small);
    }
    if (stack_queue_is_full(queue)) pool_wait(pool, stack_queue_task(queue));
    checkpoint();
  }
  pool_wait(pool, stack_queue_task(queue));
}

// Stacks at least the samples before `goal`. The cache of frames lasts only as far as the future is
// known, so the survey goes ahead in long strides.
static void run(stack_pass *pass, size_t goal) {
  perf_state *p = pass->perf;
  size_t reached = p->rows.walk.index + 1;
  if (goal == SIZE_MAX || p->survey.whole < 2 * reached) {
    perf_survey_to(p, goal == SIZE_MAX ? SIZE_MAX : reached * SURVEY_LEAD);
  }
  stack_queue_flush(pass->queue);
  pass->is_small = source_reach(p->builder->input, LARGE_FILE) < LARGE_FILE && !p->parts;
  pass->has_threads = worker_is_wanted(!pass->is_small);
  pass->goal = goal;
  pool_run(drive, pass);
  stack_queue_flush(pass->queue);
}

// An interrupted call may have stacked samples too.
static void confirm_after(perf_state *p, work_fn *work) {
  failure why;
  bool done = attempt(NULL, work, stack_pass_of(p), &why);
  if (done || why.code == FAIL_INTERRUPTED) dumps_confirm(&p->framer.dumps);
  if (!done) fail_again(&why);
}

static void run_to_end(void *context) { run(context, SIZE_MAX); }

void perf_hurry_stacks(void *state) { confirm_after(state, run_to_end); }

static void stack_some(void *context) {
  stack_pass *pass = context;
  size_t stacked = samples_stacked(pass->perf->builder);
  if (stacked >= LONG_SCAN) {
    run(pass, 2 * stacked);
  } else {
    queue_samples(pass, false);
    stack_queue_flush(pass->queue);
  }
}

bool perf_step_stacks(void *state) {
  perf_state *p = state;
  builder *b = p->builder;
  stack_pass *pass = stack_pass_of(p);
  if (samples_stacked(b) == samples_count(b) && perf_step(p)) return true;
  if (samples_stacked(b) < samples_count(b)) {
    confirm_after(p, stack_some);
    return true;
  }
  frame_finder *finder = stack_queue_finder(pass->queue);
  if (auxtrace_finish_stacks(&p->hardware, finder)) return true;
  side_files_finish(b);
  census_report(&pass->census, b, finder_gaps(finder));
  // If the file grows, a fold can go on from here.
  if (!finder_gaps(finder)) {
    p->census.counts = pass->census;
    p->census.stretches = p->survey.whole;
  }
  return false;
}

void perf_close_stacks(void *state) {
  perf_state *p = state;
  stack_pass *pass = p->stack_pass;
  stack_queue_free(pass->queue);
  unwound_stacks_free(pass->unwound);
  stack_reader_free(&pass->reader);
  stacks_close(&p->builder->stacks);
  id_table_free(&p->builder->jit.frames_by_place);
  mem_free(pass);
  p->stack_pass = NULL;
}
