// Reads symbol tables and names frames on another thread, while the stack pass goes on.
#ifndef PROFILE_PRELOAD_H
#define PROFILE_PRELOAD_H

#include "profile/profile.h"

typedef struct preloader preloader;

preloader *preloader_create(profile *p);

// A work_fn on a preloader. Starts on the frames so far, if the thread is free. Interruptible.
void preloader_run(void *context);

// Must follow on every way out, and before any name is looked up. What is unnamed is left for the
// look-up. Returns the thread's failure, or NULL.
const failure *preloader_stop(preloader *loader);

#endif
