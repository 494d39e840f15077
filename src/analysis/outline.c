#include "analysis/outline.h"

#include "analysis/heaviest.h"

enum { MAX_STACK_TEXT = 1000 * 1000 * 1000 };  // SQLite's own limit, unless built otherwise.

void outline_make(outline *o, cost_tree *tree) {
  tree_merge(tree, &o->scratch);
  o->nodes.count = 0;
  vec_push(&o->nodes, (outline_node){.key = NO_ID, .parent = NO_ID});
  uint32_t current = 0;
  for (tree_walk w = walk_start(tree); walk_step(&w);) {
    if (w.entered) {
      const tree_node *node = &tree->nodes.items[w.node];
      tally self = tree->selves.items[node->self];
      vec_push(&o->nodes, (outline_node){self, self, node->key, current, (uint32_t)w.path.count,
                                         node->inlined});
      current = vec_last_id(&o->nodes);
    } else {
      const outline_node *left = &o->nodes.items[current];
      current = left->parent;
      tally_add(&o->nodes.items[current].total, left->total);
    }
  }
}

void outline_free(outline *o) {
  vec_free(&o->nodes);
  vec_free(&o->scratch);
}

// By node: its place in an outline whose siblings come in `order`, counting node 0.
static uint32_t *positions_in(const outline *o, const pair_vec *order) {
  const outline_node *nodes = o->nodes.items;
  size_t count = o->nodes.count;
  uint32_t *positions = mem_alloc(count, sizeof *positions);
  uint32_t *taken = mem_alloc(count, sizeof *taken);  // Places below a node that are given out.
  // A node's entry is first its number of descendants, then its distance from its parent.
  for (size_t i = count - 1; i > 0; i--) positions[nodes[i].parent] += positions[i] + 1;
  for (size_t rank = 0; rank < count; rank++) {
    checkpoint_at(rank);
    size_t i = order->items[rank].value;
    if (i == 0) continue;
    uint32_t size = positions[i] + 1;
    positions[i] = taken[nodes[i].parent] + 1;
    taken[nodes[i].parent] += size;
  }
  positions[0] = 0;
  for (size_t i = 1; i < count; i++) positions[i] += positions[nodes[i].parent];
  mem_free(taken);
  return positions;
}

static void add_tree_rows(tree_rows *rows, const catalog *c, const char *event, const outline *o) {
  const outline_node *nodes = o->nodes.items;
  pair_vec order = {0};
  order_reset(&order, o->nodes.count);
  HEAVIEST_FIRST(&order, nodes, total.weight);
  uint32_t *positions = positions_in(o, &order);
  HEAVIEST_FIRST(&order, nodes, self.weight);

  uint32_t first = (uint32_t)rows->count;
  vec_reserve(rows, rows->count + order.count);
  uint32_t *ids = mem_alloc(order.count, sizeof *ids);
  for (size_t rank = 0; rank < order.count; rank++) {
    size_t i = order.items[rank].value;
    ids[i] = i ? (uint32_t)rows->count++ : NO_ID;
  }
  for (size_t i = 1; i < order.count; i++) {
    checkpoint_at(i);
    const function *f = &c->functions.items[nodes[i].key];
    rows->items[ids[i]] = (tree_row){.event = event,
                                     .name = f->name,
                                     .mapping_name = f->mapping_name,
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

tree_rows call_tree(trace *t, const question *q) {
  tree_rows rows = {0};
  outline o = {0};
  trees *all = trees_open(t, q, BY_FUNCTION);
  for (cost_tree *tree; (tree = trees_next(all));) {
    outline_make(&o, tree);
    add_tree_rows(&rows, catalog_of(t), tree->event, &o);
  }
  outline_free(&o);
  return rows;
}

// Functions as folded stacks write them. Those that are written alike share a label.
typedef struct {
  const function *functions;
  strings pool;
  id_vec by_function;
  text scratch;
} labels;

static uint32_t label_id(labels *known, uint32_t function_id) {
  vec_fill_to(&known->by_function, (size_t)function_id + 1, 0xff);
  uint32_t *id = &known->by_function.items[function_id];
  if (*id != NO_ID) return *id;
  known->scratch.count = 0;
  text_puts(&known->scratch, known->functions[function_id].name);
  for (char *at = known->scratch.items; *at; at++) {
    if (*at == ';') *at = ':';
    if ((uint8_t)*at < ' ') *at = ' ';
  }
  return *id = string_id(intern_raw(&known->pool, known->scratch.items, known->scratch.count));
}

static void add_folded_rows(folded_rows *rows, const cost_tree *tree, const strings *pool) {
  arena frames = {0};  // Stays, for the rows.
  folded_rows found = {0};
  const folded_frame *current = NULL;
  for (tree_walk w = walk_start(tree); walk_step(&w);) {
    if (!w.entered) {
      current = current ? current->caller : NULL;
      continue;
    }
    const tree_node *node = &tree->nodes.items[w.node];
    const char *label = pool->all.items[node->key];
    folded_frame entered = {current, label, (current ? current->end + 1 : 0) + string_size(label)};
    current = arena_copy(&frames, &entered, sizeof entered);
    if (!node->self) continue;
    vec_push(&found, (folded_row){tree->event, current, tree->selves.items[node->self]});
  }
  pair_vec order = {0};
  order_reset(&order, found.count);
  HEAVIEST_FIRST(&order, found.items, self.weight);
  for (size_t i = 0; i < order.count; i++) {
    checkpoint_at(i);
    vec_push(rows, found.items[order.items[i].value]);
  }
  vec_free(&order);
  vec_free(&found);
}

folded_rows folded_stacks(trace *t, const question *q) {
  folded_rows rows = {0};
  labels known = {.functions = catalog_of(t)->functions.items};
  id_vec scratch = {0};
  trees *all = trees_open(t, q, BY_FUNCTION);
  for (cost_tree *tree; (tree = trees_next(all));) {
    for (size_t i = 1; i < tree->nodes.count; i++) {
      checkpoint_at(i);
      tree->nodes.items[i].key = label_id(&known, tree->nodes.items[i].key);
    }
    tree_merge(tree, &scratch);
    add_folded_rows(&rows, tree, &known.pool);
  }
  vec_free(&scratch);
  vec_free(&known.by_function);
  return rows;
}

void folded_text(const folded_row *row, text *stack) {
  if (row->leaf->end > MAX_STACK_TEXT) {
    fail(FAIL_USAGE, "a folded stack is over the limit of %d bytes", MAX_STACK_TEXT);
  }
  vec_reserve(stack, row->leaf->end + 1);
  stack->count = row->leaf->end;
  for (const folded_frame *f = row->leaf; f; f = f->caller) {
    size_t start = f->caller ? f->caller->end + 1 : 0;
    memcpy(stack->items + start, f->label, f->end - start);
    stack->items[f->end] = ';';
  }
  stack->items[stack->count] = '\0';
}
