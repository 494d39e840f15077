// Turns the addresses of perf.data samples into frames and callsites.
//
// Nearly all of the time of a first query goes here, and most of that into waiting for memory. So a
// stack first loses the outer part that it shares with the thread's last one, and the rest is
// queued: a batch goes through each table in turn, with its cache lines fetched ahead. Results do
// not depend on where batches end.
#ifndef PERF_STACK_QUEUE_H
#define PERF_STACK_QUEUE_H

#include "jit/side_files.h"
#include "trace/trace.h"

typedef enum { REALM_USER, REALM_KERNEL, REALM_OTHER } realm;

// A run of addresses in one realm, which ends where the next begins.
typedef struct {
  size_t first;
  realm realm;
} segment;

typedef struct {
  u64_vec addresses;  // Innermost first.
  VEC(segment) segments;
} raw_stack;

// When and where addresses were seen.
typedef struct {
  size_t sample_index;
  uint32_t upid;  // May be NO_ID.
  int64_t ts;
  range_map user, kernel;
} moment;

typedef struct stack_queue stack_queue;

stack_queue *stack_queue_create(trace *t, side_files *jit_files);

// The index of the first sample that is neither stacked nor queued.
size_t stack_queue_next(const stack_queue *q);

// Says what the addresses of the next calls mean. Interruptible.
void stack_queue_enter(stack_queue *q, const moment *now);

// Queues the next sample's stack.
void stack_queue_push(stack_queue *q, uint32_t utid, const raw_stack *stack);

// Gives the queued samples their callsites, and counts them as stacked. Interruptible.
void stack_queue_flush(stack_queue *q);

// The same on a second thread, if enough is queued. Returns whether it was. Interruptible.
bool stack_queue_start(stack_queue *q);

// Must follow stack_queue_start() on every way out, and before callsites are touched. Never fails.
void stack_queue_wait(stack_queue *q);

// One frame, at once. Interruptible.
uint32_t stack_queue_frame(stack_queue *q, realm where, uint64_t address);

#endif
