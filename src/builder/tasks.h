// Follows processes and threads over time. A pid or tid means its latest holder, so importers
// report events in time order. They set names and other fields in the rows.
#ifndef BUILDER_TASKS_H
#define BUILDER_TASKS_H

#include "base/map.h"
#include "profile/tasks.h"

// Set `rows` in a zeroed one.
typedef struct {
  tasks *rows;
  map by_pid, by_tid;
  // The last call of tasks_thread() and its answer, while that holds.
  int64_t repeated_pid, repeated_tid;
  uint32_t repeated_plus_one;
} task_tracker;

// NO_ID if it has not been seen.
uint32_t tasks_find_process(const task_tracker *t, int64_t pid);
uint32_t tasks_find_thread(const task_tracker *t, int64_t tid);

// The holder of the pid, made if there is none.
uint32_t tasks_process(task_tracker *t, int64_t pid);

// The holder of the tid, made if there is none or it belongs to another process. `pid` may be
// NO_VALUE; the thread then joins its process when a later call names it.
uint32_t tasks_thread(task_tracker *t, int64_t pid, int64_t tid);

// A new holder of the pid or tid, whatever came before. `ts` and `pid` may be NO_VALUE.
uint32_t tasks_start_process(task_tracker *t, int64_t pid, int64_t ts);
uint32_t tasks_start_thread(task_tracker *t, int64_t pid, int64_t tid, int64_t ts);

#endif
