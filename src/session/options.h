// The arguments of CREATE VIRTUAL TABLE: a path, then options. They live in the current region.
#ifndef SESSION_OPTIONS_H
#define SESSION_OPTIONS_H

#include "base/text.h"

typedef struct {
  int64_t pid;  // NO_VALUE if the option names none.
  const char *path;
} jit_option;

// Paths are absolute.
typedef struct {
  const char *path;
  const char *folder;  // The trace's own.
  VEC(const char *) symbol_folders;
  bool no_symbols;  // symbols='none'
  const char *kallsyms;
  VEC(jit_option) jit_files;
  bool demangle;
  text identity;  // Equal bytes mean equal options.
} options;

// Parses arguments as SQLite hands them over, quotes included. Relative paths are taken from
// `base`. Fails with FAIL_USAGE. Touches no file.
void options_parse(options *o, const char *base, int count, const char *const *arguments);

bool options_equal(const options *a, const options *b);

#endif
