// Lets threads take turns at data that is for one thread at a time. Turns are meant to be short,
// so a thread that waits for one does not sleep at first.
#ifndef BASE_TURN_H
#define BASE_TURN_H

#include "base/worker.h"

typedef struct {
  pthread_mutex_t lock;
  atomic_uint waiting;
  region *memory;  // Of the data.
  failure breakage;
} turns;

#define TURNS_IN(region) ((turns){.lock = PTHREAD_MUTEX_INITIALIZER, .memory = (region)})

// Runs `work` in the data's region while other threads wait. After a failure that may have left
// the data half-changed, every turn fails in the same way. Interruptible.
void turn_take(turns *t, work_fn *work, void *context);

// Whether a long turn should end.
static inline bool turn_is_wanted(const turns *t) {
  return atomic_load_explicit(&t->waiting, memory_order_relaxed);
}

// Waits until no other thread does, for one that would else take turn after turn. Interruptible.
void turn_give_way(const turns *t);

#endif
