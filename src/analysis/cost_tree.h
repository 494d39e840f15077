// The tree that every analysis starts from: the callsites that one event's samples reach, each
// labelled with a key such as its function. Work and memory follow the callsites reached, so many
// events or small sets stay cheap.
//
// Everything here only reads the trace, allocates in the current heap, and is interruptible
// without being resumable.
#ifndef ANALYSIS_COST_TREE_H
#define ANALYSIS_COST_TREE_H

#include "analysis/functions.h"

// The arguments of an analysis.
typedef struct {
  span set;      // A sample set, or NULL bytes for the whole trace.
  bool inlined;  // Inlined functions get frames of their own.
} question;

// Checks the set, and pulls from the trace all that trees will need. Unlike the rest, it runs in
// the trace's heap and resumes.
void question_prepare(trace *t, const question *q);

// No sum of one tree's costs overflows: trees_next() refuses an event for which one could.
typedef struct {
  int64_t samples, weight;
} tally;

static inline void tally_add(tally *sum, tally more) {
  sum->samples += more.samples;
  sum->weight += more.weight;
}

// Node 0 stands above the outermost frames, so as a link 0 means none.
typedef struct {
  uint32_t key;
  uint32_t first_child, next_sibling;
  uint32_t self : 31;  // Index in `selves`. Most nodes have no samples, and share entry 0.
  uint32_t inlined : 1;
} tree_node;

typedef struct {
  const char *event, *unit;  // Both NULL for a set.
  tally total;
  VEC(tree_node) nodes;
  VEC(tally) selves;
} cost_tree;

typedef enum {
  BY_FRAME,
  BY_FUNCTION,  // Of the catalog, with inlined ones if the question asks.
  BY_PLACE,     // Of the catalog.
} tree_keys;

// The trees of a question, in the order of their events' names.
typedef struct trees trees;

trees *trees_open(trace *t, const question *q, tree_keys keys);

// The next tree, which the caller may change and the next call replaces. After the last it frees
// `all` and returns NULL.
cost_tree *trees_next(trees *all);

// Makes siblings with one key into one node, which is inlined if all of them were. `seen` is
// scratch space that is zeroed at first and may be kept from tree to tree.
void tree_merge(cost_tree *tree, id_vec *seen);

// For loops whose steps are too short to pay for a checkpoint each.
static inline void checkpoint_at(size_t step) {
  if (step % 1024 == 0) checkpoint();
}

// A depth-first walk, which enters and leaves every node but node 0.
typedef struct {
  const cost_tree *tree;
  id_vec path;  // The nodes entered and not yet left.
  uint32_t next;
  size_t steps;
  // The last step:
  uint32_t node;
  bool entered;
} tree_walk;

static inline tree_walk walk_start(const cost_tree *tree) {
  return (tree_walk){.tree = tree, .next = tree->nodes.items[0].first_child};
}

// Returns false, having freed the walk's memory, at the end.
static inline bool walk_step(tree_walk *w) {
  checkpoint_at(++w->steps);
  w->entered = w->next != 0;
  if (w->entered) {
    w->node = w->next;
    vec_push(&w->path, w->node);
    w->next = w->tree->nodes.items[w->node].first_child;
  } else if (w->path.count) {
    w->node = w->path.items[--w->path.count];
    w->next = w->tree->nodes.items[w->node].next_sibling;
  } else {
    vec_free(&w->path);
    return false;
  }
  return true;
}

#endif
