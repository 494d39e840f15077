#include "analysis/cost_tree.h"

#include "analysis/sample_set.h"
#include "base/sort.h"

enum { MAX_NODES = INT32_MAX };

// The costs of one event.
typedef struct {
  const char *name;
  id_vec costs;  // Counted through all of the trace's sources in turn.
} event_costs;

struct trees {
  trace *trace;
  span set;
  const uint32_t *keys;    // By frame or chain entry. NULL if a frame is its own key.
  const uint32_t *chains;  // The catalog's chain_starts, or NULL for one key a frame.
  VEC(event_costs) events;
  pair_vec order;  // Of `events`.
  size_t done;
  uint32_t *node_of;  // By callsite: its innermost node in the current tree, or 0.
  id_vec leaves;      // The callsites that have samples in the current tree.
  uint64_t magnitude;
  cost_tree tree;
};

void question_prepare(trace *t, const question *q) {
  // A blob that is no set at all is refused before the trace is read.
  if (q->set.at) sample_set_check(q->set, NO_ID);
  trace_finish_stacks(t);
  if (q->set.at) sample_set_check(q->set, t->stacks.callsites.count);
  (q->inlined ? catalog_add_lines : catalog_add_functions)(t);
}

static void group_by_event(trees *all) {
  trace *t = all->trace;
  map by_name = {0};
  event_costs *event = NULL;
  size_t first = 0;
  for (size_t s = 0; s < t->cost_sources.count; s++) {
    const cost_source *costs = t->cost_sources.items[s];
    size_t count = costs->count(t);
    if (count >= NO_ID - first) fail(FAIL_USAGE, "over the limit of %u samples", NO_ID);
    for (size_t i = 0; i < count; i++) {
      checkpoint_at(i);
      cost c;
      if (!costs->read(t, i, &c)) continue;
      if (!event || event->name != c.event) {
        uint32_t *slot = map_slot(&by_name, (uintptr_t)c.event, 0);
        if (*slot == NO_ID) {
          vec_push(&all->events, (event_costs){.name = c.event});
          *slot = vec_last_id(&all->events);
          vec_push(&all->order, (pair){(uintptr_t)(c.event ? c.event : ""), *slot});
        }
        event = &all->events.items[*slot];
      }
      vec_push(&event->costs, (uint32_t)(first + i));
    }
    first += count;
  }
  map_free(&by_name);
  sort_pairs_by_text(&all->order, &(sorter){0});
}

trees *trees_open(trace *t, const question *q, tree_keys keys) {
  const catalog *c = catalog_of(t);
  trees *all = mem_alloc(1, sizeof *all);
  all->trace = t;
  all->set = q->set;
  if (keys == BY_PLACE || (keys == BY_FUNCTION && q->inlined)) {
    all->chains = c->chain_starts.items;
    all->keys = keys == BY_PLACE ? c->chain_places.items : c->chain_functions.items;
  } else if (keys == BY_FUNCTION) {
    all->keys = c->frame_functions.items;
  }
  all->node_of = mem_alloc(t->stacks.callsites.count, sizeof *all->node_of);
  if (!q->set.at) group_by_event(all);
  return all;
}

// Adds the nodes of a callsite and of those above it, up to the first that the tree has.
static void add_path(trees *all, uint32_t callsite_id) {
  cost_tree *tree = &all->tree;
  const callsite *callsites = all->trace->stacks.callsites.items;
  uint32_t below = 0;
  for (; callsite_id != NO_ID && !all->node_of[callsite_id];
       callsite_id = callsites[callsite_id].parent) {
    uint32_t frame_id = callsites[callsite_id].frame;
    uint32_t at = all->chains ? all->chains[frame_id] : frame_id;
    uint32_t end = all->chains ? all->chains[frame_id + 1] : frame_id + 1;
    all->node_of[callsite_id] = (uint32_t)tree->nodes.count;
    for (; at < end; at++) {
      vec_push(&tree->nodes, (tree_node){.key = all->keys ? all->keys[at] : at,
                                         .first_child = below,
                                         .inlined = at + 1 < end});
      below = vec_last_id(&tree->nodes);
      checkpoint_at(below);
    }
    if (below >= MAX_NODES) fail(FAIL_USAGE, "over the limit of %d frames in a tree", MAX_NODES);
  }
  tree_node *above = &tree->nodes.items[callsite_id == NO_ID ? 0 : all->node_of[callsite_id]];
  tree->nodes.items[below].next_sibling = above->first_child;
  above->first_child = below;
}

static uint64_t magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }

