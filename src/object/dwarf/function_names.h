// The name of a function's entry. Both functions are interruptible.
#ifndef OBJECT_DWARF_FUNCTION_NAMES_H
#define OBJECT_DWARF_FUNCTION_NAMES_H

#include "object/dwarf/units.h"
#include "object/symtab.h"

// What an entry says, with the entries that it refers to. What is absent is NULL or 0.
typedef struct {
  const char *linkage_name, *name;
  uint32_t line, column;
  bool is_in_scopes;  // The language has namespaces or classes, which `name` leaves out.
  // The last of those entries, which lies inside them.
  unit *unit;
  uint64_t offset, tag;
} declaration;

declaration declaration_of(unit *u, uint64_t offset);

// The pooled linkage name, else the plain one with what it lies inside, else NULL. NAMES_MANGLED
// gives either as it is written.
const char *function_name(const declaration *d, strings *pool, name_style style);

#endif
