// Makes the callsites of whole stacks. One mostly starts as the last of its series did, so only the
// rest is looked up, with its cache lines fetched ahead. Zeroed structs are empty.
#ifndef BUILDER_STACK_SERIES_H
#define BUILDER_STACK_SERIES_H

#include "builder/stacks.h"

// The last stack of a series, such as one thread's samples, root first.
typedef struct {
  u64_vec keys;            // What stood for each frame: its address, or its id.
  char apart[CACHE_LINE];  // A second thread may use the rest.
  id_vec hashes, callsites;
  char after[CACHE_LINE];
} stack_series;

// Makes a stack's keys the `last`, and returns how many of its outer keys the one before had too.
// The first `known` are taken to be the same, and the others are root[i * stride].
static inline size_t series_follow(u64_vec *last, const uint64_t *root, ptrdiff_t stride,
                                   size_t known, size_t depth) {
  vec_reserve(last, depth);
  uint64_t *kept = last->items;
  size_t same = known, comparable = min_u64(depth, last->count);
  while (same < comparable && kept[same] == root[(ptrdiff_t)(same - known) * stride]) same++;
  for (size_t i = same; i < depth; i++) kept[i] = root[(ptrdiff_t)(i - known) * stride];
  last->count = depth;
  return same;
}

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
  stack_tracker *into;
} stack_batch;

// Sets all memory aside, so that running the batch cannot fail.
void stack_batch_prepare(stack_batch *batch, stack_tracker *into);

void stack_batch_run(const stack_batch *batch);

void stack_batch_free(stack_batch *batch);
void stack_series_free(stack_series *series);

// For stacks that come one at a time, as lists of frames. It serves one tracker.
typedef struct {
  u64_vec frames;  // Root first. The caller fills it.
  stack_series series;
  stack_batch batch;
} listed_stack;

// The callsite of `frames`, or of as many as the depth limit allows. NO_ID if there are none.
uint32_t listed_callsite(listed_stack *list, stack_tracker *into);

void listed_stack_free(listed_stack *list);

#endif
