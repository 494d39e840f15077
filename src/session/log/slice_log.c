#include "session/log/slice_log.h"

#include "base/process_lock.h"
#include "builder/timeline/timeline.h"
#include "io/file.h"
#include "session/log/entries.h"

// It never changes once it is registered.
typedef struct reading {
  region *memory;
  const char *path;
  file_stamp stamp;
  log_entries entries;
  // Guarded by the registry's lock.
  struct reading *next;
  size_t holds;
} reading;

typedef enum { LINE_OUTSIDE, LINE_WITHOUT_THREAD, LINE_TAKEN } line_fate;

typedef struct {
  int64_t ts;
  uint32_t entry, utid, track;
} placed_line;

struct slice_log {
  reading *reading;
  uint8_t *fates;  // By entry. NULL if it does not count.
  // How far slice_log_add() has got.
  enum { UNPLACED, PLACED, ADDED } stage;
  VEC(placed_line) placed;  // By start.
  pair_vec by_end;
  size_t added, ended;
  map free_tracks;   // By utid, the last whose slice has ended.
  id_vec next_free;  // By track.
};

// ---- Sharing ----

// The list is whole after each store, so a fork() at any moment leaves it usable.
static process_lock registry_lock;
static reading *registry;

static void let_go(void *block) {
  reading *r = ((slice_log *)block)->reading;
  if (!r) return;
  process_lock_take(&registry_lock);
  bool last = --r->holds == 0;
  reading **link = &registry;
  while (last && *link != r) link = &(*link)->next;
  if (last) *link = r->next;
  process_lock_release(&registry_lock);
  if (last) region_destroy(r->memory);
}

static bool is_current(const reading *r) {
  struct stat status;
  if (stat(r->path, &status) != 0) return false;
  file_stamp now = file_stamp_from(&status);
  return file_stamp_equal(&now, &r->stamp);
}

// The newest of that path. If it has changed, registers `fresh`, if given.
static reading *hold(const char *path, reading *fresh) {
  process_lock_take(&registry_lock);
  reading *r = registry;
  while (r && strcmp(r->path, path) != 0) r = r->next;
  if (r && !is_current(r)) r = NULL;
  if (!r && fresh) {
    fresh->next = registry;
    r = registry = fresh;
  }
  if (r) r->holds++;
  process_lock_release(&registry_lock);
  return r;
}

// `context` points to a reading whose path is borrowed, and is replaced by a whole one.
static void read_log(void *context) {
  reading **wanted = context, *r = mem_alloc(1, sizeof *r);
  r->memory = current_region();
  r->path = mem_printf("%s", (*wanted)->path);
  const char *why;
  file *f = file_open(r->path, &why);
  if (!f) fail(FAIL_INPUT, "cannot open: %s", why);
  r->stamp = f->stamp;
  source *input = source_open(f);
  log_entries_read(&r->entries, input);
  source_close(input);
  *wanted = r;
}

static reading *read_and_hold(const char *path) {
  region *memory = region_create();
  if (!memory) fail_memory();
  reading *fresh = &(reading){.path = path};
  failure why;
  reading *held = attempt(memory, read_log, (void *)&fresh, &why) ? hold(path, fresh) : NULL;
  if (held != fresh) region_destroy(memory);
  if (why.code == FAIL_INPUT) fail(FAIL_USAGE, "the log %.300s: %.600s", path, why.message);
  if (why.code) fail_again(&why);
  return held;
}

slice_log *slice_log_open(const char *path) {
  if (!path) return NULL;
  slice_log *log = mem_alloc_owner(sizeof *log, let_go);
  log->reading = hold(path, NULL);
  if (!log->reading) log->reading = read_and_hold(path);
  log->fates = mem_alloc(log->reading->entries.all.count, sizeof *log->fates);
  return log;
}

bool slice_log_is_current(const slice_log *log) { return !log || is_current(log->reading); }

bool slice_logs_equal(const slice_log *a, const slice_log *b) {
  return (a ? a->reading : NULL) == (b ? b->reading : NULL);
}

// ---- Lines in a trace ----

// Of the threads that had the tid, which come in order, the last to start by then. Or NO_ID.
static uint32_t thread_at_time(const profile *p, const pair_vec *by_tid, int64_t tid, int64_t ts) {
  uint32_t found = NO_ID;
  size_t end = pairs_upper_bound(by_tid->items, by_tid->count, (uint64_t)tid);
  for (; end && by_tid->items[end - 1].key == (uint64_t)tid; end--) {
    found = (uint32_t)by_tid->items[end - 1].value;
    if (p->tasks.threads.items[found].start_ts <= ts) break;
  }
  return found;
}

static int64_t sum(int64_t a, int64_t b) {
  int64_t total;
  return !__builtin_add_overflow(a, b, &total) ? total : b < 0 ? INT64_MIN + 1 : INT64_MAX;
}

typedef struct {
  slice_log *log;
  const profile *profile;
  pair_vec by_tid;
  bool keeps;
} placer;

