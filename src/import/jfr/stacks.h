// Turns a chunk's stack traces into callsites.
#ifndef IMPORT_JFR_STACKS_H
#define IMPORT_JFR_STACKS_H

#include "builder/builder.h"
#include "builder/stack_series.h"
#include "import/jfr/chunk.h"

typedef struct {
  source_line line;
  uint32_t mapping;
  bool inlined;
} java_frame;

// Set `builder` in a zeroed one.
typedef struct {
  builder *builder;
  VEC(java_frame) frames;  // Innermost first.
  source_lines chain;
  listed_stack stack;
} stack_maker;

// That of the stack with this key, which is of `type`. An event that has none gets one frame
// without a name. `offset` is the event's, for the stats.
uint32_t jfr_callsite(stack_maker *m, jfr_chunk *c, const jfr_type *type, uint64_t key,
                      uint64_t offset);

void stack_maker_free(stack_maker *m);

#endif
