// The little that unwinding has to know of x86-64 code: what a precise sample's instruction did to
// the stack.
#ifndef BUILDER_UNWIND_INSTRUCTION_H
#define BUILDER_UNWIND_INSTRUCTION_H

#include "builder/builder.h"

typedef struct {
  bool returns;
  uint8_t size;  // If it may change the rule and goes on to the next instruction; else 0.
} instruction;

// At a run-time address. All zeros if the mapping's code is not at hand. Interruptible.
instruction instruction_at(builder *b, uint32_t mapping_id, uint64_t address);

#endif
