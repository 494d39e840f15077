#include "analysis/totals.h"

#include "analysis/heaviest.h"

typedef struct {
  tally self, total;
  tally before;  // All that the walk had passed when it entered the outermost node with this key.
  uint32_t key;
  uint32_t open;  // Nodes with this key on the walk's path.
} key_sum;

// One tree's costs by key. Its memory is used again for the next tree.
typedef struct {
  VEC(key_sum) sums;
  id_vec by_key;
  pair_vec order;  // Of `sums`.
} key_sums;

static key_sum *sum_for(key_sums *k, uint32_t key) {
  vec_fill_to(&k->by_key, (size_t)key + 1, 0xff);
  if (k->by_key.items[key] == NO_ID) {
    vec_push(&k->sums, (key_sum){.key = key});
    k->by_key.items[key] = vec_last_id(&k->sums);
  }
  return &k->sums.items[k->by_key.items[key]];
}

// A key's total is what the walk passes between entering and leaving its outermost nodes.
static void add_up(key_sums *k, const cost_tree *tree) {
  for (size_t i = 0; i < k->sums.count; i++) k->by_key.items[k->sums.items[i].key] = NO_ID;
  k->sums.count = 0;
  tally passed = {0};
  for (tree_walk w = walk_start(tree); walk_step(&w);) {
    const tree_node *node = &tree->nodes.items[w.node];
    key_sum *sum = sum_for(k, node->key);
    if (w.entered) {
      if (sum->open++ == 0) sum->before = passed;
      tally_add(&sum->self, tree->selves.items[node->self]);
      tally_add(&passed, tree->selves.items[node->self]);
    } else if (--sum->open == 0) {
      tally_add(&sum->total,
                (tally){passed.samples - sum->before.samples, passed.weight - sum->before.weight});
    }
  }
  order_reset(&k->order, k->sums.count);
  HEAVIEST_FIRST(&k->order, k->sums.items, total.weight);
}

static void free_sums(key_sums *k) {
  vec_free(&k->sums);
  vec_free(&k->by_key);
  vec_free(&k->order);
}

static const key_sum *ranked(const key_sums *k, size_t rank) {
  checkpoint_at(rank);
  return &k->sums.items[k->order.items[rank].value];
}

static total_row *add_row(total_rows *rows, const cost_tree *tree, const function *f,
                          const key_sum *sum) {
  vec_push(rows, (total_row){.event = tree->event,
                             .name = f->name,
                             .mapping_name = f->mapping_name,
                             .self = sum->self,
                             .total = sum->total});
  return &vec_last(rows);
}

static total_rows totals_by(trace *t, const question *q, tree_keys keys) {
  const catalog *c = catalog_of(t);
  total_rows rows = {0};
  key_sums k = {0};
  trees *all = trees_open(t, q, keys);
  for (const cost_tree *tree; (tree = trees_next(all));) {
    add_up(&k, tree);
    HEAVIEST_FIRST(&k.order, k.sums.items, self.weight);
    vec_reserve(&rows, rows.count + k.sums.count);
    for (size_t i = 0; i < k.sums.count; i++) {
      const key_sum *sum = ranked(&k, i);
      if (keys == BY_PLACE) {
        const place *p = &c->places.items[sum->key];
        total_row *row = add_row(&rows, tree, &c->functions.items[p->function], sum);
        row->file = p->file;
        row->line = p->line;
      } else {
        add_row(&rows, tree, &c->functions.items[sum->key], sum)->event_weight = tree->total.weight;
      }
    }
  }
  free_sums(&k);
  return rows;
}

total_rows function_totals(trace *t, const question *q) { return totals_by(t, q, BY_FUNCTION); }

total_rows line_totals(trace *t, const question *q) { return totals_by(t, q, BY_PLACE); }

typedef struct {
  uint32_t caller, callee;  // Functions. An outermost frame's caller is NO_ID.
} call;

typedef struct {
  VEC(call) all;
  map by_functions;
} calls;

// Replaces each node's function with the call that leads to it, after its children have used it.
static void key_by_call(cost_tree *tree, calls *known) {
  for (tree_walk w = walk_start(tree); walk_step(&w);) {
    if (w.entered) continue;
    tree_node *node = &tree->nodes.items[w.node];
    uint32_t caller = w.path.count ? tree->nodes.items[vec_last(&w.path)].key : NO_ID;
    uint32_t *slot = map_slot(&known->by_functions, caller, node->key);
    if (*slot == NO_ID) {
      vec_push(&known->all, (call){caller, node->key});
      *slot = vec_last_id(&known->all);
    }
    node->key = *slot;
  }
}

total_rows call_totals(trace *t, const question *q) {
  const function *functions = catalog_of(t)->functions.items;
  total_rows rows = {0};
  key_sums k = {0};
  calls known = {0};
  trees *all = trees_open(t, q, BY_FUNCTION);
  for (cost_tree *tree; (tree = trees_next(all));) {
    key_by_call(tree, &known);
    add_up(&k, tree);
    for (size_t i = 0; i < k.sums.count; i++) {
      const key_sum *sum = ranked(&k, i);
      call edge = known.all.items[sum->key];
      if (edge.caller == NO_ID) continue;
      total_row *row = add_row(&rows, tree, &functions[edge.callee], sum);
      row->caller = functions[edge.caller].name;
      row->caller_mapping_name = functions[edge.caller].mapping_name;
    }
  }
  free_sums(&k);
  vec_free(&known.all);
  map_free(&known.by_functions);
  return rows;
}