// Of the lines that start from `least` to `most`, on a clock that is `offset` ahead of the trace's.
static void place_between(placer *pl, int64_t least, int64_t most, int64_t offset) {
  slice_log *log = pl->log;
  const profile *p = pl->profile;
  const log_entries *all = &log->reading->entries;
  int64_t first = sum(sum(p->start_ts, offset), -all->longest), last = sum(p->end_ts, offset);
  if (first < least) first = least;
  if (last > most) last = most;
  const pair *order = all->by_start.items;
  for (size_t i = pairs_upper_bound(order, all->by_start.count, signed_key(first - 1));
       i < all->by_start.count && order[i].key <= signed_key(last); i++) {
    checkpoint_at(i + 1);
    const log_entry *e = &all->all.items[order[i].value];
    placed_line line = {sum(e->start, sum(~offset, 1)), (uint32_t)order[i].value, NO_ID, NO_ID};
    if (sum(line.ts, e->dur) < p->start_ts) continue;
    if (e->tid != NO_VALUE) line.utid = thread_at_time(p, &pl->by_tid, e->tid, line.ts);
    line_fate fate = e->tid != NO_VALUE && line.utid == NO_ID ? LINE_WITHOUT_THREAD : LINE_TAKEN;
    if (log->fates && fate > log->fates[line.entry]) log->fates[line.entry] = fate;
    if (pl->keeps && fate == LINE_TAKEN) vec_push(&log->placed, line);
  }
}

// Some tracers use Unix time itself, and do not say so.
static void place(slice_log *log, const profile *p, bool keeps) {
  if (p->start_ts == NO_VALUE) return;
  placer pl = {log, p, .keeps = keeps};
  for (size_t i = 0; i < p->tasks.threads.count; i++) {
    vec_push(&pl.by_tid, (pair){(uint64_t)p->tasks.threads.items[i].tid, i});
  }
  sort_pairs(&pl.by_tid, NULL);
  place_between(&pl, 0, FIRST_UNIX_NS - 1, 0);
  place_between(&pl, FIRST_UNIX_NS, INT64_MAX, p->wall_offset == NO_VALUE ? 0 : p->wall_offset);
  vec_free(&pl.by_tid);
}

void slice_log_leave_counting(slice_log *log) {
  mem_free(log->fates);
  log->fates = NULL;
}

void slice_log_mark(slice_log *log, const profile *p) { place(log, p, false); }

void slice_log_count(const slice_log *log, stats *counts) {
  const log_entries *all = &log->reading->entries;
  uint64_t lines[LINE_TAKEN + 1] = {0};
  for (size_t i = 0; i < all->all.count; i++) lines[log->fates[i]]++;
  stats_add(counts, STAT_log_bad_line, all->bad_lines, NO_OFFSET);
  stats_add(counts, STAT_log_line_misplaced, all->misplaced_lines, NO_OFFSET);
  stats_add(counts, STAT_log_line_outside, lines[LINE_OUTSIDE], NO_OFFSET);
  stats_add(counts, STAT_log_line_without_thread, lines[LINE_WITHOUT_THREAD], NO_OFFSET);
  stats_add(counts, STAT_log_unused, lines[LINE_OUTSIDE] == all->all.count, NO_OFFSET);
}

// ---- Slices ----

// Requests do not nest, so one that overlaps another of its thread gets a track of its own.
static uint32_t free_track(slice_log *log, builder *b, const placed_line *next) {
  for (; log->ended < log->by_end.count; log->ended++) {
    pair end = log->by_end.items[log->ended];
    if (end.key > signed_key(next->ts) || end.value >= log->added) break;
    const placed_line *over = &log->placed.items[end.value];
    uint32_t *top = map_slot(&log->free_tracks, over->utid, 0);
    vec_fill_to(&log->next_free, (size_t)over->track + 1, 0xff);
    log->next_free.items[over->track] = *top;
    *top = over->track;
  }
  uint32_t *top = map_slot(&log->free_tracks, next->utid, 0), track = *top;
  if (track != NO_ID) return *top = log->next_free.items[track], track;
  track_row added = TRACK_EMPTY;
  added.name = intern_string(b->strings, "log");
  added.utid = next->utid;
  added.is_threads_own = next->utid != NO_ID;
  added.is_summary = true;  // Where slices are the costs, these add nothing.
  return timeline_new_track(b, &added);
}

static void drop_known_lines(slice_log *log, builder *b) {
  size_t kept = 0;
  for (size_t i = 0; i < log->placed.count; i++) {
    checkpoint_at(i);
    placed_line line = log->placed.items[i];
    const log_entry *e = &log->reading->entries.all.items[line.entry];
    if (*timeline_logged(b, line.ts, e->dur, intern_string(b->strings, e->name)) == NO_ID)
      log->placed.items[kept++] = line;
  }
  log->placed.count = kept;
}

void slice_log_add(slice_log *log, builder *b) {
  const log_entry *entries = log->reading->entries.all.items;
  if (log->stage == UNPLACED) {
    log->placed.count = log->by_end.count = 0;
    place(log, b->profile, true);
    if (b->logged_slices.count) drop_known_lines(log, b);
    for (size_t i = 0; i < log->placed.count; i++) {
      const placed_line *line = &log->placed.items[i];
      vec_push(&log->by_end, (pair){signed_key(sum(line->ts, entries[line->entry].dur)), i});
    }
    sort_pairs(&log->by_end, NULL);
    log->stage = PLACED;
  }
  if (log->stage == ADDED) return;
  for (; log->added < log->placed.count; log->added++) {
    checkpoint();
    placed_line *line = &log->placed.items[log->added];
    const log_entry *e = &entries[line->entry];
    line->track = free_track(log, b, line);
    timeline_slice(b, &(slice_event){line->ts, e->dur, intern_string(b->strings, LOG_CATEGORY),
                                     intern_string(b->strings, e->name),
                                     intern_string(b->strings, e->args), .track = line->track});
  }
  if (log->fates) slice_log_count(log, b->stats);
  vec_free(&log->placed);
  vec_free(&log->by_end);
  vec_free(&log->next_free);
  map_free(&log->free_tracks);
  log->stage = ADDED;
}
