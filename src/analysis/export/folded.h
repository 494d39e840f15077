// Folded stacks. Rows come by event and then heaviest first, in the current region.
#ifndef ANALYSIS_FOLDED_H
#define ANALYSIS_FOLDED_H

#include "analysis/tree/call_tree.h"

// The text of stacks grows with the square of their depth, so it is written only on request.
typedef struct folded_frame {
  const struct folded_frame *caller;
  const char *label;  // Pooled.
  uint64_t end;       // The length of the stack's text up to and with this label.
} folded_frame;

// The stack that was written last. Rows of equal weight come in the tree's order, so most of the
// next one is already there.
typedef struct {
  const folded_frame *leaf;
  text stack;
} folded_writer;

typedef struct {
  const char *event;
  const folded_frame *leaf;
  folded_writer *writer;
  tally self;
} folded_row;

typedef VEC(folded_row) folded_rows;

// In a name, a semicolon becomes a colon and a control character a space.
folded_rows folded_stacks(const summary *s, tree_view view);

// "root;...;leaf", valid until the next call for any of these rows. Interruptible.
span folded_text(const folded_row *row);

// Replaces `out` with the name as a stack has it.
void folded_name(text *out, const char *name);

#endif
