// The timeline, whose tables then read it as they read that of any trace.
#include <math.h>

#include "builder/timeline/timeline.h"
#include "restore.h"

static profile *profile_of(void *context) { return ((restorer *)context)->builder->profile; }
static timeline_rows *timeline_of(void *context) { return &profile_of(context)->timeline; }

static uint32_t utid_in(void *context, value v) {
  return optional_id(v, profile_of(context)->tasks.threads.count);
}

// ---- Tracks and counters ----

static uint32_t track_id_in(void *context, value id) {
  return required_id(id, timeline_of(context)->tracks.count);
}

static track_row *track_in(void *context, value id) {
  return &timeline_of(context)->tracks.items[track_id_in(context, id)];
}

STORED_ROW(track, name, parent_id, type);

static void add_track(void *context, const void *cells) {
  const track_cells *r = cells;
  track_row added = TRACK_EMPTY;
  added.name = text_in(r->name);
  added.type = text_in(r->type);
  added.parent = optional_id(r->parent_id, NO_ID);
  vec_push(&timeline_of(context)->tracks, added);
}

// Each table of some tracks has a few of these.
STORED_ROW(owner, id, utid, upid, cpu, unit);

static void add_owner(void *context, const void *cells) {
  const owner_cells *r = cells;
  track_row *track = track_in(context, r->id);
  if (track->cpu == NO_ID) track->cpu = optional_id(r->cpu, NO_ID);
  if (track->utid == NO_ID) track->utid = utid_in(context, r->utid);
  if (track->utid == NO_ID && track->upid == NO_ID) {
    track->upid = optional_id(r->upid, profile_of(context)->tasks.processes.count);
  }
}

static void add_counter_track(void *context, const void *cells) {
  const owner_cells *r = cells;
  add_owner(context, cells);
  track_in(context, r->id)->unit = text_in(r->unit);
  track_in(context, r->id)->is_counter = true;
}

static void add_summary_track(void *context, const void *cells) {
  track_in(context, ((const summary_track_cells *)cells)->track_id)->is_summary = true;
}

STORED_ROW(counter, ts, track_id, value);

static void add_counter(void *context, const void *cells) {
  const counter_cells *r = cells;
  counter_row added = {integer_or(r->ts, 0), r->value.type == TYPE_REAL ? r->value.real : NAN,
                       track_id_in(context, r->track_id)};
  vec_push(&timeline_of(context)->counters, added);
}

// ---- Slices ----

STORED_ROW(slice, ts, dur, category, name, args, track_id, parent_id, callsite_id, utid, thread_ts,
           thread_dur, thread_instruction_count, thread_instruction_delta, annotation_count);

typedef struct {
  slice_row row;
  thread_span spans[THREAD_CLOCK_COUNT];
  uint16_t annotation_count;
} saved_slice;

static saved_slice slice_in(void *context, const slice_cells *r) {
  track_row *track = track_in(context, r->track_id);
  track->is_threads_own = r->utid.type != TYPE_NULL && track->utid != NO_ID;
  const char *args = text_in(r->args);
  return (saved_slice){
      {.ts = integer_or(r->ts, 0),
       .dur = integer_or(r->dur, 0),
       .category = text_in(r->category),
       .name = text_in(r->name),
       .args = args && strcmp(args, "{}") != 0 ? args : NULL,
       .track = track_id_in(context, r->track_id),
       .callsite = optional_id(r->callsite_id, profile_of(context)->stacks.callsites.count)},
      {{integer_or(r->thread_ts, NO_VALUE), integer_or(r->thread_dur, NO_VALUE)},
       {integer_or(r->thread_instruction_count, NO_VALUE),
        integer_or(r->thread_instruction_delta, NO_VALUE)}},
      (uint16_t)integer_or(r->annotation_count, 0)};
}

static bool was_read(thread_span s) { return s.start != NO_VALUE || s.length != NO_VALUE; }

static void add_slice(void *context, const void *cells) {
  timeline_rows *all = timeline_of(context);
  saved_slice s = slice_in(context, cells);
  s.row.parent = optional_id(((const slice_cells *)cells)->parent_id, all->slices.count);
  s.row.depth = s.row.parent == NO_ID ? 0 : all->slices.items[s.row.parent].depth + 1;
  vec_push(&all->slices, s.row);
  for (thread_clock clock = 0; clock < THREAD_CLOCK_COUNT; clock++) {
    if (!was_read(s.spans[clock])) continue;
    vec_push(&all->thread_spans, s.spans[clock]);
    vec_fill_to(&all->slice_spans[clock], all->slices.count, 0xff);
    vec_last(&all->slice_spans[clock]) = vec_last_id(&all->thread_spans);
  }
  if (!s.annotation_count) return;
  vec_fill_to(&all->annotation_counts, all->slices.count, 0);
  vec_last(&all->annotation_counts) = s.annotation_count;
}

