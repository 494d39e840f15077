// Reads symbol tables and names frames on another thread, while the stack pass goes on.
#ifndef SYMBOLS_PRELOAD_H
#define SYMBOLS_PRELOAD_H

#include "session/trace.h"

// Starts on the frames so far, if the query wants names and the thread is free.
// Interruptible.
void symbols_preload(trace *t);

// Must follow on every way out, and before any name is looked up. What is unnamed is left for the
// look-up. Returns the thread's failure, or NULL.
const failure *symbols_end_preload(trace *t);

#endif