static void add_cost(trees *all, const cost *c) {
  cost_tree *tree = &all->tree;
  all->magnitude = range_end(all->magnitude, max_u64(magnitude(c->samples), magnitude(c->weight)));
  if (all->magnitude > INT64_MAX) {
    fail(FAIL_USAGE, "the weights of %s overflow a 64-bit integer: give sample_set() smaller ones",
         tree->event ? tree->event : "these samples");
  }
  if (!all->node_of[c->callsite]) add_path(all, c->callsite);
  tree_node *node = &tree->nodes.items[all->node_of[c->callsite]];
  if (!node->self) {
    vec_push(&tree->selves, (tally){0});
    vec_push(&all->leaves, c->callsite);
    node->self = vec_last_id(&tree->selves);
  }
  tally_add(&tree->selves.items[node->self], (tally){c->samples, c->weight});
  tally_add(&tree->total, (tally){c->samples, c->weight});
}

static void add_event(trees *all, event_costs *event) {
  trace *t = all->trace;
  const cost_source *const *costs = t->cost_sources.items;
  size_t first = 0, end = (*costs)->count(t);
  all->tree.event = event->name;
  for (size_t i = 0; i < event->costs.count; i++) {
    checkpoint_at(i);
    size_t index = event->costs.items[i];
    while (index >= end) {
      first = end;
      end += (*++costs)->count(t);
    }
    cost c;
    (*costs)->read(t, index - first, &c);
    add_cost(all, &c);
  }
  vec_free(&event->costs);
}

static void add_set(trees *all) {
  for (size_t i = 0, count = sample_set_count(all->set); i < count; i++) {
    checkpoint_at(i);
    cost c = sample_set_entry(all->set, i);
    add_cost(all, &c);
  }
}

static void clear_tree(trees *all) {
  const callsite *callsites = all->trace->stacks.callsites.items;
  for (size_t i = 0; i < all->leaves.count; i++) {
    checkpoint_at(i);
    uint32_t id = all->leaves.items[i];
    for (; id != NO_ID && all->node_of[id]; id = callsites[id].parent) all->node_of[id] = 0;
  }
  all->leaves.count = all->tree.nodes.count = all->tree.selves.count = 0;
  all->magnitude = 0;
  all->tree.total = (tally){0};
  vec_fill_to(&all->tree.nodes, 1, 0);
  vec_fill_to(&all->tree.selves, 1, 0);
}

static void close_trees(trees *all) {
  vec_free(&all->events);
  vec_free(&all->order);
  vec_free(&all->leaves);
  vec_free(&all->tree.nodes);
  vec_free(&all->tree.selves);
  mem_free(all->node_of);
  mem_free(all);
}

cost_tree *trees_next(trees *all) {
  size_t count = all->set.at ? sample_set_count(all->set) > 0 : all->order.count;
  if (all->done == count) {
    close_trees(all);
    return NULL;
  }
  clear_tree(all);
  if (all->set.at) {
    add_set(all);
  } else {
    add_event(all, &all->events.items[all->order.items[all->done].value]);
  }
  all->done++;
  return &all->tree;
}

// Gives `kept` the samples and the children of `merged`.
static void absorb(cost_tree *tree, tree_node *kept, const tree_node *merged) {
  kept->inlined &= merged->inlined;
  if (kept->self) {
    tally_add(&tree->selves.items[kept->self], tree->selves.items[merged->self]);
  } else {
    kept->self = merged->self;
  }
  if (!merged->first_child) return;
  tree_node *last = &tree->nodes.items[merged->first_child];
  while (last->next_sibling) last = &tree->nodes.items[last->next_sibling];
  last->next_sibling = kept->first_child;
  kept->first_child = merged->first_child;
}

// `seen` holds, by key, the child that has it, and is zeroed again afterwards.
static void merge_children(cost_tree *tree, uint32_t parent, id_vec *seen) {
  tree_node *nodes = tree->nodes.items;
  uint32_t first = nodes[parent].first_child;
  if (!first || !nodes[first].next_sibling) return;
  for (uint32_t *link = &nodes[parent].first_child; *link;) {
    checkpoint_at(*link);
    tree_node *child = &nodes[*link];
    vec_fill_to(seen, (size_t)child->key + 1, 0);
    uint32_t *kept = &seen->items[child->key];
    if (*kept) {
      absorb(tree, &nodes[*kept], child);
      *link = child->next_sibling;
    } else {
      *kept = *link;
      link = &child->next_sibling;
    }
  }
  for (uint32_t id = first; id; id = nodes[id].next_sibling) seen->items[nodes[id].key] = 0;
}

void tree_merge(cost_tree *tree, id_vec *seen) {
  merge_children(tree, 0, seen);
  // The walk has already noted a node's first child on entering it, and merging keeps that one.
  for (tree_walk w = walk_start(tree); walk_step(&w);) {
    if (w.entered) merge_children(tree, w.node, seen);
  }
}
