// Where a unit's functions are, and the calls that were inlined in them.
#ifndef OBJECT_DWARF_SCOPES_H
#define OBJECT_DWARF_SCOPES_H

#include "object/dwarf/units.h"

// A function, or one inlined copy of it.
typedef struct {
  uint64_t entry_offset;
  uint32_t caller;  // NO_ID unless it is inlined.
  uint32_t call_file, call_line;
  // For whoever names it.
  uint32_t start_line;
  bool named;
  uint8_t style;
  const char *name;
} scope;

typedef struct scopes scopes;

// Reads nothing yet.
scopes *scopes_of(unit *u);

// Finds them all. It may run beside that of other units, after unit_read_shared(). Interruptible.
void scopes_read(scopes *s);

// The innermost at an address, or NULL. Interruptible.
scope *scope_at(scopes *s, uint64_t address);

// What it was inlined in, or NULL.
scope *scope_caller(scopes *s, const scope *inner);

#endif
