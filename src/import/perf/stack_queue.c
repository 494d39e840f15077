#include "import/perf/stack_queue.h"

#include "base/worker.h"
#include "builder/stack_series.h"
#include "import/perf/abi.h"

enum {
  CACHED_STACKS = 256,
  THREAD_WORK = 1 << 16,  // Stacks and frames that are worth a thread: about 2 ms.
};

struct stack_queue {
  builder *builder;
  frame_finder *finder;
  stack_batch filling, running;
  worker worker;
  // Of the threads that share a slot. Only the addresses of a stack's outermost segment count, and
  // only while the finder keeps its version for them.
  stack_series series[CACHED_STACKS];
  uint32_t versions[CACHED_STACKS];
};

stack_queue *stack_queue_create(builder *b) {
  stack_queue *q = mem_alloc(1, sizeof *q);
  q->builder = b;
  q->finder = finder_create(b, &q->filling.frames);
  return q;
}

frame_finder *stack_queue_finder(const stack_queue *q) { return q->finder; }

size_t stack_queue_next(const stack_queue *q) {
  return q->builder->profile->stacked + q->running.stacks.count + q->filling.stacks.count;
}

static inline uint64_t from_root(const reader *chain, size_t depth) {
  return load_u64(chain->at + chain->left - 8 * (depth + 1), false);
}

size_t stack_queue_repeated(const stack_queue *q, uint32_t utid, const reader *chain,
                            uint64_t offset) {
  enum { STRIDE = 4 };
  const u64_vec *last = &q->series[utid % CACHED_STACKS].keys;
  size_t count = chain->left / 8, same = 0, comparable = min_u64(count, last->count);
  for (; same + STRIDE <= comparable; same += STRIDE) {
    uint64_t all_bits = 0, difference = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < STRIDE; i++) {
      all_bits |= from_root(chain, same + i);
      difference |= (from_root(chain, same + i) - offset) ^ last->items[same + i];
    }
    if (difference || all_bits >= CONTEXT_LEAST) break;
  }
  // The first address of a segment has no offset, and the stack pass looks at its caller too.
  for (size_t ahead = 0; same && ahead < 2; ahead++) {
    if (same + ahead == count || from_root(chain, same + ahead) >= CONTEXT_LEAST) {
      return same + ahead - 2;
    }
  }
  return same;
}

void stack_queue_push(stack_queue *q, uint32_t utid, const raw_stack *stack) {
  stack_series *last = &q->series[utid % CACHED_STACKS];
  uint32_t *last_version = &q->versions[utid % CACHED_STACKS];
  size_t depth = stack->addresses.count + stack->repeated;
  const uint64_t *root = stack->addresses.count ? &vec_last(&stack->addresses) : NULL;
  size_t same = series_follow(last, root, -1, stack->repeated, depth);

  size_t shared = 0;
  for (size_t i = stack->segments.count, done = 0; i-- > 0 && done < depth;) {
    const segment *s = &stack->segments.items[i];
    if (s->first == depth) continue;
    size_t end = depth - s->first;
    if (done == 0) {
      uint32_t version = finder_version(q->finder, s->realm);
      done = shared = *last_version == version ? min_u64(same, end) : 0;
      *last_version = version;
      last->keys.count = end;
    }
    finder_add(q->finder, s->realm, last->keys.items + done, end - done);
    done = end;
  }
  vec_push(&q->filling.stacks, (batched_stack){last, (uint32_t)depth, (uint32_t)shared, NO_ID});
}

void stack_queue_wait(stack_queue *q) {
  builder *b = q->builder;
  worker_stop(&q->worker);
  for (size_t i = 0; i < q->running.stacks.count; i++) {
    b->profile->samples.all.items[b->profile->stacked++].callsite =
        q->running.stacks.items[i].callsite;
  }
  q->running.stacks.count = q->running.frames.count = 0;
}

static void hand_over(stack_queue *q) {
  finder_settle(q->finder);
  stack_queue_wait(q);
  stacks_expect(&q->builder->stacks, q->filling.stacks.count);
  stack_batch_prepare(&q->filling, &q->builder->stacks);
  stack_batch empty = q->running;
  q->running = q->filling;
  q->filling = empty;
}

void stack_queue_flush(stack_queue *q) {
  hand_over(q);
  stack_batch_run(&q->running);
  stack_queue_wait(q);
}

bool stack_queue_start(stack_queue *q) {
  if (q->filling.stacks.count + q->filling.frames.count < THREAD_WORK) return false;
  hand_over(q);
  worker_start(&q->worker, (job){stack_batch_run, &q->running});
  return true;
}
