// Processes and threads over time. A pid or tid means its latest holder, so readers report events
// in time order. Readers set names and other fields directly. A zeroed tracker is empty.
#ifndef PROFILE_TASKS_H
#define PROFILE_TASKS_H

#include "base/map.h"
#include "base/vec.h"

typedef struct {
  int64_t pid, start_ts, end_ts, uid;
  const char *name, *cmdline;
  uint32_t parent;
} process;

typedef struct {
  int64_t tid, start_ts, end_ts;
  const char *name;
  uint32_t upid;
} thread;

typedef struct {
  VEC(process) processes;
  VEC(thread) threads;
  map by_pid, by_tid;
  // The last call of tasks_thread() and its answer, while that holds.
  int64_t repeated_pid, repeated_tid;
  uint32_t repeated_plus_one;
} tasks;

// NO_ID if it has not been seen.
uint32_t tasks_find_process(const tasks *t, int64_t pid);
uint32_t tasks_find_thread(const tasks *t, int64_t tid);

// The holder of the pid, made if there is none.
uint32_t tasks_process(tasks *t, int64_t pid);

// The holder of the tid, made if there is none or it belongs to another process. `pid` may be
// NO_VALUE; the thread then joins its process when a later call names it.
uint32_t tasks_thread(tasks *t, int64_t pid, int64_t tid);

// A new holder of the pid or tid, whatever came before. `ts` and `pid` may be NO_VALUE.
uint32_t tasks_start_process(tasks *t, int64_t pid, int64_t ts);
uint32_t tasks_start_thread(tasks *t, int64_t pid, int64_t tid, int64_t ts);

bool tasks_is_main_thread(const tasks *t, uint32_t utid);

#endif
