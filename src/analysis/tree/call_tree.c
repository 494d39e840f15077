#include "analysis/tree/call_tree.h"

#include <inttypes.h>

#include "analysis/heaviest.h"
#include "analysis/tree/inverted_tree.h"

// ---- A draft, in which only parents come first ----

typedef struct {
  const summary *summary;
  size_t count;
  uint32_t *parents, *keys;  // A key may have KEY_IS_INLINED.
  uint32_t *payees;  // By a sum's place plus 1: the node that gets its cost, or NO_ID. Optional.
} draft;

static draft draft_of(const summary *s, const event_part *part) {
  size_t count = (size_t)part->count + 1;
  draft d = {s, count, mem_resize(NULL, count, sizeof *d.parents),
             .keys = mem_resize(NULL, count, sizeof *d.keys)};
  d.parents[0] = d.keys[0] = NO_ID;
  bool is_alone = part->count == s->sums.count;  // Then a sum's id is its place.
  for (size_t i = 1; i < count; i++) {
    checkpoint_at(i);
    const cost_sum *sum = part_sum(s, part, i - 1);
    uint32_t above = sum->above;
    d.parents[i] = (is_alone || above == NO_ID ? above : s->sums.items[above].count) + 1U;
    d.keys[i] = sum->key | (sum->is_inlined ? KEY_IS_INLINED : 0);
  }
  return d;
}

static uint32_t function_at(const draft *d, size_t node) {
  return key_function(d->summary, d->keys[node] & ~KEY_IS_INLINED);
}

enum {
  HOLDS = 1,   // Its path holds the view's function.
  LEADS = 2,   // Its own does, or one below it.
  MERGES = 4,  // The view may make one node of it and another. Most need no search for a twin.
};

// By node.
static uint8_t *mark_nodes(const draft *d, const tree_view *view) {
  const code_table *code = &d->summary->code;
  uint8_t *by_function = mem_alloc(code->functions.count, sizeof *by_function);
  text scratch = {0};
  for (uint32_t id = 0; id < code->functions.count; id++) {
    checkpoint_at(id);
    const function *f = &code->functions.items[id];
    if (view->through && function_is_called(f, view->through, &scratch)) by_function[id] |= HOLDS;
    if (!view->keys || f->rank == NO_ID || view->keys[id] == id) continue;
    by_function[id] |= MERGES;
    by_function[view->keys[id]] |= MERGES;
  }
  uint8_t *marks = mem_resize(NULL, d->count, sizeof *marks);
  marks[0] = view->through ? MERGES : HOLDS;
  for (size_t i = 1; i < d->count; i++) {
    checkpoint_at(i);
    marks[i] = marks[d->parents[i]] | by_function[function_at(d, i)];
  }
  for (size_t i = d->count - 1; i > 0; i--) {
    checkpoint_at(i);
    if (!(marks[i] & (HOLDS | LEADS))) continue;
    marks[i] |= LEADS;
    marks[d->parents[i]] |= LEADS;
  }
  vec_free(&scratch);
  mem_free(by_function);
  return marks;
}

// Keeps the stacks that the view wants, and makes one node of siblings that it gives one key.
static void narrow(draft *d, const tree_view *view) {
  uint8_t *marks = mark_nodes(d, view);
  uint32_t *become = mem_resize(NULL, d->count, sizeof *become), kept = 1;
  map children = {0};
  become[0] = 0;
  for (size_t i = 1; i < d->count; i++) {
    checkpoint_at(i);
    uint32_t parent = d->parents[i], key = d->keys[i] & ~KEY_IS_INLINED;
    uint32_t inlined = d->keys[i] & KEY_IS_INLINED;
    bool is_cut_off = view->through && view->is_cut &&
                      (view->inverted ? marks[parent] & HOLDS : !(marks[i] & HOLDS));
    become[i] = become[parent];
    if (!(marks[i] & LEADS) || is_cut_off) continue;
    if (view->keys) key = view->keys[key];
    uint32_t alone = NO_ID;
    uint32_t *child = marks[i] & MERGES ? map_slot(&children, become[i], key) : &alone;
    if (*child == NO_ID) {
      d->parents[kept] = become[i];
      d->keys[kept] = key | inlined;
      *child = kept++;
    }
    d->keys[become[i] = *child] &= key | inlined;
  }
  for (size_t i = 1; i < d->count; i++) become[i] = marks[i] & HOLDS ? become[i] : NO_ID;
  map_free(&children);
  mem_free(marks);
  d->count = kept;
  d->payees = become;
}

// ---- In order ----

// By node: itself and all below it.
static uint32_t *subtree_sizes(const uint32_t *parents, size_t count) {
  uint32_t *sizes = mem_alloc_gradually(count, sizeof *sizes);
  for (size_t i = count; i-- > 0;) {
    checkpoint_at(i);
    sizes[i]++;
    if (i) sizes[parents[i]] += sizes[i];
  }
  return sizes;
}

// The order may leave out nodes that have no siblings.
static uint32_t *outline_positions(const uint32_t *parents, const uint32_t *sizes, size_t count,
                                   const pair_vec *order) {
  // First the places between a node and its parent.
  uint32_t *positions = mem_alloc_gradually(count, sizeof *positions);
  uint32_t *taken = mem_alloc_gradually(count, sizeof *taken);
  for (size_t rank = 0; rank < order->count; rank++) {
    checkpoint_at(rank);
    size_t i = order->items[rank].value;
    if (i == 0) continue;
    positions[i] = taken[parents[i]];
    taken[parents[i]] += sizes[i];
  }
  for (size_t i = 1; i < count; i++) {
    checkpoint_at(i);
    positions[i] += positions[parents[i]] + 1;
  }
  mem_free(taken);
  return positions;
}

