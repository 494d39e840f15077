#include "analysis/summary/stored.h"

#include "analysis/summary/chosen_costs.h"

enum { AHEAD = 16, LONG_STEP = 256 };

// A group that has rows for one in so many callsites gets a sum for every callsite.
enum { DENSE_SHARE = 8 };

// A parent's id is less than its children's, so this takes one sweep down the ids and one up, and
// no links to children.
void callsite_order_make(callsite_order *o, const stacks *s) {
  const callsite *callsites = s->callsites.items;
  size_t count = s->callsites.count;
  if (!o->positions) o->positions = mem_resize(NULL, count, sizeof *o->positions);
  uint32_t *positions = o->positions;
  for (; o->cleared < count; o->cleared++) {
    checkpoint_at(o->cleared);
    positions[o->cleared] = 0;
  }
  // An entry is first the number of callsites below, then the distance from the parent.
  for (; o->swept_down < count; o->swept_down++) {
    checkpoint_at(o->swept_down);
    size_t id = count - 1 - o->swept_down;
    uint32_t parent = callsites[id].parent, size = positions[id] + 1;
    uint32_t *below_parent = parent == NO_ID ? &o->below_roots : &positions[parent];
    positions[id] = *below_parent;
    *below_parent += size;
  }
  for (; o->swept_up < count; o->swept_up++) {
    checkpoint_at(o->swept_up);
    uint32_t parent = callsites[o->swept_up].parent;
    if (parent != NO_ID) positions[o->swept_up] += positions[parent] + 1;
  }
}

// ---- Adding up by callsite ----

typedef struct {
  tally cost;
  uint32_t callsite;
  uint32_t position_plus_one;  // In the order of callsites. 0 if there is no cost.
} callsite_cost;

typedef VEC(callsite_cost) callsite_costs;

typedef struct {
  callsite_costs costs;  // As they came, or if it is dense by position.
  bool is_dense;
} group_costs;

typedef struct {
  const file_question *asked;
  summary_stream *stream;
  const uint32_t *positions;
  VEC(group_costs) groups;
  uint32_t *codes;     // By frame: its code plus 1, or 0.
  id_vec path, stack;  // The callsites of the last stack, and their codes.
} stored_source;

static void add_densely(callsite_cost *dense, const callsite_cost *more) {
  callsite_cost *sum = &dense[more->position_plus_one - 1];
  if (__builtin_add_overflow(sum->cost.samples, more->cost.samples, &sum->cost.samples) ||
      __builtin_add_overflow(sum->cost.weight, more->cost.weight, &sum->cost.weight)) {
    fail(FAIL_USAGE, "the weights overflow a 64-bit integer: give sample_set() smaller ones");
  }
  sum->callsite = more->callsite;
  sum->position_plus_one = more->position_plus_one;
}

static void make_dense(const stored_source *s, group_costs *g) {
  size_t count = s->asked->profile->stacks.callsites.count;
  callsite_cost *dense = mem_alloc_gradually(count, sizeof *dense);
  for (size_t i = 0; i < g->costs.count; i++) {
    checkpoint_at(i);
    add_densely(dense, &g->costs.items[i]);
  }
  vec_free(&g->costs);
  g->costs.items = dense;
  g->costs.count = g->costs.capacity = count;
  g->is_dense = true;
}

static void gather(void *context, uint32_t group, const cost *c, const cost_origin *origin) {
  (void)origin;
  stored_source *s = context;
  tally amount = {c->samples, c->weight};
  if (!s->positions) {
    stream_add(s->stream, group, amount, NULL, 0, 0);
    return;
  }
  callsite_cost added = {amount, c->callsite, s->positions[c->callsite] + 1};
  vec_fill_to(&s->groups, (size_t)group + 1, 0);
  group_costs *g = &s->groups.items[group];
  if (g->is_dense) {
    add_densely(g->costs.items, &added);
    return;
  }
  vec_push(&g->costs, added);
  if (g->costs.count > s->asked->profile->stacks.callsites.count / DENSE_SHARE) make_dense(s, g);
}

static void drop_empty(callsite_costs *costs) {
  size_t kept = 0;
  for (size_t i = 0; i < costs->count; i++) {
    checkpoint_at(i);
    costs->items[kept] = costs->items[i];
    kept += costs->items[i].position_plus_one != 0;
  }
  costs->count = kept;
}

