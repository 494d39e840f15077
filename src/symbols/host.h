// What the machine that runs the query can add to a trace that was recorded on its kernel.
#ifndef SYMBOLS_HOST_H
#define SYMBOLS_HOST_H

#include "symbols/binary.h"

// Whether the trace names this machine and its kernel release: weaker than a build id.
bool host_made_trace(const recording *r);

// The folder where perf keeps copies of sampled binaries, or NULL.
const char *host_build_id_cache(strings *pool);

// The folder where debuginfod's clients keep what they have fetched, or NULL.
const char *host_debuginfod_cache(strings *pool);

// Compares the file at a binary's recorded path with `mapped`. Sets `stamp` if there is one.
path_check host_check_path(const recording *r, const binary *b, file_stamp *stamp);

// The running kernel's build id, or NULL.
const char *host_kernel_build_id(strings *pool);

#endif
