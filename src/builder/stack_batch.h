// Makes the callsites of many stacks at once. Their cache lines are fetched ahead, and all memory
// is set aside first, so that the work can run on a second thread. Zeroed structs are empty.
#ifndef BUILDER_STACK_BATCH_H
#define BUILDER_STACK_BATCH_H

#include "profile/stacks.h"

// The last stack of a series, such as one thread's samples, root first.
typedef struct {
  id_vec hashes, callsites;
} stack_series;

typedef struct {
  stack_series *series;
  uint32_t depth;
  uint32_t shared;    // So many outer frames are those of the stack before it in the series.
  uint32_t callsite;  // The result.
} batched_stack;

typedef struct {
  VEC(batched_stack) stacks;
  id_vec frames;  // For each stack in turn, those that are not shared.
  id_vec hashes;
  stacks *into;
} stack_batch;

// Sets memory aside. Until the batch has run, nothing else may touch callsites or its series.
// Interruptible.
void stack_batch_prepare(stack_batch *batch, stacks *into);

// A work_fn on a prepared batch.
void stack_batch_run(void *batch);

#endif