static void sort_by_position(callsite_costs *costs) {
  pair_vec order = {0};
  for (size_t i = 0; i < costs->count; i++) {
    checkpoint_at(i);
    vec_push(&order, (pair){costs->items[i].position_plus_one, i});
  }
  sort_pairs(&order, &(sorter){0});
  callsite_costs sorted = {0};
  vec_reserve(&sorted, order.count);
  for (; sorted.count < order.count; sorted.count++) {
    checkpoint_at(sorted.count);
    sorted.items[sorted.count] = costs->items[order.items[sorted.count].value];
  }
  vec_free(&order);
  vec_free(costs);
  *costs = sorted;
}

// ---- The walk ----

static inline uint32_t code_of(stored_source *s, uint32_t frame_id) {
  if (!s->codes[frame_id]) s->codes[frame_id] = stream_frame(s->stream, frame_id) + 1;
  return s->codes[frame_id] - 1;
}

// Makes the path that of `id`, and returns how many of its steps stay.
static size_t move_path(stored_source *s, const callsite *callsites, uint32_t id) {
  size_t depth = (size_t)callsites[id].depth + 1, old_depth = s->path.count;
  vec_reserve(&s->path, depth);
  vec_reserve(&s->stack, depth);
  s->path.count = depth;
  for (; depth > 0 && (depth > old_depth || s->path.items[depth - 1] != id); depth--) {
    s->path.items[depth - 1] = id;
    id = callsites[id].parent;
  }
  return depth;
}

// A callsite's nearest callers were mostly made with it, and lie just before it.
__attribute__((always_inline)) static inline void fetch_path(const callsite *callsites,
                                                             uint32_t id) {
  enum { NEAREST = 24 };
  for (uint32_t back = 0; back < NEAREST && back <= id; back += CACHE_LINE / sizeof *callsites) {
    __builtin_prefetch(&callsites[id - back]);
  }
}

// Of those groups, the one whose last cost comes last; or NULL if none has any.
static inline group_costs *last_in_order(group_costs *first, const group_costs *end) {
  group_costs *last = NULL;
  for (group_costs *g = first; g < end; g++) {
    if (g->costs.count && (!last || vec_last(&g->costs).position_plus_one >=
                                        vec_last(&last->costs).position_plus_one)) {
      last = g;
    }
  }
  return last;
}

// Takes the costs out of some groups. The order has the newest sibling first, so it goes backwards.
static void walk(stored_source *s, group_costs *first, const group_costs *end) {
  const callsite *callsites = s->asked->profile->stacks.callsites.items;
  s->path.count = 0;
  for (group_costs *g; (g = last_in_order(first, end));) {
    size_t i = --g->costs.count;
    const callsite_cost *at = &g->costs.items[i];
    if (i >= AHEAD) fetch_path(callsites, at[-AHEAD].callsite);
    size_t kept = move_path(s, callsites, at->callsite), depth = s->path.count;
    if (depth - kept > LONG_STEP || i % LONG_STEP == 0 || !stream_naming(s->stream)->is_direct)
      checkpoint();
    for (size_t j = kept; j < depth; j++)
      s->stack.items[j] = code_of(s, callsites[s->path.items[j]].frame);
    stream_add(s->stream, (uint32_t)(g - s->groups.items), at->cost, s->stack.items, depth, kept);
  }
}

// Inlining can make billions of nodes from a small file, so they are counted before any is made.
static void check_size(stored_source *s, const callsite_costs *costs) {
  const callsite *callsites = s->asked->profile->stacks.callsites.items;
  uint64_t nodes = 0;
  for (size_t i = 0; i < costs->count; i++) {
    checkpoint_at(i);
    size_t count, at = move_path(s, callsites, costs->items[i].callsite);
    for (; at < s->path.count; at++, nodes += count) {
      code_entries(stream_naming(s->stream), code_of(s, callsites[s->path.items[at]].frame),
                   &count);
    }
    if (nodes > MAX_TREE_NODES)
      fail(FAIL_USAGE, "over the limit of %d frames in a tree", MAX_TREE_NODES);
  }
}

