// Source lines and inlined functions, from DWARF.
#ifndef OBJECT_DWARF_LINES_H
#define OBJECT_DWARF_LINES_H

#include "object/dwarf/companions.h"
#include "object/found_line.h"
#include "object/symtab.h"

typedef struct dwarf_lines dwarf_lines;

// Appends the inline chain at an ELF address, innermost first, or nothing. `*lines` starts as NULL,
// and owns the strings; the files are the same in every call. The outermost function is NULL if a
// symbol names it better. Fails with FAIL_INPUT past a limit. Interruptible.
void dwarf_lines_at(dwarf_lines **lines, const dwarf_files *files, uint64_t address,
                    name_style style, found_lines *chain);

// Reads, side by side, the units that those calls will need. It changes no answer. Fails in the
// same way. Interruptible.
void dwarf_lines_read_ahead(dwarf_lines **lines, const dwarf_files *files,
                            const u64_vec *addresses);

#endif
