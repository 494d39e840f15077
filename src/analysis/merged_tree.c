#include "analysis/merged_tree.h"

#include "analysis/stack_walk.h"

enum { MAX_NODES = 1 << 28 };

// Inlining can make billions of nodes from a small file, so they are counted before any is made.
static void check_size(const catalog *c, const question *q, const event_costs *event) {
  if (!q->inlined && c->profile->stacks.callsites.count <= MAX_NODES) return;
  const uint32_t *chains = c->chain_starts.items;
  uint64_t count = 0;
  for (stack_walk w = stack_walk_start(c, q, BY_FRAME, event); stack_walk_step(&w);) {
    for (size_t i = w.kept; i < w.entries.count; i++) {
      uint32_t frame_id = w.entries.items[i].key;
      count += q->inlined ? chains[frame_id + 1] - chains[frame_id] : 1;
    }
    if (count > MAX_NODES) fail(FAIL_USAGE, "over the limit of %d frames in a tree", MAX_NODES);
  }
}

void tree_start(merged_tree *tree, const catalog *c, const question *q, event_costs *event) {
  check_size(c, q, event);
  vec_fill_to(&tree->child_by_key, c->functions.count, 0);
  tree->event = event;
  tree->node = NULL;
  tree->nodes.count = 0;
  vec_push(&tree->nodes, (tree_node){0});
  id_vec *path = &tree->path;
  for (stack_walk w = stack_walk_start(c, q, BY_FUNCTION, event); stack_walk_step(&w);) {
    // What the last stack had where this one differs is the new branch's elder sibling.
    uint32_t elder = w.kept < path->count ? path->items[w.kept] : 0;
    for (path->count = w.kept; path->count < w.entries.count; elder = 0) {
      stack_entry entry = w.entries.items[path->count];
      tree_node *nodes = tree->nodes.items;
      uint32_t id = (uint32_t)tree->nodes.count, parent = path->count ? vec_last(path) : 0;
      *(elder ? &nodes[elder].next_sibling : &nodes[parent].first_child) = id;
      vec_push(&tree->nodes, (tree_node){.key = entry.key, .inlined = entry.inlined});
      vec_push(path, id);
      checkpoint_at(id);
    }
    tree->nodes.items[vec_last(path)].self = (uint32_t)w.index + 1;
  }
  path->count = 0;
}

// Gives `kept` the samples and the children of `merged`.
static void absorb(merged_tree *tree, tree_node *kept, const tree_node *merged) {
  kept->inlined &= merged->inlined;
  tally *selves = tree->event->selves.items;
  if (!kept->self) {
    kept->self = merged->self;
  } else if (merged->self) {
    tally_add(&selves[kept->self - 1], selves[merged->self - 1]);
  }
  if (!merged->first_child) return;
  tree_node *last = &tree->nodes.items[merged->first_child];
  while (last->next_sibling) {
    checkpoint_at(++tree->steps);
    last = &tree->nodes.items[last->next_sibling];
  }
  last->next_sibling = kept->first_child;
  kept->first_child = merged->first_child;
}

// Returns the first of them.
static uint32_t merge_children(merged_tree *tree, uint32_t parent) {
  tree_node *nodes = tree->nodes.items;
  uint32_t first = nodes[parent].first_child, *child_by_key = tree->child_by_key.items;
  if (!first || !nodes[first].next_sibling) return first;
  for (uint32_t *link = &nodes[parent].first_child; *link;) {
    checkpoint_at(++tree->steps);
    tree_node *child = &nodes[*link];
    uint32_t *kept = &child_by_key[child->key];
    if (*kept) {
      absorb(tree, &nodes[*kept], child);
      *link = child->next_sibling;
    } else {
      *kept = *link;
      link = &child->next_sibling;
    }
  }
  for (uint32_t id = first; id; id = nodes[id].next_sibling) {
    checkpoint_at(++tree->steps);
    child_by_key[nodes[id].key] = 0;
  }
  return first;
}

bool tree_step(merged_tree *tree) {
  checkpoint_at(++tree->steps);
  uint32_t id = tree->node ? tree->next : merge_children(tree, 0);
  tree->entered = id != 0;
  if (tree->entered) {
    vec_push(&tree->path, id);
    tree->next = merge_children(tree, id);
  } else if (tree->path.count) {
    id = tree->path.items[--tree->path.count];
    tree->next = tree->nodes.items[id].next_sibling;
  }
  tree->node = &tree->nodes.items[id];
  return id != 0;
}

void tree_free(merged_tree *tree) {
  vec_free(&tree->nodes);
  vec_free(&tree->path);
  vec_free(&tree->child_by_key);
}