static void queue_slice(void *context, const void *cells) {
  restorer *r = context;
  saved_slice s = slice_in(context, cells);
  slice_event event = {s.row.ts,
                       s.row.dur,
                       s.row.category,
                       s.row.name,
                       s.row.args,
                       .track = s.row.track,
                       .callsite_plus_one = s.row.callsite + 1,
                       .phase = SLICE_COMPLETE,
                       .annotation_count = s.annotation_count};
  for (thread_clock clock = 0; clock < THREAD_CLOCK_COUNT; clock++) {
    if (was_read(s.spans[clock])) event.thread_spans[clock] = &s.spans[clock];
  }
  timeline_slice(r->builder, &event);
  if (event.category && strcmp(event.category, LOG_CATEGORY) == 0)
    *timeline_logged(r->builder, event.ts, event.dur, event.name) = 0;
  vec_push(&r->anchors, timeline_anchor(r->builder));
}

// ---- Flows ----

STORED_ROW(flow, slice_out, slice_in, trace_id, flow_name, flow_category);

static flow_row flow_in(const flow_cells *r, size_t slice_count) {
  return (flow_row){integer_or(r->trace_id, NO_VALUE), text_in(r->flow_category),
                    text_in(r->flow_name), required_id(r->slice_out, slice_count),
                    required_id(r->slice_in, slice_count)};
}

static void add_flow(void *context, const void *cells) {
  timeline_rows *all = timeline_of(context);
  vec_push(&all->flows, flow_in(cells, all->slices.count));
}

// With one time for all, the flows keep their order.
static void queue_flow(void *context, const void *cells) {
  restorer *r = context;
  flow_row flow = flow_in(cells, r->anchors.count);
  flow_event event = {.id = (uint64_t)flow.trace_id,
                      .category = flow.category,
                      .name = flow.name,
                      .anchor = r->anchors.items[flow.slice_out],
                      .phase = FLOW_BEGIN};
  timeline_flow(r->builder, &event);
  event.anchor = r->anchors.items[flow.slice_in];
  event.phase = FLOW_LAST_END;
  timeline_flow(r->builder, &event);
}

// ---- Scheduling ----

STORED_ROW(sched, ts, dur, priority, end_state, utid, cpu);

static void add_sched(void *context, const void *cells) {
  const sched_cells *r = cells;
  sched_row added = {
      integer_or(r->ts, 0),  integer_or(r->dur, 0),     integer_or(r->priority, NO_VALUE),
      text_in(r->end_state), utid_in(context, r->utid), optional_id(r->cpu, NO_ID)};
  vec_push(&timeline_of(context)->sched, added);
}

STORED_ROW(state, ts, dur, state, blocked_function, utid, cpu, waker_utid, waker_id, io_wait,
           irq_context);

static void add_state(void *context, const void *cells) {
  const state_cells *r = cells;
  thread_state_row added = {integer_or(r->ts, 0),
                            integer_or(r->dur, 0),
                            text_in(r->state),
                            text_in(r->blocked_function),
                            utid_in(context, r->utid),
                            optional_id(r->cpu, NO_ID),
                            utid_in(context, r->waker_utid),
                            optional_id(r->waker_id, NO_ID),
                            optional_id(r->io_wait, 2),
                            optional_id(r->irq_context, 2)};
  vec_push(&timeline_of(context)->thread_states, added);
}

void restore_timeline(restorer *r, bool more_follow) {
  const stage stages[] = {{"track", track_columns, add_track, 0},
                          {"thread_track", owner_columns, add_owner, 0},
                          {"process_track", owner_columns, add_owner, 0},
                          {"cpu_track", owner_columns, add_owner, 0},
                          {"counter_track", owner_columns, add_counter_track, 0},
                          {"summary_track", summary_track_columns, add_summary_track, 0},
                          {"counter", counter_columns, add_counter, 0},
                          {"slice", slice_columns, more_follow ? queue_slice : add_slice, 0},
                          {"flow", flow_columns, more_follow ? queue_flow : add_flow, 0},
                          {"sched", sched_columns, add_sched, 0},
                          {"thread_state", state_columns, add_state, 0},
                          {0}};
  stages_run(&r->timeline, r->from, stages, r);
  vec_free(&r->anchors);
}
