// How to find the caller at each address of a binary. libdwarf is asked once for all addresses
// that share a rule, and its answer is kept as long as the trace.
#ifndef OBJECT_UNWIND_RULES_H
#define OBJECT_UNWIND_RULES_H

#include "object/dwarf/library.h"
#include "symbols/binary.h"

typedef struct {
  register_rule cfa, return_address;
  bool is_signal_frame;
  bool swap;  // Of the expressions.
  uint8_t count;
  register_rule changed[];  // The other registers that are not the same in the caller.
} frame_rule;

// The rule at an ELF address of a located 64-bit binary, or NULL. Interruptible.
const frame_rule *frame_rule_at(binary *b, uint64_t address);

#endif
