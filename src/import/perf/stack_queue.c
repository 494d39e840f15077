#include "import/perf/stack_queue.h"

#include "base/worker.h"
#include "builder/stack_batch.h"
#include "import/perf/abi.h"

enum {
  CACHED_STACKS = 256,
  THREAD_WORK = 1 << 16,  // Stacks and frames that are worth a thread: about 2 ms.
};

// The last stack of the threads that share a slot.
typedef struct {
  u64_vec addresses;  // Root first. Only those of the outermost segment count.
  uint32_t version;   // The finder's, for that segment.
} cached_stack;

struct stack_queue {
  trace *trace;
  frame_finder *finder;
  cached_stack stacks[CACHED_STACKS];
  stack_batch filling, running;
  worker worker;
  stack_series series[CACHED_STACKS];
};

stack_queue *stack_queue_create(trace *t, side_files *jit_files) {
  stack_queue *q = mem_alloc(1, sizeof *q);
  q->trace = t;
  q->finder = finder_create(t, jit_files, &q->filling.frames);
  return q;
}

frame_finder *stack_queue_finder(const stack_queue *q) { return q->finder; }

size_t stack_queue_next(const stack_queue *q) {
  return q->trace->stacked + q->running.stacks.count + q->filling.stacks.count;
}

static inline uint64_t from_root(const reader *chain, size_t depth) {
  return load_u64(chain->at + chain->left - 8 * (depth + 1), false);
}

size_t stack_queue_repeated(const stack_queue *q, uint32_t utid, const reader *chain,
                            uint64_t offset) {
  enum { STRIDE = 4 };
  const u64_vec *last = &q->stacks[utid % CACHED_STACKS].addresses;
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
  // The first address of a segment has no offset.
  return same - (same && (same == count || from_root(chain, same) >= CONTEXT_LEAST));
}

void stack_queue_push(stack_queue *q, uint32_t utid, const raw_stack *stack) {
  cached_stack *last = &q->stacks[utid % CACHED_STACKS];
  const uint64_t *addresses = stack->addresses.items;
  size_t depth = stack->addresses.count + stack->repeated, same = stack->repeated;
  vec_reserve(&last->addresses, depth);
  uint64_t *kept = last->addresses.items;
  size_t comparable = min_u64(depth, last->addresses.count);
  while (same < comparable && kept[same] == addresses[depth - 1 - same]) same++;
  for (size_t i = same; i < depth; i++) kept[i] = addresses[depth - 1 - i];

  size_t shared = 0;
  for (size_t i = stack->segments.count, done = 0; i-- > 0 && done < depth;) {
    const segment *s = &stack->segments.items[i];
    if (s->first == depth) continue;
    size_t end = depth - s->first;
    if (done == 0) {
      uint32_t version = finder_version(q->finder, s->realm);
      done = shared = last->version == version ? min_u64(same, end) : 0;
      last->version = version;
      last->addresses.count = end;
    }
    finder_add(q->finder, s->realm, kept + done, end - done);
    done = end;
  }
  vec_push(&q->filling.stacks, (batched_stack){&q->series[utid % CACHED_STACKS], (uint32_t)depth,
                                               (uint32_t)shared, NO_ID});
}

void stack_queue_wait(stack_queue *q) {
  trace *t = q->trace;
  worker_stop(&q->worker);
  for (size_t i = 0; i < q->running.stacks.count; i++) {
    t->samples.all.items[t->stacked++].callsite = q->running.stacks.items[i].callsite;
  }
  q->running.stacks.count = q->running.frames.count = 0;
}

static void hand_over(stack_queue *q) {
  finder_settle(q->finder);
  stack_queue_wait(q);
  stack_batch_prepare(&q->filling, &q->trace->stacks);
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
