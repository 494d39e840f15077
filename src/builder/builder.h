// What an importer writes a profile through. It follows what a file leaves to its reader to work
// out: who held a pid, what was mapped, which code a JIT had made, and which stacks are the same.
//
// A file is read in one pass, or in two. The record pass puts records in time order and makes
// tasks, mappings and sample rows. The stack pass follows it, and numbers frames, callsites and JIT
// code. The result never depends on how the steps of the two interleave.
#ifndef BUILDER_BUILDER_H
#define BUILDER_BUILDER_H

#include "builder/cycle_clock.h"
#include "builder/graph_tracker.h"
#include "builder/jit.h"
#include "builder/side_files.h"
#include "builder/spaces.h"
#include "builder/stacks.h"
#include "builder/tasks.h"
#include "profile/profile.h"

struct builder {
  profile *profile;
  strings *strings;  // These two are the profile's.
  stats *stats;
  source *input;
  const char *path;  // Of the input.
  uint32_t inner;    // Which of the traces in it to read, or NO_ID if it is one.

  task_tracker tasks;
  struct task_history *task_history;
  spaces spaces;
  stack_tracker stacks;
  jit_tracker jit;
  graph_tracker graph;
  side_files side_files;
  cycle_clock cycle_clock;
  bool is_monotonic;  // The trace's times are of CLOCK_MONOTONIC.
  id_table sample_kinds;
  pair_vec sample_order;
  sorter sample_sorter;
  map binaries_by_identity, binaries_by_inode;
  struct recent_places *unwound_places;
  map decoded_instructions;
  map logged_slices;  // See timeline.h.
};

// Both are zeroed, but for the profile's options. `jit_files` must outlive the builder.
void builder_start(builder *b, profile *p, source *input, const char *path,
                   const jit_options *jit_files);

// Returns the binary's id. Only a BINARY_NO_FILE that is asked for as such differs from another
// kind of the same name. `build_id` is pooled hex or NULL. A `kind` of BINARY_USER is refined by
// the path.
uint32_t binaries_add(builder *b, binary_kind kind, span path, const char *build_id);

// A mapping that is only a name, which may be empty: for frames that come with theirs. Analyses
// take a name that starts with "[kernel" for the kernel's.
uint32_t builder_named_mapping(builder *b, span name, bool is_jit);

// Says what time of day `ts` was, in nanoseconds since 1970. `ts` is NO_VALUE if the trace has no
// times, and this is when it began. The first call counts.
void builder_set_time_of_day(builder *b, int64_t ts, int64_t unix_ns);

// Says what an event's weights mean, where its name and unit do not tell. `event` is pooled.
static inline void builder_describe_event(builder *b, const char *event, event_meaning meaning) {
  event_meanings_set(&b->profile->meanings, event, meaning);
}

// How the recorder's own tools show its profiles. The event is pooled.
static inline void builder_set_default_event(builder *b, const char *event) {
  b->profile->default_event = event;
}
static inline void builder_show_inlined(builder *b) { b->profile->shows_inlined = true; }

static inline void builder_set_labeller(builder *b, sample_labeller labeller) {
  b->profile->labeller = labeller;
}

// Sets or replaces a metadata row. Strings are pooled here.
void builder_set_text(builder *b, const char *name, span value);
void builder_set_number(builder *b, const char *name, int64_t value);

// Widens trace_bounds, as samples_add() does.
static inline void builder_cover_time(builder *b, int64_t ts) {
  profile *p = b->profile;
  if (ts == NO_VALUE) return;
  if (p->start_ts == NO_VALUE || ts < p->start_ts) p->start_ts = ts;
  if (ts > p->end_ts) p->end_ts = ts;
}

// Rows by their ids. All but a binary move when another of their kind is added.
static inline process *process_at(const builder *b, uint32_t id) {
  return &b->profile->tasks.processes.items[id];
}

static inline thread *thread_at(const builder *b, uint32_t id) {
  return &b->profile->tasks.threads.items[id];
}

static inline mapping *mapping_at(const builder *b, uint32_t id) {
  return &b->profile->stacks.mappings.items[id];
}

static inline frame *frame_at(const builder *b, uint32_t id) {
  return &b->profile->stacks.frames.items[id];
}

static inline binary *binary_at(const builder *b, uint32_t id) {
  return b->profile->binaries.all.items[id];
}

#endif
