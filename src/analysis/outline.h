// The analyses that keep whole stacks: the call tree and folded stacks. Rows come by event and then
// heaviest first, in the current heap. Each needs question_prepare().
#ifndef ANALYSIS_OUTLINE_H
#define ANALYSIS_OUTLINE_H

#include "analysis/cost_tree.h"

// A merged tree as an array, in which a node's descendants follow it. Node 0 is above the
// outermost frames.
typedef struct {
  tally self, total;
  uint32_t key, parent;
  uint32_t depth;  // 0 for node 0.
  bool inlined;
} outline_node;

typedef struct {
  VEC(outline_node) nodes;
  id_vec scratch;
} outline;

// Merges the tree and replaces the outline, which is zeroed at first, with it.
void outline_make(outline *o, cost_tree *tree);
void outline_free(outline *o);

// `parent` is an index of the rows. By `position`, each is followed by its subtrees, heaviest
// first.
typedef struct {
  const char *event, *name, *mapping_name;
  tally self, total;
  uint32_t parent, depth, position;
} tree_row;

typedef VEC(tree_row) tree_rows;

tree_rows call_tree(trace *t, const question *q);

// The text of stacks grows with the square of their depth, so it is written only on request.
typedef struct folded_frame {
  const struct folded_frame *caller;
  const char *label;  // Pooled.
  uint64_t end;       // The length of the stack's text up to and with this label.
} folded_frame;

typedef struct {
  const char *event;
  const folded_frame *leaf;
  tally self;
} folded_row;

typedef VEC(folded_row) folded_rows;

// In a name, a semicolon becomes a colon and a control character a space.
folded_rows folded_stacks(trace *t, const question *q);

// Replaces `stack` with "root;...;leaf".
void folded_text(const folded_row *row, text *stack);

#endif
