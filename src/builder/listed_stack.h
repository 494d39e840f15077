// Makes the callsite of a stack that comes as a whole list, as those of Perfetto and pprof do. A
// zeroed one is ready. It serves one `stacks`.
#ifndef BUILDER_LISTED_STACK_H
#define BUILDER_LISTED_STACK_H

#include "profile/stacks.h"

typedef struct {
  uint32_t frame, hash, callsite;
} stack_step;

typedef struct {
  id_vec frames;  // Root first. The caller fills it.
  VEC(stack_step) last;
} listed_stack;

// The callsite of `frames`, or of as many as the depth limit allows. NO_ID if there are none.
uint32_t listed_callsite(listed_stack *list, stacks *into);

void listed_stack_free(listed_stack *list);

#endif
