#include "builder/frame_finder.h"

enum {
  WAITING_ADDRESSES = 256,
  MISSES_TOGETHER = 64,
  MIN_CACHED_FRAMES = 1 << 10,
  MAX_CACHED_FRAMES = 1 << 17,
  FILE_BYTES_PER_CACHED_FRAME = 256,
  PINNED_RANGES = 8,
};

// What addresses mean in one address space. A cached frame holds while the view has its version.
typedef struct {
  uint32_t version;         // Changes with any mapping, or with `jit.code`.
  uint32_t code_version;    // For frames of JIT code. Changes with `jit.code`.
  uint32_t pinned_version;  // For other frames in `pinned`. Changes with those, or `jit.files`.
  range_map space;
  jit_version jit;
  uint32_t pinned_count;
  range_map pinned[PINNED_RANGES];  // Nodes of the spaces' pool: the first that were sampled.
} view;

enum { EMPTY_VIEW, KERNEL_VIEW, FIRST_PROCESS_VIEW };

typedef struct {
  uint64_t address;
  uint32_t version, frame;
} cached_frame;

typedef struct {
  uint32_t view, count;
} waiting_run;

// An address that is not in the cache.
typedef struct {
  uint64_t address;
  uint32_t view;
  uint32_t index;  // In `frames`.
  // What holds it:
  uint32_t code, mapping;  // Either may be NO_ID.
  range_map node;
  uint64_t rel_pc;
} miss;

struct frame_finder {
  builder *builder;
  id_vec *frames;
  VEC(view) views;
  uint32_t last_version, view_of[REALM_OTHER + 1];
  cached_frame *cache;
  size_t cache_mask;
  u64_vec waiting;
  VEC(waiting_run) runs;
  VEC(miss) misses;
  size_t settled;  // Of those.
};

static view fresh_view(frame_finder *f, range_map mapped, jit_version code) {
  f->last_version += 3;
  return (view){f->last_version, f->last_version - 1, f->last_version - 2, mapped, code, 0, {0}};
}

frame_finder *finder_create(builder *b, id_vec *frames) {
  uint64_t wanted = source_stamp(b->input)->size / FILE_BYTES_PER_CACHED_FRAME;
  size_t count = MIN_CACHED_FRAMES;
  while (count < min_u64(wanted, MAX_CACHED_FRAMES)) count *= 2;
  frame_finder *f = mem_alloc(1, sizeof *f);
  *f = (frame_finder){b, frames, .cache_mask = count - 1};
  f->cache = mem_alloc_table(count, sizeof *f->cache);
  for (int i = 0; i < FIRST_PROCESS_VIEW; i++) {
    view empty = fresh_view(f, 0, (jit_version){0});
    vec_push(&f->views, empty);
  }
  f->view_of[REALM_KERNEL] = KERNEL_VIEW;
  return f;
}

void finder_free(frame_finder *f) {
  vec_free(&f->views);
  vec_free(&f->waiting);
  vec_free(&f->runs);
  vec_free(&f->misses);
  mem_free(f->cache);
  mem_free(f);
}

// ---- Views ----

static bool keeps_pinned(const ranges *pool, const view *v, range_map mapped) {
  for (uint32_t i = 0; i < v->pinned_count; i++) {
    const range *old = &pool->nodes.items[v->pinned[i]];
    const range *now = ranges_next(pool, mapped, old->start);
    if (!now || now->start != old->start || now->end != old->end || now->id != old->id) {
      return false;
    }
  }
  return true;
}

// Returns false if the view has no room for it.
static bool pin(const ranges *pool, view *v, range_map node) {
  for (uint32_t i = 0; i < v->pinned_count; i++) {
    if (pool->nodes.items[v->pinned[i]].start == pool->nodes.items[node].start) return true;
  }
  if (v->pinned_count == PINNED_RANGES) return false;
  v->pinned[v->pinned_count++] = node;
  return true;
}

static void change_view(frame_finder *f, view *v, range_map mapped, jit_version code) {
  if (!v->version) {
    *v = fresh_view(f, mapped, code);
    return;
  }
  finder_settle(f);
  v->version = ++f->last_version;
  if (v->jit.code != code.code) v->code_version = ++f->last_version;
  if (v->jit.files != code.files || !keeps_pinned(&f->builder->spaces.pool, v, mapped)) {
    v->pinned_version = ++f->last_version;
    v->pinned_count = 0;
  }
  v->space = mapped;
  v->jit = code;
}

static inline void update_view(frame_finder *f, uint32_t id, range_map mapped, jit_version code) {
  view *v = &f->views.items[id];
  if (!v->version || v->space != mapped || v->jit.code != code.code) {
    change_view(f, v, mapped, code);
  }
}

void finder_enter(frame_finder *f, const sample_setting *now) {
  if (f->waiting.count >= WAITING_ADDRESSES) finder_settle(f);
  // The JIT tracker only knows the present.
  if (side_files_are_due(&f->builder->side_files, now->sample_index, now->upid, now->ts)) {
    finder_settle(f);
    side_files_advance(f->builder, now->sample_index, now->upid, now->ts);
  }
  update_view(f, KERNEL_VIEW, now->kernel, (jit_version){0});
  f->view_of[REALM_USER] = EMPTY_VIEW;
  if (now->upid == NO_ID) return;
  uint32_t id = FIRST_PROCESS_VIEW + now->upid;
  vec_fill_to(&f->views, (size_t)id + 1, 0);
  update_view(f, id, now->user, jit_version_of(&f->builder->jit, now->upid));
  f->view_of[REALM_USER] = id;
}

