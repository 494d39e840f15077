#include "perf/stack_queue.h"

enum {
  CACHED_STACKS = 256,
  MIN_CACHED_FRAMES = 1 << 10,
  MAX_CACHED_FRAMES = 1 << 17,
  FILE_BYTES_PER_CACHED_FRAME = 256,
};

// What addresses mean for a while. Equal numbers give equal frames.
typedef struct {
  uint32_t number;
  uint32_t jit_number;  // For the frames of JIT code, which outlast changes to the mappings.
  range_map space;
  uint32_t jit_state;
} view;

enum { EMPTY_VIEW, KERNEL_VIEW, FIRST_PROCESS_VIEW };

typedef struct {
  uint64_t address;
  uint32_t view_number, frame;
} cached_frame;

// The last stack of the threads that share a slot, root first.
typedef struct {
  uint32_t view_number;
  u64_vec addresses;  // Of its outermost segment, as queued.
  id_vec hashes, callsites;
} cached_stack;

// One address of a queued stack.
typedef struct {
  uint64_t address;
  uint32_t view, frame, hash;
} step;

// Its first `shared` frames are those of the stack before it in `last`, and steps make the rest.
typedef struct {
  cached_stack *last;
  size_t shared, depth;
} queued_stack;

struct stack_queue {
  trace *trace;
  side_files *jit_files;
  VEC(view) views;
  uint32_t last_number, view_of[REALM_OTHER + 1];
  cached_frame *frames;
  size_t frame_mask;
  cached_stack stacks[CACHED_STACKS];
  VEC(queued_stack) queued;
  VEC(step) steps;
  size_t framed;  // How many steps have their frame.
};

stack_queue *stack_queue_create(trace *t, side_files *jit_files) {
  uint64_t wanted = source_stamp(t->input)->size / FILE_BYTES_PER_CACHED_FRAME;
  size_t count = MIN_CACHED_FRAMES;
  while (count < min_u64(wanted, MAX_CACHED_FRAMES)) count *= 2;
  stack_queue *q = mem_alloc(1, sizeof *q);
  q->trace = t;
  q->jit_files = jit_files;
  q->frames = mem_alloc(count, sizeof *q->frames);
  q->frame_mask = count - 1;
  return q;
}

size_t stack_queue_next(const stack_queue *q) { return q->trace->stacked + q->queued.count; }

static inline uint32_t update_view(stack_queue *q, uint32_t id, range_map mapped,
                                   uint32_t jit_state) {
  vec_fill_to(&q->views, (size_t)id + 1, 0);
  view *v = &q->views.items[id];
  if (v->number && v->space == mapped && v->jit_state == jit_state) return id;
  if (v->number) stack_queue_flush(q);
  uint32_t jit_number = v->number && v->jit_state == jit_state ? v->jit_number : ++q->last_number;
  *v = (view){++q->last_number, jit_number, mapped, jit_state};
  return id;
}

void stack_queue_enter(stack_queue *q, const moment *now) {
  // The JIT tracker only knows the present.
  if (side_files_are_due(q->jit_files, now->sample_index, now->upid, now->ts)) {
    stack_queue_flush(q);
    side_files_advance(q->trace, q->jit_files, now->sample_index, now->upid, now->ts);
  }
  q->view_of[REALM_KERNEL] = update_view(q, KERNEL_VIEW, now->kernel, 0);
  q->view_of[REALM_USER] = q->view_of[REALM_OTHER] = update_view(q, EMPTY_VIEW, 0, 0);
  if (now->upid == NO_ID) return;
  q->view_of[REALM_USER] = update_view(q, FIRST_PROCESS_VIEW + now->upid, now->user,
                                       side_files_state(q->trace, q->jit_files, now->upid));
}

static uint32_t find_frame(stack_queue *q, uint32_t view_id, uint64_t address) {
  trace *t = q->trace;
  const view *v = &q->views.items[view_id];
  uint32_t id = spaces_find(&t->spaces, v->space, address);
  if (v->jit_state) {
    uint32_t jitted = side_files_frame(t, q->jit_files, view_id - FIRST_PROCESS_VIEW, address, id);
    if (jitted != NO_ID) return jitted;
  }
  uint64_t rel_pc = id == NO_ID ? address : mapping_rel_pc(&t->stacks.mappings.items[id], address);
  return stacks_frame(&t->stacks, id, rel_pc, NULL);
}

