// The names and source lines of frames, found when first asked for. Ask only once no record can
// change them. Strings are pooled.
#ifndef PROFILE_NAMES_H
#define PROFILE_NAMES_H

#include "profile/mapped.h"

// The function at a mapping's rel_pc, or NULL. Makes no frame.
const char *mapping_function(profile *p, uint32_t mapping_id, uint64_t rel_pc);

// simpleperf files the symbols of a module whose file it lacks under the kernel. The function that
// they give for a mapping that has a binary, or NULL. Interruptible.
const char *module_name_under_kernel(profile *p, const mapping *m, uint64_t rel_pc);

// stack_profile_frame.name: the trace's own name, else the enclosing symbol, else NULL.
const char *frame_name(profile *p, uint32_t frame_id);

// The name that analyses use: the deobfuscated one, else frame_name() unless it is a placeholder,
// else the outermost of a symbol set that the trace carries, else NULL. Opens no DWARF.
const char *frame_function(profile *p, uint32_t frame_id);

// The source file of a native function whose binary has others of its name, or NULL. The first is
// for code that mapping_function() has named. Interruptible.
const char *mapping_defined_in(profile *p, uint32_t mapping_id, uint64_t rel_pc);
const char *frame_defined_in(profile *p, uint32_t frame_id);

// Appends the lines that DWARF has for an address, innermost first. Interruptible.
void mapping_lines(profile *p, uint32_t mapping_id, uint64_t rel_pc, source_lines *chain);

// The first notes an address whose lines will be wanted, and the second reads the DWARF of all
// those on several threads. What an interruption cuts off is read when its turn comes.
void mapping_expect_lines(profile *p, uint32_t mapping_id, uint64_t rel_pc);
void read_expected_lines(profile *p);

typedef struct {
  source_line source;
  uint32_t set;  // The id of the set's first row.
  bool inlined;
} symbol_row;

// stack_profile_symbol. Sets are made in the order of their frames, so their ids do not depend on
// which frame is asked for first.
typedef struct {
  VEC(symbol_row) rows;
  id_vec first_row;  // By frame: its set, or NO_ID.
  source_lines scratch;
  found_lines found;
  // Of reading ahead:
  size_t frames_foreseen;
  pair_vec coming;  // A binary to an address in it.
  u64_vec addresses;
} symbol_sets;

// The frame's symbol set, or NO_ID: the rows from that id on that have it as their `set`, innermost
// first. It comes from the trace, a JIT's line table or DWARF.
uint32_t frame_symbol_set(profile *p, uint32_t frame_id);

#endif
