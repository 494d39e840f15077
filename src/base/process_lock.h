// A lock for state that the whole process shares. Use it in place of a static pthread mutex: after
// fork(), the child does not wait for a thread that only its parent has. It needs no fork handler,
// which would have to be kept from running while the library is unloaded. A zeroed one is free.
//
// Hold it briefly, since a wait cannot be interrupted, and never fail() while it is held.
#ifndef BASE_PROCESS_LOCK_H
#define BASE_PROCESS_LOCK_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/types.h"

typedef struct {
  _Atomic pid_t holder;  // The process whose thread has it, or 0.
} process_lock;

// Takes the lock. Returns false if it was held at a fork() that made this process: what it guards
// may then be half-changed, and is best forgotten without being freed.
bool process_lock_take(process_lock *lock);
void process_lock_release(process_lock *lock);

// For an object with a lock or threads of its own, or with a temporary file, which a child would
// share with its parent. Keep process_id() from when it was made, and use it only in that process.
pid_t process_id(void);

#endif