static inline cached_frame *cache_entry(const stack_queue *q, uint32_t view_id, uint64_t address) {
  return &q->frames[(address + view_id) * UINT64_C(0x9e3779b97f4a7c15) >> 40 & q->frame_mask];
}

static inline uint32_t frame_at(stack_queue *q, uint32_t view_id, uint64_t address) {
  cached_frame *cached = cache_entry(q, view_id, address);
  const view *v = &q->views.items[view_id];
  if (cached->address != address ||
      (cached->view_number != v->number && cached->view_number != v->jit_number)) {
    uint32_t found = find_frame(q, view_id, address);
    bool jitted = v->jit_state && q->trace->stacks.frames.items[found].jit_frame != NO_ID;
    *cached = (cached_frame){address, jitted ? v->jit_number : v->number, found};
  }
  return cached->frame;
}

uint32_t stack_queue_frame(stack_queue *q, realm where, uint64_t address) {
  stack_queue_flush(q);
  return frame_at(q, q->view_of[where], address);
}

// Returns how many of the addresses, from the root down, the slot had already.
static size_t remember(cached_stack *last, uint32_t view_number, const uint64_t *addresses,
                       size_t count) {
  size_t shared = 0;
  size_t comparable = last->view_number == view_number ? min_u64(count, last->addresses.count) : 0;
  vec_reserve(&last->addresses, count);
  uint64_t *kept = last->addresses.items;
  while (shared < comparable && kept[shared] == addresses[count - 1 - shared]) shared++;
  for (size_t i = shared; i < count; i++) kept[i] = addresses[count - 1 - i];
  last->view_number = view_number;
  last->addresses.count = count;
  return shared;
}

void stack_queue_push(stack_queue *q, uint32_t utid, const raw_stack *stack) {
  const uint64_t *addresses = stack->addresses.items;
  size_t end = stack->addresses.count;
  queued_stack queued = {&q->stacks[utid % CACHED_STACKS], 0, end};
  vec_reserve(&q->steps, q->steps.count + end);
  vec_reserve(&queued.last->hashes, end);
  vec_reserve(&queued.last->callsites, end);
  for (size_t i = stack->segments.count; i-- > 0;) {
    const segment *s = &stack->segments.items[i];
    uint32_t view_id = q->view_of[s->realm];
    if (end == queued.depth && s->first < end) {
      uint32_t number = q->views.items[view_id].number;
      queued.shared = remember(queued.last, number, addresses + s->first, end - s->first);
      end -= queued.shared;
    }
    step *added = q->steps.items + q->steps.count;
    for (q->steps.count += end - s->first; end > s->first; added++) {
      added->address = addresses[--end];
      added->view = view_id;
      __builtin_prefetch(cache_entry(q, view_id, added->address));
    }
  }
  vec_push(&q->queued, queued);
}

static void hash_steps(stack_queue *q) {
  const stacks *all = &q->trace->stacks;
  step *next = q->steps.items;
  for (size_t i = 0; i < q->queued.count; i++) {
    const queued_stack *queued = &q->queued.items[i];
    uint32_t *hashes = queued->last->hashes.items;
    uint32_t hash = queued->shared ? hashes[queued->shared - 1] : 0;
    for (size_t depth = queued->shared; depth < queued->depth; depth++, next++) {
      next->hash = hashes[depth] = hash = stacks_hash(all, hash, next->frame);
      stacks_fetch_slot(all, hash);
    }
  }
}

void stack_queue_flush(stack_queue *q) {
  trace *t = q->trace;
  if (!q->queued.count) return;
  for (; q->framed < q->steps.count; q->framed++) {
    step *s = &q->steps.items[q->framed];
    s->frame = frame_at(q, s->view, s->address);
  }
  stacks_prepare(&t->stacks);
  hash_steps(q);
  for (size_t i = 0; i < q->steps.count; i++) {
    stacks_fetch_callsite(&t->stacks, q->steps.items[i].hash);
  }
  const step *next = q->steps.items;
  for (size_t i = 0; i < q->queued.count; i++) {
    const queued_stack *queued = &q->queued.items[i];
    uint32_t *ids = queued->last->callsites.items;
    uint32_t id = queued->shared ? ids[queued->shared - 1] : NO_ID;
    for (size_t depth = queued->shared; depth < queued->depth; depth++, next++) {
      ids[depth] = id = stacks_child(&t->stacks, id, next->frame, next->hash);
    }
    t->samples.all.items[t->stacked++].callsite = id;
  }
  q->queued.count = q->steps.count = q->framed = 0;
}
