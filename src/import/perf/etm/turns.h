// Decoders that run side by side share the file and the binaries, and take turns to read them.
#ifndef IMPORT_PERF_ETM_TURNS_H
#define IMPORT_PERF_ETM_TURNS_H

#include "base/worker.h"

typedef struct {
  pthread_mutex_t lock;
  region *memory;  // The trace's, which nothing else uses meanwhile.
} turns;

// Runs `work` in that region while the others wait; or just runs it, if `t` is NULL. Interruptible.
void take_turn(turns *t, work_fn *work, void *context);

#endif
