// The call tree, with the cost of each node. All here is in the current region, and needs
// question_prepare().
#ifndef ANALYSIS_CALL_TREE_H
#define ANALYSIS_CALL_TREE_H

#include "analysis/merged_tree.h"

// A merged tree as an array, in which a node's descendants follow it. Node 0 is above the
// outermost frames.
typedef struct {
  tally self, total;
  uint32_t key, parent;
  uint32_t depth;  // 0 for node 0.
  bool inlined;
} call_node;

typedef struct {
  VEC(call_node) nodes;
  merged_tree tree;
} call_tree;

// Replaces the tree, which is zeroed at first, with the event's.
void call_tree_make(call_tree *o, const catalog *c, const question *q, event_costs *event);
void call_tree_free(call_tree *o);

// `parent` is an index of the rows. By `position`, each is followed by its subtrees, heaviest
// first.
typedef struct {
  const char *event, *name, *mapping_name;
  tally self, total;
  uint32_t parent, depth, position;
} tree_row;

typedef VEC(tree_row) tree_rows;

// By event, and then by falling self weight.
tree_rows call_tree_rows(const catalog *c, const question *q);

#endif
