// Takes the events of a timeline in any order, and makes its rows: it sorts them, matches ends with
// beginnings, nests slices, and counts what does not fit. Events of the same time keep the order in
// which they came. Strings are pooled or NULL.
//
// Call these in the timeline pass (import/importer.h). They add no thread and do not widen
// trace_bounds: an earlier pass must have done both.
#ifndef BUILDER_TIMELINE_TIMELINE_H
#define BUILDER_TIMELINE_TIMELINE_H

#include "builder/builder.h"

// ---- Tracks ----

// The thread's own track, which is made when first asked for.
uint32_t timeline_thread_track(builder *b, uint32_t utid);

// The track of that `scope` and `key` among those of its thread, its process or neither, made from
// `like` if there is none. Start `like` from TRACK_EMPTY. Counters' tracks are apart from the rest.
// One without a `type` gets that of a track event's.
// An async event has its category as the scope and its id as the key; a counter has its name and 0.
uint32_t timeline_track(builder *b, const track_row *like, const char *scope, uint64_t key);

// For a caller that tells tracks apart in its own way.
uint32_t timeline_new_track(builder *b, const track_row *added);

static inline track_row *track_at(const builder *b, uint32_t id) {
  return &b->profile->timeline.tracks.items[id];
}

// ---- Slices and counters ----

typedef enum {
  SLICE_COMPLETE,  // With its `dur`, which may be UNFINISHED.
  SLICE_INSTANT,
  SLICE_BEGIN,
  SLICE_BEGIN_UNLESS_OPEN,  // For a track on which slices do not nest.
  // Ends the track's innermost open slice; if it has a name, the innermost of that name; if only a
  // category, the innermost of that category and all inside it. Its arguments go to the slice.
  SLICE_END,
} slice_phase;

// Fields that do not apply may be left zero.
typedef struct {
  int64_t ts, dur;
  const char *category, *name;
  const char *args;  // A JSON object.
  uint64_t offset;   // In the input, for the stats; 0 if not known.
  uint32_t track;
  uint32_t callsite_plus_one;
  slice_phase phase;
  uint16_t annotation_count;  // As slice_annotation_count() has it.
  // Each may be NULL. An end has its reading as the `start`, and as the `length` what the slice is
  // to get if the clock has not moved.
  const thread_span *thread_spans[THREAD_CLOCK_COUNT];
} slice_event;

// An event without a time, or with a negative length, is counted and left out.
void timeline_slice(builder *b, const slice_event *event);

#define LOG_CATEGORY "log"

// NO_ID, unless a snapshot has set it because it holds that line of a log as a slice already.
static inline uint32_t *timeline_logged(builder *b, int64_t ts, int64_t dur, const char *name) {
  return map_slot(&b->logged_slices, (uint64_t)ts, hash_pair((uint64_t)dur, string_id(name)));
}

// A number for the slice of the event that was just given, by which a flow can name it.
uint32_t timeline_anchor(builder *b);

void timeline_counter(builder *b, uint32_t track, int64_t ts, double value);

// A counter's value that is written as text: in decimal or with 0x, perhaps with a sign and blanks.
// NAN if it is no finite number.
double timeline_written_value(span written);

// ---- The counters of a process ----

// The first four are numbered as the kernel's rss_stat has them.
typedef enum {
  MEMORY_FILE,
  MEMORY_ANONYMOUS,
  MEMORY_SWAPPED,
  MEMORY_SHARED,
  MEMORY_VIRTUAL,
  MEMORY_RESIDENT,
  MEMORY_LOCKED,
  MEMORY_PEAK,
  OOM_SCORE,
  TIME_IN_USER,
  TIME_IN_KERNEL,
} process_quantity;

// Its track, which is the thread's if `upid` is NO_ID.
uint32_t timeline_process_counter(builder *b, uint32_t upid, uint32_t utid, process_quantity what);

// The thread has changed the size of an address space. Old kernels give NO_VALUE for `space`, and
// it is then taken for the thread's own.
typedef struct {
  int64_t ts, bytes, space;
  uint32_t utid;
  process_quantity what;
  bool is_own;
} memory_change;

void timeline_memory(builder *b, const memory_change *change);

// ---- Flows ----

typedef enum {
  FLOW_BEGIN,
  FLOW_STEP,
  FLOW_BEGIN_OR_STEP,
  FLOW_END,       // More slices may end the same flow.
  FLOW_LAST_END,  // No more may.
  FLOW_END_AT_NEXT_SLICE,
} flow_phase;

// A flow is known by its id, category and name together, and passes through the slice that has
// `anchor`; if that is NO_ID, through the innermost one on `track` at that time.
typedef struct {
  int64_t ts;
  uint64_t id;
  const char *category, *name;
  uint32_t track, anchor;
  flow_phase phase;
  bool id_is_text;  // It is then a string_id().
} flow_event;

void timeline_flow(builder *b, const flow_event *event);

// ---- Scheduling ----

// One thread leaves a CPU and another takes it. A recorder that reports each side alone gives NO_ID
// for the other; whoever was last seen on the CPU leaves it in any case. A thread with tid 0 is the
// idle task, which has no thread_state.
typedef struct {
  int64_t ts;
  int64_t next_priority;   // Or NO_VALUE.
  const char *prev_state;  // Pooled or static, such as "S", "D", "R" or "R+". NULL if not known.
  uint32_t prev_utid, next_utid;
  uint32_t cpu;  // Or NO_ID.
} thread_switch;

void timeline_switch(builder *b, const thread_switch *change);

// For a recorder that has every switch of a CPU, and so never names the thread that leaves. As in
// Perfetto, the CPU's first such switch makes no sched row.
void timeline_compact_switch(builder *b, const thread_switch *change);

// The thread can run again, or for the first time. Without a `waker_utid`, the waker is whoever
// runs on `cpu`. All but the first two may be NO_ID.
typedef struct {
  int64_t ts;
  uint32_t utid, waker_utid, cpu;
  uint32_t irq_context;  // 1 if an interrupt woke it, and 0 if not.
} thread_waking;

void timeline_wake(builder *b, const thread_waking *waking);

static inline void timeline_waking(builder *b, int64_t ts, uint32_t utid, uint32_t waker_utid) {
  timeline_wake(b, &(thread_waking){ts, utid, waker_utid, NO_ID, NO_ID});
}

// Why the thread last blocked, unless it has run since. `function` may be NULL.
void timeline_blocked_reason(builder *b, int64_t ts, uint32_t utid, bool io_wait,
                             const char *function);

// The name of sched_switch's prev_state. `release` is the kernel's, such as "6.1.0", or NULL for a
// recent one.
const char *timeline_state_name(builder *b, int64_t prev_state, const char *release);

// ---- For the session ----

// Makes the rows, after the last event. Interruptible.
void timeline_finish(builder *b);

// Then adds the event `slices`: nested slices as stacks, weighted by their own time. Interruptible.
void timeline_stack_slices(builder *b);

// After timeline_finish(): drops all rows, for the pass to start again.
void timeline_clear(builder *b);

#endif
