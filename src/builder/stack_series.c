#include "builder/stack_series.h"

// How many frames ahead a slot is fetched, and then the callsite in it.
enum { SLOT_LEAD = 48, CALLSITE_LEAD = 24 };

void stack_batch_prepare(stack_batch *batch, stack_tracker *into) {
  batch->into = into;
  stacks_reserve(into, batch->stacks.count, batch->frames.count);
  vec_reserve(&batch->hashes, batch->frames.count);
  for (size_t i = 0; i < batch->stacks.count; i++) {
    const batched_stack *s = &batch->stacks.items[i];
    vec_reserve(&s->series->hashes, s->depth);
    vec_reserve(&s->series->callsites, s->depth);
  }
}

static void hash_all(const stack_batch *batch) {
  const uint32_t *frame_id = batch->frames.items;
  uint32_t *out = batch->hashes.items, seed = batch->into->hash_seed;
  for (size_t i = 0; i < batch->stacks.count; i++) {
    batched_stack s = batch->stacks.items[i];
    uint32_t *hashes = s.series->hashes.items;
    uint32_t hash = s.shared ? hashes[s.shared - 1] : 0;
    for (size_t depth = s.shared; depth < s.depth; depth++) {
      *out++ = hashes[depth] = hash = stacks_hash(seed, hash, *frame_id++);
    }
  }
}

void stack_batch_run(const stack_batch *batch) {
  // A copy, since another thread may write to what lies beside it.
  const stack_batch b = *batch;
  hash_all(&b);
  size_t next = 0, count = b.frames.count;
  const uint32_t *hashes = b.hashes.items;
  for (size_t i = 0; i < min_u64(count, SLOT_LEAD); i++) stacks_fetch_slot(b.into, hashes[i]);
  for (size_t i = 0; i < min_u64(count, CALLSITE_LEAD); i++)
    stacks_fetch_callsite(b.into, hashes[i]);
  for (size_t i = 0; i < b.stacks.count; i++) {
    batched_stack *s = &b.stacks.items[i];
    uint32_t *ids = s->series->callsites.items;
    uint32_t id = s->shared ? ids[s->shared - 1] : NO_ID;
    for (size_t depth = s->shared; depth < s->depth; depth++, next++) {
      if (next + SLOT_LEAD < count) stacks_fetch_slot(b.into, hashes[next + SLOT_LEAD]);
      if (next + CALLSITE_LEAD < count) stacks_fetch_callsite(b.into, hashes[next + CALLSITE_LEAD]);
      ids[depth] = id = stacks_child(b.into, id, b.frames.items[next], hashes[next]);
    }
    s->callsite = id;
  }
}

uint32_t listed_callsite(listed_stack *list, stack_tracker *into) {
  size_t depth = min_u64(list->frames.count, MAX_STACK_DEPTH);
  if (depth == 0) return NO_ID;
  size_t shared = series_follow(&list->series.keys, list->frames.items, 1, 0, depth);
  stack_batch *batch = &list->batch;
  batch->stacks.count = 0;
  vec_push(&batch->stacks,
           (batched_stack){&list->series, (uint32_t)depth, (uint32_t)shared, NO_ID});
  vec_reserve(&batch->frames, depth);
  batch->frames.count = depth - shared;
  for (size_t i = shared; i < depth; i++)
    batch->frames.items[i - shared] = (uint32_t)list->frames.items[i];
  stack_batch_prepare(batch, into);
  stack_batch_run(batch);
  return batch->stacks.items->callsite;
}

void stack_batch_free(stack_batch *batch) {
  vec_free(&batch->stacks);
  vec_free(&batch->frames);
  vec_free(&batch->hashes);
}

void stack_series_free(stack_series *series) {
  vec_free(&series->keys);
  vec_free(&series->hashes);
  vec_free(&series->callsites);
}

void listed_stack_free(listed_stack *list) {
  vec_free(&list->frames);
  stack_series_free(&list->series);
  stack_batch_free(&list->batch);
}
