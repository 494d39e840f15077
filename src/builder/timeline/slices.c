// Makes slices of their events in two sweeps through time. The first gives each beginning its end,
// and the second nests the slices, whose lengths it then knows.
#include "builder/timeline/arguments.h"
#include "builder/timeline/queue.h"

enum { SEARCHED_DEPTH = 512 };  // How many open slices an end with a name may pass over.

// The `dur` of a slice's event is its length, once that is known.
typedef struct {
  slice_event given;
  uint32_t link;  // While it is open, the open event outside it. Then the place of its end, or 0.
} queued_slice;

// A slice that later ones may lie in.
typedef struct {
  int64_t end;
  uint32_t end_place, row;
} enclosure;

typedef struct {
  uint32_t latest_complete_plus_one, innermost_plus_one;
  // Positive if a complete slice mostly comes after those inside it, because the recorder writes it
  // when it ends. That decides between two with the same times.
  int32_t inner_first;
  VEC(enclosure) enclosures;
} track_state;

typedef struct slice_queue {
  VEC(queued_slice) events;
  VEC(track_state) tracks;
  time_order by_time;  // An event's place is its position here.
  bool matched;
  size_t untied;  // The events before this place are in their final order.
  pair_vec places, longest;
  text scratch;
} slice_queue;

static int64_t end_of(const slice_event *e) {
  int64_t end;
  return e->dur == UNFINISHED || __builtin_add_overflow(e->ts, e->dur, &end) ? INT64_MAX : end;
}

static bool surrounds(const slice_event *outer, const slice_event *inner) {
  return outer->ts <= inner->ts && end_of(inner) <= end_of(outer) && outer->dur != inner->dur;
}

static void count(builder *b, stat_id stat, const slice_event *e) {
  stats_count(b->stats, stat, e->offset ? e->offset : NO_OFFSET);
}

void timeline_slice(builder *b, const slice_event *event) {
  if (event->ts == NO_VALUE || (event->phase == SLICE_COMPLETE && event->dur < UNFINISHED)) {
    count(b, STAT_timeline_invalid_time, event);
    return;
  }
  timeline_queue *all = queue_of(b);
  slice_queue *q = mem_on_demand(all->slices);
  vec_fill_to(&q->tracks, (size_t)event->track + 1, 0);
  vec_push(&q->events, (queued_slice){*event, 0});
  time_order_add(&q->by_time, event->ts);
  if (event->phase != SLICE_COMPLETE) {
    vec_last(&q->events).given.dur = 0;
    return;
  }
  track_state *track = &q->tracks.items[event->track];
  if (track->latest_complete_plus_one) {
    const slice_event *before = &q->events.items[track->latest_complete_plus_one - 1].given;
    track->inner_first += surrounds(event, before) - surrounds(before, event);
  }
  track->latest_complete_plus_one = (uint32_t)q->events.count;
}

// ---- Matching ----

// The link that leads to the open slice that `end` is for, or NULL. Links are indexes plus one.
static uint32_t *find_beginning(slice_queue *q, const slice_event *end) {
  uint32_t *innermost = &q->tracks.items[end->track].innermost_plus_one, *link = innermost;
  for (int passed = 0; *link && passed < SEARCHED_DEPTH; passed++) {
    queued_slice *open = &q->events.items[*link - 1];
    if (end->name ? !open->given.name || end->name == open->given.name
                  : !end->category || end->category == open->given.category) {
      return link;
    }
    link = &open->link;
  }
  return !end->name && *innermost ? innermost : NULL;
}

// Takes the slice that `link` leads to off its track's open ones.
static slice_event *end_slice(slice_queue *q, uint32_t *link, int64_t ts) {
  queued_slice *begun = &q->events.items[*link - 1];
  *link = begun->link;
  begun->link = (uint32_t)q->by_time.next - 1;
  begun->given.dur = time_between(begun->given.ts, ts);
  return &begun->given;
}

static void match(builder *b, slice_queue *q, uint32_t index) {
  queued_slice *event = &q->events.items[index];
  slice_event *given = &event->given;
  uint32_t *innermost = &q->tracks.items[given->track].innermost_plus_one;
  if (given->phase == SLICE_BEGIN_UNLESS_OPEN) {
    if (*innermost) count(b, STAT_slice_begun_again, given);
    if (!*innermost) given->phase = SLICE_BEGIN;
  }
  if (given->phase == SLICE_BEGIN) {
    given->dur = UNFINISHED;
    event->link = *innermost;
    *innermost = index + 1;
  }
  if (given->phase != SLICE_END) return;
  uint32_t *link = find_beginning(q, given);
  if (!link) {
    count(b, STAT_slice_unmatched_end, given);
    return;
  }
  if (!given->name) {
    for (uint32_t wanted = *link; *innermost != wanted;) {
      count(b, STAT_slice_ended_by_outer, end_slice(q, innermost, given->ts));
    }
    link = innermost;
  }
  slice_event *ended = end_slice(q, link, given->ts);
  ended->args = arguments_merge(b->strings, &q->scratch, ended->args, given->args);
  if (!ended->callsite_plus_one) ended->callsite_plus_one = given->callsite_plus_one;
}

