// Finds a function's call-frame instructions in .eh_frame or .debug_frame. libdwarf's own list
// takes an allocation for every function, and is lost whole to one entry that it does not know.
#ifndef OBJECT_UNWIND_FRAME_INDEX_H
#define OBJECT_UNWIND_FRAME_INDEX_H

#include "base/sort.h"
#include "object/dwarf/library.h"
#include "object/dwarf/sections.h"

// Set the first two fields and zero the rest.
typedef struct {
  debug_file *file;
  section_id section;
  pair_vec starts;  // A function's address to its entry's offset.
  uint64_t read_to;
  bool read, sorted;
  sorter sorter;
} frame_index;

typedef struct {
  frame_program program;
  uint64_t return_column;
  bool is_signal_frame;
} frame_entry;

// Returns false if no entry covers `address`, or the one that does is damaged. The instructions
// are those up to `address`, are fit for libdwarf, and stay where they are. Interruptible.
bool frame_index_find(frame_index *index, uint64_t address, frame_entry *out);

#endif
