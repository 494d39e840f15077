#include "base/process_lock.h"

#include <time.h>
#include <unistd.h>

enum { SPINS = 200, PAUSE_NS = 50000 };

pid_t process_id(void) { return getpid(); }

bool process_lock_take(process_lock *lock) {
  pid_t self = process_id();
  for (size_t tries = 0;; tries++) {
    pid_t holder = lock->holder;
    if (holder != self && atomic_compare_exchange_strong(&lock->holder, &holder, self)) {
      return holder == 0;
    }
    if (tries >= SPINS) nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
  }
}

void process_lock_release(process_lock *lock) { lock->holder = 0; }
