// A run of samples whose stacks a task decodes and unwinds. The calling thread fills it, and later
// takes the stacks out in order.
#ifndef IMPORT_PERF_STACK_CHUNK_H
#define IMPORT_PERF_STACK_CHUNK_H

#include "import/perf/stack_queue.h"
#include "import/perf/state.h"

typedef struct {
  sample_place place;
  uint32_t utid;
  uint32_t layout, size;  // Its index in `layouts`, and the size of its record's body.
  uint8_t leaf;           // A realm.
  bool is_left;           // The stack is not decoded: that needs more than the sample.
  const file *file;       // Where the body is, if it is not in `bodies`.
  stack_outline outline;
} chunk_entry;

typedef struct stack_chunk {
  pool_task task;
  struct stack_chunk *next;
  unwinder *unwinders;  // By lane, or NULL if no entry needs one.
  // The calling thread's:
  VEC(chunk_entry) entries;
  VEC(stack_layout) layouts;
  byte_vec bodies;
  size_t weight;  // Bytes, as far as they cost time.
  size_t taken, addresses_taken, segments_taken;
  // The task's:
  size_t decoded, bodies_used;
  u64_vec addresses;  // Of each stack in turn.
  VEC(segment) segments;
  stack_decoder decoder;
  byte_vec body;
  u64_vec last[SERIES_COUNT];
} stack_chunk;

stack_chunk *stack_chunk_create(void);
void stack_chunk_free(stack_chunk *c);
void stack_chunk_empty(stack_chunk *c);

// Adds a sample. Give its `body`, unless the entry has a file or is left.
void stack_chunk_add(stack_chunk *c, const chunk_entry *entry, const stack_layout *layout,
                     const uint8_t *body);

#endif
