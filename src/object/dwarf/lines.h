// Source lines and inlined functions, from DWARF.
#ifndef OBJECT_DWARF_LINES_H
#define OBJECT_DWARF_LINES_H

#include "profile/profile.h"

// Appends the inline chain at an ELF address of a located binary that has `debug.layout.has_dwarf`,
// innermost first, or nothing. Strings are pooled, and names written in profile_name_style(). A
// NULL outermost function is replaced by the frame's name. Interruptible.
void dwarf_lines_at(profile *p, binary *b, uint64_t address, source_lines *chain);

#endif
