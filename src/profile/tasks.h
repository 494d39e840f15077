// Processes and threads. A reused pid or tid has a row for each holder.
#ifndef PROFILE_TASKS_H
#define PROFILE_TASKS_H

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
  bool may_join_late;  // The task pass may give a thread of the record pass its process.
} tasks;

static inline bool tasks_is_main_thread(const tasks *t, uint32_t utid) {
  const thread *candidate = &t->threads.items[utid];
  return candidate->upid != NO_ID && t->processes.items[candidate->upid].pid == candidate->tid;
}

#endif
