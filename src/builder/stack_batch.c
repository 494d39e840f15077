#include "builder/stack_batch.h"

// How many frames ahead a slot is fetched, and then the callsite in it.
enum { SLOT_LEAD = 48, CALLSITE_LEAD = 24 };

void stack_batch_prepare(stack_batch *batch, stacks *into) {
  batch->into = into;
  stacks_expect(into, batch->stacks.count);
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

void stack_batch_run(void *batch) {
  // A copy, since the starting thread goes on writing to what lies beside it.
  const stack_batch b = *(stack_batch *)batch;
  hash_all(&b);
  size_t next = 0;
  for (size_t i = 0; i < b.stacks.count; i++) {
    batched_stack *s = &b.stacks.items[i];
    uint32_t *ids = s->series->callsites.items;
    uint32_t id = s->shared ? ids[s->shared - 1] : NO_ID;
    for (size_t depth = s->shared; depth < s->depth; depth++, next++) {
      if (next + SLOT_LEAD < b.frames.count) {
        stacks_fetch_slot(b.into, b.hashes.items[next + SLOT_LEAD]);
        stacks_fetch_callsite(b.into, b.hashes.items[next + CALLSITE_LEAD]);
      }
      ids[depth] = id = stacks_child(b.into, id, b.frames.items[next], b.hashes.items[next]);
    }
    s->callsite = id;
  }
}
