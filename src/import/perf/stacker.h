// The part of the stack pass that goes in the order of the samples, on the calling thread: it
// takes one from its record, or from its decoded stack, to the queue.
#ifndef IMPORT_PERF_STACKER_H
#define IMPORT_PERF_STACKER_H

#include "import/perf/stack_queue.h"
#include "import/perf/state.h"

enum { KNOWN_RANGES = 4 };

// Set `perf` and `queue` in a zeroed one.
typedef struct {
  perf_state *perf;
  stack_queue *queue;
  stack_layout layout;  // The last that was asked for,
  uint32_t layout_of;   // for this kind of sample, plus one.
  stack_decoder decoder;
  unwinder unwinder;
  turns rule_turns;
  uint64_t followed, broken;  // User stacks from frame pointers, and those of them with no caller.
  struct {
    uint64_t start, size;
    range_map space;
  } known[KNOWN_RANGES];  // The last that held callers.
  size_t next_known;
} stacker;

// Valid until the next call. It finishes the record pass if unwinding has to wait for build ids,
// and then sets `*has_read`, which may be NULL, to false. Interruptible.
const stack_layout *stacker_layout(stacker *s, const sample *row, bool *has_read);

// Makes `unwinder`, if that has not been done.
void stacker_expect_unwinding(stacker *s);

// Decodes and queues the next sample. `record` is its own if `has_read`, and else room for that.
// Returns the stack's depth. Interruptible.
size_t stacker_add(stacker *s, sample_place place, sample_record *record, bool has_read);

// Queues the next sample, which another thread has decoded. Returns false, having queued nothing,
// if stacker_add() would do better. Interruptible.
bool stacker_add_decoded(stacker *s, sample_place place, const stack_outline *outline,
                         const uint64_t *addresses, const segment *segments);

// Counts what can be told only of all samples together.
void stacker_report(const stacker *s);

void stacker_free(stacker *s);

#endif
