// Kernel symbols in the form of /proc/kallsyms: from the `kallsyms` option, the trace, perf's cache
// or the running kernel, whichever comes first. They are read once, when first needed.
#ifndef SYMBOLS_KALLSYMS_H
#define SYMBOLS_KALLSYMS_H

#include "symbols/binary.h"

typedef struct kallsyms {
  const symtab *table;  // At the addresses of the file. Empty if none could be used.
  uint64_t slide;       // Recorded address minus the file's: KASLR moves the kernel at each boot.
  const char *path;     // NULL if the trace carries them.
  const char *refusal;  // Why none could be used, or NULL.
} kallsyms;

// Interruptible.
const kallsyms *kallsyms_read(const recording *r);

#endif
