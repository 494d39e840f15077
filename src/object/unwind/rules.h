// How to find the caller at each address of a binary. libdwarf is asked once for all addresses
// that share a rule, and its answer is kept in the table.
#ifndef OBJECT_UNWIND_RULES_H
#define OBJECT_UNWIND_RULES_H

#include "object/dwarf/library.h"
#include "object/found_file.h"

typedef struct {
  register_rule cfa, return_address;
  bool is_signal_frame;
  bool swap;  // Of the expressions.
  uint8_t count;
  register_rule changed[];  // The other registers that are not the same in the caller.
} frame_rule;

typedef struct unwind_table unwind_table;

// The rule at an ELF address of a 64-bit binary, or NULL. It lasts until the next call. `*table`
// starts as NULL, and the files are the same in every call. Fails with FAIL_INPUT past a limit.
// Interruptible.
const frame_rule *unwind_rule_at(unwind_table **table, const found_file *image,
                                 const found_file *debug, uint64_t address);

// The same for the .eh_frame of one piece of generated code, which it is taken to follow at the
// next multiple of 8. The rule is put in `memory`. Interruptible.
const frame_rule *unwind_rule_in(const byte_vec *eh_frame, bool swap, uint64_t code_size,
                                 uint64_t offset, arena *memory);

// A copy, with its expressions, that does not need the table.
const frame_rule *frame_rule_copy(const frame_rule *rule, arena *memory);

#endif
