#include "builder/tasks.h"

uint32_t tasks_find_process(const task_tracker *t, int64_t pid) {
  return map_get(&t->by_pid, (uint64_t)pid, 0);
}

uint32_t tasks_find_thread(const task_tracker *t, int64_t tid) {
  return map_get(&t->by_tid, (uint64_t)tid, 0);
}

uint32_t tasks_start_process(task_tracker *t, int64_t pid, int64_t ts) {
  vec_push(
      &t->rows->processes,
      (process){.pid = pid, .start_ts = ts, .end_ts = NO_VALUE, .uid = NO_VALUE, .parent = NO_ID});
  t->repeated_plus_one = 0;
  map_put(&t->by_pid, (uint64_t)pid, 0, vec_last_id(&t->rows->processes));
  return vec_last_id(&t->rows->processes);
}

uint32_t tasks_process(task_tracker *t, int64_t pid) {
  uint32_t upid = tasks_find_process(t, pid);
  return upid != NO_ID ? upid : tasks_start_process(t, pid, NO_VALUE);
}

static uint32_t process_if_known(task_tracker *t, int64_t pid) {
  return pid == NO_VALUE ? NO_ID : tasks_process(t, pid);
}

uint32_t tasks_start_thread(task_tracker *t, int64_t pid, int64_t tid, int64_t ts) {
  uint32_t upid = process_if_known(t, pid);
  vec_push(&t->rows->threads,
           (thread){.tid = tid, .start_ts = ts, .end_ts = NO_VALUE, .upid = upid});
  t->repeated_plus_one = 0;
  map_put(&t->by_tid, (uint64_t)tid, 0, vec_last_id(&t->rows->threads));
  return vec_last_id(&t->rows->threads);
}

static uint32_t look_up_thread(task_tracker *t, int64_t pid, int64_t tid) {
  uint32_t utid = tasks_find_thread(t, tid);
  uint32_t upid = process_if_known(t, pid);
  if (utid != NO_ID) {
    thread *known = &t->rows->threads.items[utid];
    if (known->upid == NO_ID) known->upid = upid;
    if (upid == NO_ID || known->upid == upid) return utid;
  }
  return tasks_start_thread(t, pid, tid, NO_VALUE);
}

uint32_t tasks_thread(task_tracker *t, int64_t pid, int64_t tid) {
  if (t->repeated_plus_one && t->repeated_pid == pid && t->repeated_tid == tid) {
    return t->repeated_plus_one - 1;
  }
  uint32_t utid = look_up_thread(t, pid, tid);
  t->repeated_pid = pid;
  t->repeated_tid = tid;
  t->repeated_plus_one = utid + 1;
  return utid;
}