static uint32_t *positions_by_name(const draft *d) {
  uint32_t *sizes = subtree_sizes(d->parents, d->count);
  pair_vec order = {0};
  for (size_t i = 1; i < d->count; i++) {
    checkpoint_at(i);
    if (sizes[i] + 1 == sizes[d->parents[i]]) continue;
    vec_push(&order, (pair){d->summary->code.functions.items[function_at(d, i)].rank, i});
  }
  sort_pairs(&order, &(sorter){0});
  uint32_t *positions = outline_positions(d->parents, sizes, d->count, &order);
  vec_free(&order);
  mem_free(sizes);
  return positions;
}

static void place_nodes(call_node *nodes, const draft *d, const event_part *part) {
  uint32_t *positions = positions_by_name(d);
  nodes[0] = (call_node){.key = NO_ID, .parent = NO_ID};
  for (size_t i = 1; i < d->count; i++) {
    checkpoint_at(i);
    nodes[positions[i]] = (call_node){.key = d->keys[i] & ~KEY_IS_INLINED,
                                      .parent = positions[d->parents[i]],
                                      .inlined = d->keys[i] >= KEY_IS_INLINED};
  }
  for (uint32_t i = 1; i <= part->count; i++) {
    checkpoint_at(i);
    uint32_t payee = d->payees ? d->payees[i] : i;
    tally self = part_sum(d->summary, part, i - 1)->self;
    if (payee != NO_ID && (self.samples || self.weight))
      tally_add(&nodes[positions[payee]].self, self);
  }
  mem_free(positions);
}

void call_tree_make(call_tree *o, const summary *s, const event_part *part, const tree_view *view) {
  draft d = draft_of(s, part);
  if (view->through || view->keys) narrow(&d, view);
  o->nodes.count = o->widths.count = 0;
  vec_reserve(&o->nodes, d.count);
  call_node *nodes = o->nodes.items;
  place_nodes(nodes, &d, part);
  mem_free(d.parents);
  mem_free(d.keys);
  mem_free(d.payees);
  for (size_t i = 1; i < d.count; i++) {
    checkpoint_at(i);
    nodes[i].depth = nodes[nodes[i].parent].depth + 1;
  }
  for (size_t i = d.count - 1; i > 0; i--) {
    checkpoint_at(i);
    tally_add(&nodes[i].total, nodes[i].self);
    tally_add(&nodes[nodes[i].parent].total, nodes[i].total);
    nodes[nodes[i].parent].children++;
  }
  o->nodes.count = d.count;
}

void call_tree_free(call_tree *o) {
  mem_free_gradually(o->nodes.items, o->nodes.capacity * sizeof *o->nodes.items);
  vec_free(&o->matched);
  vec_free(&o->widths);
}

int64_t *call_tree_widths(const call_tree *o) {
  int64_t *widths = mem_alloc_gradually(o->nodes.count, sizeof *widths);
  if (o->widths.count) return memcpy(widths, o->widths.items, o->nodes.count * sizeof *widths);
  for (size_t i = o->nodes.count; i-- > 0;) {
    checkpoint_at(i);
    widths[i] += imaxabs(o->nodes.items[i].self.weight);
    if (i) widths[o->nodes.items[i].parent] += widths[i];
  }
  return widths;
}

uint32_t *call_tree_positions(const call_tree *o, const pair_vec *order) {
  size_t count = o->nodes.count;
  uint32_t *parents = mem_resize(NULL, count, sizeof *parents);
  for (size_t i = 0; i < count; i++) {
    checkpoint_at(i);
    parents[i] = o->nodes.items[i].parent;
  }
  uint32_t *sizes = subtree_sizes(parents, count);
  uint32_t *positions = outline_positions(parents, sizes, count, order);
  mem_free(sizes);
  mem_free(parents);
  return positions;
}

static void add_tree_rows(tree_rows *rows, summary *s, const tree_view *view, const char *event,
                          const call_tree *o) {
  const call_node *nodes = o->nodes.items;
  pair_vec order = {0};
  order_reset(&order, o->nodes.count);
  HEAVIEST_FIRST(&order, nodes, total.weight);
  uint32_t *positions = call_tree_positions(o, &order);
  if (!view->inverted) HEAVIEST_FIRST(&order, nodes, self.weight);

  uint32_t first = (uint32_t)rows->count;
  vec_reserve(rows, rows->count + order.count);
  uint32_t *ids = mem_alloc_gradually(order.count, sizeof *ids);
  for (size_t rank = 0; rank < order.count; rank++) {
    checkpoint_at(rank);
    size_t i = order.items[rank].value;
    ids[i] = i ? (uint32_t)rows->count++ : NO_ID;
  }
  for (size_t i = 1; i < order.count; i++) {
    checkpoint_at(i);
    rows->items[ids[i]] = (tree_row){.event = event,
                                     .function = name_of(s, nodes[i].key),
                                     .self = nodes[i].self,
                                     .total = nodes[i].total,
                                     .parent = ids[nodes[i].parent],
                                     .depth = nodes[i].depth - 1,
                                     .position = first + positions[i] - 1};
  }
  mem_free(ids);
  mem_free(positions);
  vec_free(&order);
}

tree_rows call_tree_rows(summary *s, const tree_view *view) {
  tree_rows rows = {0};
  call_tree o = {0};
  size_t at = 0;
  for (const event_part *part; (part = summary_next_part(s, &at));) {
    call_tree_make(&o, s, part, view);
    if (view->inverted) call_tree_invert(&o, &(tree_detail){0});
    add_tree_rows(&rows, s, view, part_event(s, part)->name, &o);
  }
  call_tree_free(&o);
  return rows;
}
