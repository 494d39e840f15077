// Goes through an event's stacks, each as an array of keys such as functions. Only the part that
// differs from the stack before is rewritten, so a whole walk takes one step for each callsite
// reached, however deep the stacks. Interruptible without being resumable.
#ifndef ANALYSIS_STACK_WALK_H
#define ANALYSIS_STACK_WALK_H

#include "analysis/costs.h"

typedef enum {
  BY_FRAME,
  BY_FUNCTION,  // Of the catalog, with inlined ones if the question asks.
  BY_PLACE,     // Of the catalog.
} key_kind;

typedef struct {
  uint32_t key;
  bool inlined;
} stack_entry;

typedef struct {
  uint32_t callsite, entries_end;
} path_step;

typedef struct {
  // The current stack:
  size_t index;              // In the event's arrays.
  VEC(stack_entry) entries;  // Outermost first.
  size_t kept;               // How many of them the stack before had too.

  const event_costs *event;
  const callsite *callsites;
  const uint32_t *keys;    // By frame or chain entry. NULL if a frame is its own key.
  const uint32_t *chains;  // The catalog's chain_starts, or NULL for one key a frame.
  VEC(path_step) path;
  size_t left, end;  // The stacks still to come have the indexes from `left` - 1 down to `end`.
} stack_walk;

stack_walk stack_walk_start(const catalog *c, const question *q, key_kind keys,
                            const event_costs *event);

// Returns false, having freed the walk's memory, at the end.
bool stack_walk_step(stack_walk *w);

#endif
