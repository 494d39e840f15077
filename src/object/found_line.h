// Where in its source a binary says that an address is.
#ifndef OBJECT_FOUND_LINE_H
#define OBJECT_FOUND_LINE_H

#include "base/vec.h"

// One function of an inline chain. What is unknown is NULL or 0.
typedef struct {
  const char *function, *file;
  uint32_t line, start_line;
} found_line;

typedef VEC(found_line) found_lines;

#endif
