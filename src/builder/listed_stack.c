#include "builder/listed_stack.h"

// A stack often starts as the last one did. For the rest, all waits for memory overlap.
uint32_t listed_callsite(listed_stack *list, stacks *into) {
  const uint32_t *frames = list->frames.items;
  size_t depth = min_u64(list->frames.count, MAX_STACK_DEPTH);
  if (depth == 0) return NO_ID;
  vec_reserve(&list->last, depth);
  stack_step *steps = list->last.items;
  size_t shared = 0, comparable = min_u64(depth, list->last.count);
  while (shared < comparable && steps[shared].frame == frames[shared]) shared++;

  stacks_reserve(into, 1, depth - shared);
  for (size_t i = shared; i < depth; i++) {
    steps[i].frame = frames[i];
    steps[i].hash = stacks_hash(into->hash_seed, i ? steps[i - 1].hash : 0, frames[i]);
    stacks_fetch_slot(into, steps[i].hash);
  }
  for (size_t i = shared; i < depth; i++) stacks_fetch_callsite(into, steps[i].hash);
  for (size_t i = shared; i < depth; i++) {
    uint32_t parent = i ? steps[i - 1].callsite : NO_ID;
    steps[i].callsite = stacks_child(into, parent, frames[i], steps[i].hash);
  }
  list->last.count = depth;
  return steps[depth - 1].callsite;
}

void listed_stack_free(listed_stack *list) {
  vec_free(&list->frames);
  vec_free(&list->last);
}
