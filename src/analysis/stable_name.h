// What stays of a function's name from one build or run to the next. All take linear time.
#ifndef ANALYSIS_STABLE_NAME_H
#define ANALYSIS_STABLE_NAME_H

#include "base/text.h"

// Replaces `out` with the name less all that the steps below drop, and less a compiler's clone
// suffixes, V8's tier, and the line of a script's function that has a name.
void stable_name(text *out, const char *name);

// Rust's "::h0123456789abcdef" and "crate[01234567]", and the addresses in Java's hidden classes.
void drop_hashes(text *name);

// Leaves the last part of each path or URL.
void drop_folders(text *name);

#endif