uint32_t finder_version(const frame_finder *f, realm where) {
  return f->views.items[f->view_of[where]].version;
}

// ---- The cache ----

static inline cached_frame *cache_entry(const frame_finder *f, uint32_t view_id, uint64_t address) {
  return &f->cache[(address + view_id) * UINT64_C(0x9e3779b97f4a7c15) >> 40 & f->cache_mask];
}

// Which of the versions an entry has cannot be predicted, so they are compared without branches.
static inline bool holds(const cached_frame *cached, const view *v, uint64_t address) {
  int current = (cached->version == v->version) + (cached->version == v->code_version) +
                (cached->version == v->pinned_version);
  return cached->address == address && current;
}

void finder_add(frame_finder *f, realm where, const uint64_t *addresses, size_t count) {
  uint32_t view_id = f->view_of[where];
  if (!f->runs.count || vec_last(&f->runs).view != view_id) {
    vec_push(&f->runs, (waiting_run){view_id, 0});
  }
  vec_append(&f->waiting, addresses, count);
  vec_last(&f->runs).count += (uint32_t)count;
}

// Gives each waiting address its frame, or else lists it as a miss.
static void try_cache(frame_finder *f) {
  vec_reserve(f->frames, f->frames->count + f->waiting.count);
  vec_reserve(&f->misses, f->misses.count + f->waiting.count);
  const uint64_t *address = f->waiting.items;
  for (size_t i = 0, at = 0; i < f->runs.count; i++) {
    waiting_run run = f->runs.items[i];
    for (size_t end = at + run.count; at < end; at++) {
      __builtin_prefetch(cache_entry(f, run.view, address[at]));
    }
  }
  size_t index = f->frames->count;
  for (size_t i = 0; i < f->runs.count; i++) {
    waiting_run run = f->runs.items[i];
    const view v = f->views.items[run.view];
    for (size_t end = index + run.count; index < end; index++, address++) {
      const cached_frame *cached = cache_entry(f, run.view, *address);
      f->frames->items[index] = cached->frame;
      if (holds(cached, &v, *address)) continue;
      f->misses.items[f->misses.count++] =
          (miss){.address = *address, .view = run.view, .index = (uint32_t)index};
    }
  }
  f->frames->count = index;
  f->waiting.count = f->runs.count = 0;
}

// ---- Misses ----

static void locate(frame_finder *f, miss *m) {
  builder *b = f->builder;
  const view *v = &f->views.items[m->view];
  m->code = m->mapping = NO_ID;
  m->rel_pc = m->address;
  if (v->jit.code) {
    m->code = side_files_code(b, m->view - FIRST_PROCESS_VIEW, m->address);
  }
  if (m->code != NO_ID) {
    jit_fetch_frame(b, m->code, m->address);
    return;
  }
  const range *mapped = ranges_next(&b->spaces.pool, v->space, m->address);
  if (mapped && mapped->start <= m->address) {
    m->node = (range_map)(mapped - b->spaces.pool.nodes.items);
    m->mapping = mapped->id;
    m->rel_pc = mapping_rel_pc(mapping_at(b, m->mapping), m->address);
  }
  stacks_fetch_frame(&b->stacks, m->mapping, m->rel_pc);
}

static uint32_t frame_of_miss(frame_finder *f, const miss *m) {
  builder *b = f->builder;
  view *v = &f->views.items[m->view];
  uint32_t id = NO_ID, version = m->code == NO_ID ? v->version : v->code_version;
  if (v->jit.code) {
    id = side_files_frame(b, m->view - FIRST_PROCESS_VIEW, m->address, m->code, m->mapping);
  }
  if (id == NO_ID) {
    id = stacks_frame(&b->stacks, m->mapping, m->rel_pc, NULL);
    if (m->mapping != NO_ID && pin(&b->spaces.pool, v, m->node)) version = v->pinned_version;
  }
  *cache_entry(f, m->view, m->address) = (cached_frame){m->address, version, id};
  return id;
}

// Only locate() can be interrupted, and it can run again.
void finder_settle(frame_finder *f) {
  try_cache(f);
  while (f->settled < f->misses.count) {
    size_t end = min_u64(f->settled + MISSES_TOGETHER, f->misses.count);
    for (size_t i = f->settled; i < end; i++) locate(f, &f->misses.items[i]);
    for (; f->settled < end; f->settled++) {
      const miss *m = &f->misses.items[f->settled];
      f->frames->items[m->index] = frame_of_miss(f, m);
    }
  }
  f->misses.count = f->settled = 0;
}

uint32_t finder_frame(frame_finder *f, realm where, uint64_t address) {
  finder_settle(f);
  miss m = {.address = address, .view = f->view_of[where]};
  const cached_frame *cached = cache_entry(f, m.view, address);
  if (holds(cached, &f->views.items[m.view], address)) return cached->frame;
  locate(f, &m);
  return frame_of_miss(f, &m);
}
