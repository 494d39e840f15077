// The code symbols of ELF files, at their ELF addresses. Names live in the current region.
#ifndef OBJECT_ELF_SYMBOLS_H
#define OBJECT_ELF_SYMBOLS_H

#include "object/found_file.h"
#include "object/symtab.h"

struct symbol_reading;

// Adds those of .symtab, .dynsym and MiniDebugInfo.
// Interruptible: `*progress` starts as NULL, and ends so.
void elf_read_symbols(const found_file *found, symtab *table, struct symbol_reading **progress);

// Adds the PLT stubs, under the names of the functions that they call. The debug file, if one was
// found, may name more ifuncs.
void elf_read_stubs(const found_file *image, const found_file *debug, symtab *table);

// The address of the symbol with that name, or 0.
uint64_t elf_symbol_address(const found_file *found, const char *name);

#endif
