#include "import/perf/fold.h"

#include "base/pool.h"
#include "import/perf/fold_lane.h"

enum { BYTES_PER_THREAD = 1 << 20 };  // Less is not worth a thread.

// Threads take turns at looking up source lines. So a preview first goes through some stretches for
// their addresses, whose DWARF all threads then read together.
enum { LEAST_PREVIEW_STRIDE = 6, PREVIEW_SAMPLES = 1 << 14 };

typedef struct {
  region *memory;
  stack_stream *stream;
  fold_lane *lane;
  size_t next, end;  // The stretches that it has claimed.
} share;

typedef struct fold_progress {
  perf_state *perf;
  fold_job *job;
  size_t stride;  // During a preview, it takes one stretch in so many. Else 0.
  // Of a run from the job's `done` to `end`:
  size_t end;
  atomic_size_t unclaimed;
  size_t census_from;  // Where the file's census ended when the run began.
  VEC(share) shares;
} fold_progress;

// Ranges are long, so that a thread's caches serve it, but shrink so that all end together.
static bool claim(fold_progress *f, share *own) {
  size_t first = f->unclaimed, count;
  do {
    if (first == f->end) return false;
    count = 1 + (f->end - first - 1) / (2 * f->shares.count);
  } while (!atomic_compare_exchange_weak(&f->unclaimed, &first, first + count));
  own->next = first;
  own->end = first + count;
  return true;
}

static bool is_wanted(const fold_progress *f, const stretch *s) {
  if (f->stride && (size_t)(s - f->perf->survey.stretches.items) % f->stride) return false;
  return s->has_untimed ||
         ((int64_t)s->last.key >= f->job->from && (int64_t)s->first.key <= f->job->to);
}

typedef struct {
  fold_progress *all;
  share *own;
} sharing;

static void fold_ranges(void *context) {
  fold_progress *f = ((sharing *)context)->all;
  share *own = ((sharing *)context)->own;
  const stretch *stretches = f->perf->survey.stretches.items;
  while (own->next < own->end || claim(f, own)) {
    const stretch *next = &stretches[own->next];
    if (next->samples && is_wanted(f, next)) {
      if (!own->lane) {
        own->stream = f->job->open && !f->stride ? f->job->open(f->job) : NULL;
        own->lane = lane_create(f->perf, own->stream, f->job->detail);
      }
      lane_fold(own->lane, own->next, own->next >= f->census_from);
    }
    own->next++;
    checkpoint();
  }
}

static void fold_share(void *context, size_t piece, unsigned lane) {
  (void)lane;
  fold_progress *f = context;
  sharing s = {f, &f->shares.items[piece]};
  run_in(s.own->memory, fold_ranges, &s);
}

static void fold_shares(void *context) {
  fold_progress *f = context;
  pool_each(f->shares.count, fold_share, f);
}

// In the job's region.
static void begin_run(void *context) {
  fold_progress *f = context;
  const survey *s = &f->perf->survey;
  f->unclaimed = f->job->done;
  f->end = s->whole;
  f->census_from = f->perf->census.stretches;
  uint64_t bytes = 0;
  for (size_t i = f->job->done; i < f->end; i++) {
    if (is_wanted(f, &s->stretches.items[i])) bytes += s->stretches.items[i].size;
  }
  // A number of threads that was asked for holds for any size.
  uint64_t most = worker_is_wanted(false) ? f->end - f->job->done : 1 + bytes / BYTES_PER_THREAD;
  while (f->shares.count < min_u64(worker_threads(), most)) {
    region *memory = region_create_child();
    vec_push(&f->shares, (share){.memory = memory});
  }
}

static bool has_census(const fold_progress *f) {
  const perf_state *p = f->perf;
  bool is_whole = f->census_from == p->census.stretches && f->census_from >= f->job->done;
  for (size_t i = f->census_from; is_whole && i < f->end; i++) {
    const stretch *s = &p->survey.stretches.items[i];
    is_whole = !s->samples || is_wanted(f, s);
  }
  for (const share *s = f->shares.items; s < vec_end(&f->shares); s++) {
    is_whole &= !s->lane || lane_has_census(s->lane);
  }
  return is_whole;
}

// In the profile's region.
static void keep_census(void *context) {
  const fold_progress *f = context;
  for (const share *s = f->shares.items; s < vec_end(&f->shares); s++) {
    if (s->lane) lane_give_census(s->lane, &f->perf->census);
  }
  f->perf->census.stretches = f->end;
}

static void end_run(fold_progress *f) {
  if (has_census(f)) shared_region_visit(&f->perf->shared, keep_census, f);
  for (const share *s = f->shares.items; s < vec_end(&f->shares); s++) {
    if (s->lane) lane_free(s->lane);
    if (!s->stream || !f->job->take(f->job, s->stream)) region_destroy(s->memory);
  }
  f->shares.count = 0;
  f->job->done = f->end;
}

static void create_progress(void *context) {
  ((fold_job *)context)->progress = mem_alloc(1, sizeof(fold_progress));
}

static void read_all_code(void *context) { side_files_finish(context); }

static void read_foreseen_lines(void *context) { binaries_read_foreseen_lines(context); }

static void run_to_end(fold_progress *f) {
  while (f->job->done < f->perf->survey.whole) {
    if (!f->shares.count) run_in(f->job->memory, begin_run, f);
    perf_share_work(f->perf, fold_shares, f);
    end_run(f);
  }
}

static size_t preview_stride(const fold_progress *f) {
  const survey *s = &f->perf->survey;
  if (f->job->detail != DETAIL_LINES || f->perf->has_previewed || worker_threads() == 1) return 0;
  uint64_t sampled = 0;
  for (size_t i = 0; i < s->whole; i++) {
    if (is_wanted(f, &s->stretches.items[i])) sampled += s->stretches.items[i].samples;
  }
  return max_u64(LEAST_PREVIEW_STRIDE, sampled / PREVIEW_SAMPLES);
}

void perf_fold(void *state, fold_job *asked) {
  perf_state *p = state;
  bool is_new = !asked->progress;
  if (is_new) run_in(asked->memory, create_progress, asked);
  fold_progress *f = asked->progress;
  f->perf = p;
  f->job = asked;
  if (is_new && !asked->done) f->stride = preview_stride(f);
  if (asked->detail != DETAIL_NONE || p->events.may_lack_address) {
    run_in(p->shared.memory, read_all_code, p->builder);
  }
  if (f->stride) {
    run_to_end(f);
    asked->done = f->stride = 0;
    p->has_previewed = true;
    run_in(p->shared.memory, read_foreseen_lines, p->builder);
  }
  run_to_end(f);
}

void perf_take_census(void *state) {
  perf_state *p = state;
  folded_census *all = &p->census;
  if (all->stretches < p->survey.whole) {
    if (!all->job.memory) {
      all->job = (fold_job){DETAIL_FUNCTIONS, INT64_MIN, INT64_MAX, .done = all->stretches,
                            .memory = region_create_child()};
    }
    perf_fold(p, &all->job);
  }
  region_destroy(all->job.memory);
  all->job = (fold_job){0};
  side_files_finish(p->builder);
  census_report(&all->counts, p->builder, all->gaps.count);
}
