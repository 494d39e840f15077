#include "import/perf/scan.h"

#include "import/perf/state.h"

enum { ROWS_AT_ONCE = 128 };

typedef struct {
  sample_cursor cursor;
  uint64_t next_id;
  // It ends at the first sample after that time, once it has gathered the stretches before this.
  uint64_t last_time;
  size_t stretches_needed;
  bool has_ended;
  size_t count, given;
  scanned_sample rows[ROWS_AT_ONCE];
} scan;

static bool ids_follow_time(const survey *s) {
  for (size_t i = 0; i < s->whole; i++) {
    const stretch *each = &s->stretches.items[i];
    if (!each->samples) continue;
    if (each->has_untimed || each->first.key < each->round.floor || each->last.key > INT64_MAX) {
      return false;
    }
  }
  return true;
}

static size_t stretches_until(const survey *s, uint64_t time) {
  size_t count = s->whole;
  for (; count; count--) {
    const stretch *last = &s->stretches.items[count - 1];
    if (last->samples && (last->first.key <= time || last->last.key > INT64_MAX)) break;
  }
  return count;
}

static void *open_scan(void *state, scan_request wanted) {
  perf_state *p = state;
  bool seeks = wanted.from > 0, stops = wanted.to >= 0 && wanted.to < INT64_MAX;
  if (seeks || stops || wanted.by_time) perf_survey_to(p, SIZE_MAX);
  if (wanted.by_time && !ids_follow_time(&p->survey)) return NULL;
  scan *s = mem_alloc(1, sizeof *s);
  s->cursor.perf = p;
  s->last_time = stops ? (uint64_t)wanted.to : UINT64_MAX;
  if (stops) s->stretches_needed = stretches_until(&p->survey, s->last_time);
  if (seeks) s->next_id = sample_cursor_seek(&s->cursor, wanted.from);
  return s;
}

// Having had to read on, it gives what it has, so that a LIMIT reads no further.
static void read_rows(scan *s) {
  s->count = s->given = 0;
  for (sample_record record; s->count < ROWS_AT_ONCE && !s->has_ended;) {
    scanned_sample *next = &s->rows[s->count];
    cursor_result result = sample_cursor_next(&s->cursor, &record, &next->row);
    s->has_ended = result == CURSOR_ENDED;
    if (result != CURSOR_HAS_SAMPLE) break;
    s->has_ended = record.at.time > s->last_time && record.at.time <= INT64_MAX &&
                   s->cursor.walk.index >= s->stretches_needed;
    sample_has_access(&record, &next->access);
    next->id = s->next_id++;
    s->count++;
  }
  dumps_confirm(&s->cursor.perf->framer.dumps);
}

static const scanned_sample *next_row(void *state) {
  scan *s = state;
  while (s->given == s->count && !s->has_ended) {
    checkpoint();
    read_rows(s);
  }
  return s->given < s->count ? &s->rows[s->given++] : NULL;
}

static void close_scan(void *state) {
  sample_cursor_free(&((scan *)state)->cursor);
  mem_free(state);
}

const sample_scanner PERF_SCANNER = {open_scan, next_row, close_scan};
