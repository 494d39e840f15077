// Files that people bring and that no importer reads, with what to do about each.
#ifndef SESSION_OTHER_FORMATS_H
#define SESSION_OTHER_FORMATS_H

#include "io/source.h"

typedef struct {
  const char *what, *advice;
} other_format;

// NULL if it is none of them. Reads a bounded prefix.
const other_format *other_format_of(source *input);

#endif
