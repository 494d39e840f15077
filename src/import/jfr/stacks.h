// Turns a chunk's stack traces into callsites.
#ifndef IMPORT_JFR_STACKS_H
#define IMPORT_JFR_STACKS_H

#include "builder/builder.h"
#include "builder/stack_series.h"
#include "import/jfr/chunk.h"

enum { KNOWN_FRAME_TYPES = 8 };

typedef struct {
  uint64_t key;
  bool is_known, is_inlined;
} frame_type;

// Set `builder` in a zeroed one.
typedef struct {
  builder *builder;
  VEC(struct frame_run) runs;  // Innermost first.
  // A chunk's stacks repeat few runs many times, so the frames of recent ones are kept by a hash,
  // with their bytes.
  struct known_run *known;
  size_t known_count;  // A power of two.
  frame_type types[KNOWN_FRAME_TYPES];
  source_lines chain;
  listed_stack stack;
} stack_maker;

// That of the stack with this key, which is of `type`. An event that has none gets one frame
// without a name. `offset` is the event's, for the stats.
uint32_t jfr_callsite(stack_maker *m, jfr_chunk *c, const jfr_type *type, uint64_t key,
                      uint64_t offset);

// Call it after each chunk.
void stack_maker_free(stack_maker *m);

#endif
