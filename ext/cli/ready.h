// The ready queries of sql/, which are compiled in.
#ifndef CLI_READY_H
#define CLI_READY_H

#include "base/types.h"

typedef struct {
  const char *name, *text;
} ready_query;

// Ends with one that is zeroed.
extern const ready_query READY_QUERIES[];

// The name may end in ".sql". Fails with FAIL_USAGE if there is none.
const char *ready_text(const char *name);

// As a subquery. `values` has each parameter's name with its colon, then an expression; then NULL.
const char *ready_subquery(const char *name, const char *const *values);

#endif
