// Where a trace's binaries are looked for, and how their names are written. Paths are absolute.
#ifndef SYMBOLS_OPTIONS_H
#define SYMBOLS_OPTIONS_H

#include "base/vec.h"

typedef VEC(const char *) folder_list;

typedef struct {
  const char *folder;  // The trace's own.
  folder_list symbol_folders;
  folder_list source_folders;  // The only ones from which source text is read.
  bool no_symbols;             // symbols='none'
  const char *kallsyms;
  bool demangle;
  uint64_t scope;  // That of a cache_keeper, for one of a set of traces; else 0.
} symbol_options;

#endif
