// Finds a binary's files.
#ifndef SYMBOLS_LOCATE_H
#define SYMBOLS_LOCATE_H

#include "symbols/binary.h"

// Interruptible.
void locate_binary(const recording *r, binary *b);

// Finds another file that belongs to a binary, such as a .dwo or an alternate debug file: in the
// `symbols` folders, beside `near`, and at its recorded path. Returns a pooled path or NULL.
const char *locate_companion(const symbol_options *o, strings *pool, const char *path,
                             const char *build_id, const char *near);

#endif
