// What the machine that runs the query can add to a trace that was recorded on its kernel.
#ifndef SYMBOLS_HOST_H
#define SYMBOLS_HOST_H

#include "profile/profile.h"

// The `path` of a found_file that is this process's own vdso. Compare the pointer.
extern const char HOST_VDSO_PATH[];

// A copy of that vdso, or NULL.
file *host_vdso(void);

// Whether the trace names this machine and its kernel release: weaker than a build id.
bool host_made_trace(const profile *p);

// The folder where perf keeps copies of sampled binaries, or NULL.
const char *host_build_id_cache(profile *p);

// The running kernel's build id, or NULL.
const char *host_kernel_build_id(profile *p);

#endif
