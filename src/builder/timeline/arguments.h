// The arguments of slices, as pooled JSON objects.
#ifndef BUILDER_TIMELINE_ARGUMENTS_H
#define BUILDER_TIMELINE_ARGUMENTS_H

#include "base/strings.h"

// The members of both, either of which may be NULL. Where both have a key, `later` counts.
const char *arguments_merge(strings *pool, text *scratch, const char *earlier, const char *later);

#endif
