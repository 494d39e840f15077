// The table of functions, lines and inlining that Go's runtime needs, and that stripping therefore
// leaves: .gopclntab, as Go 1.18 and later write it. What is damaged reads as absent.
#ifndef OBJECT_GO_GO_TABLE_H
#define OBJECT_GO_GO_TABLE_H

#include "object/dwarf/sections.h"
#include "object/found_line.h"
#include "object/symtab.h"

// A zeroed one is not open yet.
typedef struct {
  debug_file *file;
  bool opened, has_start_lines;
  uint8_t instruction_size;
  uint32_t count, added;
  uint64_t text, function_data;  // Addresses that offsets count from. The second may be 0.
  reader names, unit_files, files, programs, functions;
} go_table;

// Adds its functions. Their names last as long as the region. Interruptible.
void go_add_symbols(go_table *go, const found_file *image, symtab *table);

// Appends the inline chain at an ELF address, innermost first, or nothing. Interruptible.
void go_lines_at(go_table *go, const found_file *image, uint64_t address, strings *pool,
                 found_lines *chain);

#endif
