#include "perf/stack_queue.h"

#include "base/sideline.h"
#include "track/stack_batch.h"

enum {
  CACHED_STACKS = 256,
  FETCHED_STEPS = 512,      // So many addresses wait for their lines of the frame cache.
  SIDELINE_WORK = 1 << 16,  // Stacks and frames that are worth a thread: about 2 ms.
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

// The last stack of the threads that share a slot.
typedef struct {
  uint32_t view_number;
  u64_vec addresses;  // Of its outermost segment, root first.
} cached_stack;

// An address that has no frame yet.
typedef struct {
  uint64_t address;
  uint32_t view;
} step;

// What holds an address that is not in the frame cache.
typedef struct {
  step step;
  size_t index;            // Among the steps.
  uint32_t code, mapping;  // Either may be NO_ID.
  uint64_t rel_pc;
} miss;

struct stack_queue {
  trace *trace;
  side_files *jit_files;
  VEC(view) views;
  uint32_t last_number, view_of[REALM_OTHER + 1];
  cached_frame *frames;
  size_t frame_mask;
  cached_stack stacks[CACHED_STACKS];
  VEC(step) steps;
  VEC(miss) misses;
  stack_batch filling, running;
  sideline builder;
  stack_series series[CACHED_STACKS];
};

stack_queue *stack_queue_create(trace *t, side_files *jit_files) {
  uint64_t wanted = source_stamp(t->input)->size / FILE_BYTES_PER_CACHED_FRAME;
  size_t count = MIN_CACHED_FRAMES;
  while (count < min_u64(wanted, MAX_CACHED_FRAMES)) count *= 2;
  stack_queue *q = mem_alloc(1, sizeof *q);
  q->trace = t;
  q->jit_files = jit_files;
  q->frames = mem_alloc_table(count, sizeof *q->frames);
  q->frame_mask = count - 1;
  return q;
}

size_t stack_queue_next(const stack_queue *q) {
  return q->trace->stacked + q->running.stacks.count + q->filling.stacks.count;
}

static void make_frames(stack_queue *q);

static inline uint32_t update_view(stack_queue *q, uint32_t id, range_map mapped,
                                   uint32_t jit_state) {
  vec_fill_to(&q->views, (size_t)id + 1, 0);
  view *v = &q->views.items[id];
  if (v->number && v->space == mapped && v->jit_state == jit_state) return id;
  if (v->number) make_frames(q);
  uint32_t jit_number = v->number && v->jit_state == jit_state ? v->jit_number : ++q->last_number;
  *v = (view){++q->last_number, jit_number, mapped, jit_state};
  return id;
}

void stack_queue_enter(stack_queue *q, const moment *now) {
  if (q->steps.count >= FETCHED_STEPS) make_frames(q);
  // The JIT tracker only knows the present.
  if (side_files_are_due(q->jit_files, now->sample_index, now->upid, now->ts)) {
    make_frames(q);
    side_files_advance(q->trace, q->jit_files, now->sample_index, now->upid, now->ts);
  }
  q->view_of[REALM_KERNEL] = update_view(q, KERNEL_VIEW, now->kernel, 0);
  q->view_of[REALM_USER] = q->view_of[REALM_OTHER] = update_view(q, EMPTY_VIEW, 0, 0);
  if (now->upid == NO_ID) return;
  q->view_of[REALM_USER] = update_view(q, FIRST_PROCESS_VIEW + now->upid, now->user,
                                       side_files_state(q->trace, q->jit_files, now->upid));
}

static inline cached_frame *cache_entry(const stack_queue *q, uint32_t view_id, uint64_t address) {
  return &q->frames[(address + view_id) * UINT64_C(0x9e3779b97f4a7c15) >> 40 & q->frame_mask];
}

static inline bool is_cached(const stack_queue *q, const step *s, uint32_t *frame_id) {
  const view *v = &q->views.items[s->view];
  const cached_frame *cached = cache_entry(q, s->view, s->address);
  *frame_id = cached->frame;
  return cached->address == s->address &&
         (cached->view_number == v->number || cached->view_number == v->jit_number);
}

static miss locate(stack_queue *q, const step *s, size_t index) {
  trace *t = q->trace;
  const view *v = &q->views.items[s->view];
  miss m = {*s, index, NO_ID, NO_ID, s->address};
  if (v->jit_state)
    m.code = side_files_code(t, q->jit_files, s->view - FIRST_PROCESS_VIEW, s->address);
  if (m.code != NO_ID) {
    jit_fetch_frame(t, m.code, s->address);
    return m;
  }
  m.mapping = spaces_find(&t->spaces, v->space, s->address);
  if (m.mapping != NO_ID)
    m.rel_pc = mapping_rel_pc(&t->stacks.mappings.items[m.mapping], s->address);
  stacks_fetch_frame(&t->stacks, m.mapping, m.rel_pc);
  return m;
}

static uint32_t frame_of_miss(stack_queue *q, const miss *m) {
  trace *t = q->trace;
  const step *s = &m->step;
  const view *v = &q->views.items[s->view];
  uint32_t id = NO_ID;
  if (v->jit_state) {
    id = side_files_frame(t, q->jit_files, s->view - FIRST_PROCESS_VIEW, s->address, m->code,
                          m->mapping);
  }
  if (id == NO_ID) id = stacks_frame(&t->stacks, m->mapping, m->rel_pc, NULL);
  *cache_entry(q, s->view, s->address) =
      (cached_frame){s->address, m->code == NO_ID ? v->number : v->jit_number, id};
  return id;
}

// Only the first loop can be interrupted, and it can start again.
static void make_frames(stack_queue *q) {
  id_vec *frames = &q->filling.frames;
  size_t first = frames->count;
  vec_reserve(frames, first + q->steps.count);
  q->misses.count = 0;
  for (size_t i = 0; i < q->steps.count; i++) {
    if (is_cached(q, &q->steps.items[i], &frames->items[first + i])) continue;
    miss m = locate(q, &q->steps.items[i], i);
    vec_push(&q->misses, m);
  }
  for (size_t i = 0; i < q->misses.count; i++) {
    frames->items[first + q->misses.items[i].index] = frame_of_miss(q, &q->misses.items[i]);
  }
  frames->count += q->steps.count;
  q->steps.count = 0;
}

uint32_t stack_queue_frame(stack_queue *q, realm where, uint64_t address) {
  make_frames(q);
  step s = {address, q->view_of[where]};
  uint32_t id;
  if (is_cached(q, &s, &id)) return id;
  miss m = locate(q, &s, 0);
  return frame_of_miss(q, &m);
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
  batched_stack queued = {&q->series[utid % CACHED_STACKS], .depth = (uint32_t)end};
  vec_reserve(&q->steps, q->steps.count + end + 1);  // Never NULL, even for an empty stack.
  for (size_t i = stack->segments.count; i-- > 0;) {
    const segment *s = &stack->segments.items[i];
    uint32_t view_id = q->view_of[s->realm];
    if (end == queued.depth && s->first < end) {
      uint32_t number = q->views.items[view_id].number;
      queued.shared = (uint32_t)remember(&q->stacks[utid % CACHED_STACKS], number,
                                         addresses + s->first, end - s->first);
      end -= queued.shared;
    }
    step *added = q->steps.items + q->steps.count;
    for (q->steps.count += end - s->first; end > s->first; added++) {
      added->address = addresses[--end];
      added->view = view_id;
      __builtin_prefetch(cache_entry(q, view_id, added->address));
    }
  }
  vec_push(&q->filling.stacks, queued);
}

void stack_queue_wait(stack_queue *q) {
  trace *t = q->trace;
  sideline_wait(&q->builder);
  for (size_t i = 0; i < q->running.stacks.count; i++) {
    t->samples.all.items[t->stacked++].callsite = q->running.stacks.items[i].callsite;
  }
  q->running.stacks.count = q->running.frames.count = 0;
}

static void hand_over(stack_queue *q) {
  make_frames(q);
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
  if (q->filling.stacks.count + q->filling.frames.count < SIDELINE_WORK) return false;
  hand_over(q);
  sideline_start(&q->builder, stack_batch_run, &q->running);
  return true;
}