// ---- Nesting ----

static void sort_by_track(const slice_queue *q, pair_vec *events) {
  for (size_t i = 0; i < events->count; i++) {
    events->items[i].key = q->events.items[(uint32_t)events->items[i].value].given.track;
  }
  sort_pairs(events, NULL);
}

// Of a track's slices that begin at one time, the longer lies outside, so they exchange places.
// Instants and ends keep theirs, since the order alone tells which side of an edge they are on.
static void untie(slice_queue *q) {
  pair *order = q->by_time.order.items;
  size_t first = q->untied, end = first + 1;
  while (end < q->by_time.order.count && order[end].key == order[first].key) end++;
  q->untied = end;
  if (end - first == 1) return;
  q->places.count = q->longest.count = 0;
  for (size_t i = 0; i < 2 * (end - first); i++) {
    bool backwards = i >= end - first;
    size_t place = backwards ? 2 * end - first - 1 - i : first + i;
    const slice_event *e = &q->events.items[order[place].value].given;
    bool inner_first = e->phase == SLICE_COMPLETE && q->tracks.items[e->track].inner_first > 0;
    if (e->dur == 0 && !inner_first) continue;
    if (!backwards) vec_push(&q->places, (pair){0, (uint64_t)place << 32 | order[place].value});
    if (backwards == inner_first) {
      vec_push(&q->longest, (pair){~(uint64_t)e->dur, order[place].value});
    }
  }
  sort_pairs(&q->longest, NULL);
  sort_by_track(q, &q->longest);
  sort_by_track(q, &q->places);
  for (size_t i = 0; i < q->places.count; i++) {
    order[q->places.items[i].value >> 32].value = q->longest.items[i].value;
  }
}

static void nest(builder *b, slice_queue *q, const queued_slice *event) {
  timeline_rows *rows = &b->profile->timeline;
  const slice_event *e = &event->given;
  track_state *track = &q->tracks.items[e->track];
  enclosure own = {end_of(e), e->dur == UNFINISHED ? UINT32_MAX : event->link, NO_ID};
  bool overlaps = false;
  for (; track->enclosures.count; track->enclosures.count--) {
    const enclosure *outer = &vec_last(&track->enclosures);
    if (outer->end > e->ts) {
      if (own.end <= outer->end || e->dur == UNFINISHED) break;
      overlaps = true;
    } else if (outer->end == own.end && q->by_time.next <= outer->end_place) {
      break;
    }
  }
  if (overlaps) count(b, STAT_slice_overlap, e);
  if (e->dur == UNFINISHED) count(b, STAT_slice_unfinished, e);
  uint32_t depth = (uint32_t)track->enclosures.count;
  const enclosure *parent = depth ? &vec_last(&track->enclosures) : NULL;
  if (parent && parent->end < own.end) own = *parent;
  vec_push(&rows->slices,
           (slice_row){e->ts, e->dur, e->category, e->name, e->args, e->track,
                       parent ? parent->row : NO_ID, depth, e->callsite_plus_one - 1});
  own.row = vec_last_id(&rows->slices);
  if (e->dur != 0 || e->phase == SLICE_BEGIN) vec_push(&track->enclosures, own);
}

void slices_finish(builder *b) {
  slice_queue *q = queue_of(b)->slices;
  time_order *by_time = &q->by_time;
  if (!q->matched) {
    while (time_order_has_next(by_time)) match(b, q, time_order_take(by_time));
    q->matched = true;
    by_time->next = 0;
  }
  while (time_order_has_next(by_time)) {
    if (q->untied == by_time->next) untie(q);
    const queued_slice *event = &q->events.items[time_order_take(by_time)];
    slice_phase phase = event->given.phase;
    if (phase != SLICE_END && phase != SLICE_BEGIN_UNLESS_OPEN) nest(b, q, event);
  }
  for (; q->tracks.count; q->tracks.count--) {
    checkpoint();
    vec_free(&vec_last(&q->tracks).enclosures);
  }
  vec_free(&q->tracks);
  vec_free(&q->events);
  vec_free(&by_time->order);
  vec_free(&q->places);
  vec_free(&q->longest);
  vec_free(&q->scratch);
}