summary *stored_summary(const file_question *q, const callsite_order *order) {
  const stacks *all = &q->profile->stacks;
  stored_source s = {q, .stream = stream_open(q)};
  if (question_detail(q) != DETAIL_NONE) {
    s.positions = order->positions;
    s.codes = mem_alloc_gradually(all->frames.count, sizeof *s.codes);
  }
  // Frames are named fastest in their own order. And the functions that were not chosen still tell
  // whether a script has changed between two files.
  bool wants_all = !q->question.selection.keys && !q->question.selection.set.at;
  for (uint32_t i = 0; s.codes && i < all->frames.count; i++) {
    checkpoint_at(i);
    if (wants_all || (q->question.is_among_many && all->frames.items[i].notes != NO_ID))
      code_of(&s, i);
  }
  each_chosen_cost(q, s.stream, gather, &s);
  // The events of a sample share its stack, so they share a walk.
  for (size_t i = 0; i < s.groups.count; i += OPEN_STACKS) {
    group_costs *first = s.groups.items + i,
                *end = first + min_u64(OPEN_STACKS, s.groups.count - i);
    for (group_costs *g = first; g < end; g++) {
      (g->is_dense ? drop_empty : sort_by_position)(&g->costs);
      if (q->question.shape == SUM_STACKS && stream_naming(s.stream)->is_inlined)
        check_size(&s, &g->costs);
    }
    walk(&s, first, end);
    for (const group_costs *g = first; g < end; g++)
      mem_free_gradually(g->costs.items, g->costs.capacity * sizeof *g->costs.items);
  }
  vec_free(&s.groups);
  mem_free(s.codes);
  return stream_end(s.stream);
}

// ---- The costs themselves ----

typedef struct {
  const naming *naming;
  stack_entry *marks;  // By callsite: those of its whole stack. NULL if stacks are not tested.
  cost_visitor *visit;
  void *context;
} cost_lister;

static void list_cost(void *context, uint32_t group, const cost *c, const cost_origin *origin) {
  (void)group;
  const cost_lister *l = context;
  stack_entry marks = l->marks ? l->marks[c->callsite] : (stack_entry){0};
  if (marks.focus == l->naming->all_focus && !(marks.flags & ENTRY_IS_IGNORED)) {
    l->visit(l->context, c, origin);
  }
}

void stored_each_cost(const file_question *q, cost_visitor *visit, void *context) {
  const stacks *all = &q->profile->stacks;
  stored_source s = {q, .stream = stream_open(q)};
  cost_lister l = {stream_naming(s.stream), NULL, visit, context};
  if (q->question.selection.keys & TERMS_THAT_TEST_STACKS) {
    s.codes = mem_alloc_gradually(all->frames.count, sizeof *s.codes);
    l.marks = mem_alloc_gradually(all->callsites.count, sizeof *l.marks);
  }
  for (size_t i = 0; l.marks && i < all->callsites.count; i++) {
    checkpoint_at(i);
    const callsite *at = &all->callsites.items[i];
    if (at->parent != NO_ID) l.marks[i] = l.marks[at->parent];
    size_t count;
    uint32_t code = code_of(&s, at->frame);
    for (const stack_entry *entry = code_entries(l.naming, code, &count); count--; entry++) {
      l.marks[i].focus |= entry->focus;
      l.marks[i].flags |= entry->flags;
    }
  }
  each_chosen_cost(q, s.stream, list_cost, &l);
}

typedef struct {
  stored_source source;
  map sums;  // By group and callsite.
  stack_visitor *visit;
  void *context;
} stack_lister;

enum { NOT_CHOSEN = NO_ID - 1 };

static uint32_t sum_of_stack(stored_source *s, uint32_t group, uint32_t callsite_id) {
  const callsite *callsites = s->asked->profile->stacks.callsites.items;
  checkpoint();
  size_t kept = s->codes ? move_path(s, callsites, callsite_id) : 0;
  for (size_t i = kept; s->codes && i < s->path.count; i++) {
    s->stack.items[i] = code_of(s, callsites[s->path.items[i]].frame);
  }
  bool is_chosen = stream_add(s->stream, group, (tally){0}, s->stack.items, s->path.count, kept);
  return is_chosen ? stream_naming(s->stream)->summary->last_sum : NOT_CHOSEN;
}

static void list_stack(void *context, uint32_t group, const cost *c, const cost_origin *origin) {
  stack_lister *l = context;
  uint32_t *sum = map_slot(&l->sums, group, c->callsite);
  if (*sum == NO_ID) *sum = sum_of_stack(&l->source, group, c->callsite);
  if (*sum != NOT_CHOSEN) l->visit(l->context, c, origin, *sum);
}

summary *stored_each_stack(const file_question *q, stack_visitor *visit, void *context) {
  stack_lister l = {{q, .stream = stream_open(q)}, .visit = visit, .context = context};
  if (question_detail(q) != DETAIL_NONE) {
    l.source.codes = mem_alloc_gradually(q->profile->stacks.frames.count, sizeof *l.source.codes);
  }
  each_chosen_cost(q, l.source.stream, list_stack, &l);
  map_free(&l.sums);
  return stream_end(l.source.stream);
}
