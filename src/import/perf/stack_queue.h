// Turns the addresses of perf.data samples into callsites.
//
// Nearly all of the time of a first query goes here, and most of that into waiting for memory. So a
// stack first loses the outer part that it shares with the thread's last one, and the rest is
// queued: a batch goes through each table in turn, with its cache lines fetched ahead. Results do
// not depend on where batches end.
#ifndef IMPORT_PERF_STACK_QUEUE_H
#define IMPORT_PERF_STACK_QUEUE_H

#include "builder/frame_finder.h"

// A run of addresses in one realm, which ends where the next begins.
typedef struct {
  size_t first;
  realm realm;
} segment;

typedef struct {
  u64_vec addresses;  // Innermost first.
  VEC(segment) segments;
  size_t repeated;  // The last segment goes on with so many, from stack_queue_repeated().
} raw_stack;

typedef struct stack_queue stack_queue;

stack_queue *stack_queue_create(builder *b);

// The index of the first sample that is neither stacked nor queued.
size_t stack_queue_next(const stack_queue *q);

// Enter each sample's setting in it before the stack is queued.
frame_finder *stack_queue_finder(const stack_queue *q);

// How many of the last words of a callchain in the host's byte order, less `offset` each, are the
// outermost addresses of the thread's last stack. They need not be decoded. The first two
// of a segment are never among them.
size_t stack_queue_repeated(const stack_queue *q, uint32_t utid, const reader *chain,
                            uint64_t offset);

// Queues the next sample's stack.
void stack_queue_push(stack_queue *q, uint32_t utid, const raw_stack *stack);

// Gives the queued samples their callsites, and counts them as stacked. Interruptible.
void stack_queue_flush(stack_queue *q);

// The same on a second thread, if enough is queued. Returns whether it was. Interruptible.
bool stack_queue_start(stack_queue *q);

// Must follow stack_queue_start() on every way out, and before callsites are touched. Never fails.
void stack_queue_wait(stack_queue *q);

#endif
