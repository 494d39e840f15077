#include "import/perf/auxtrace/recording.h"

aux_recording *aux_recording_of(trace *t) {
  static const char KEY;
  return trace_part(t, &KEY, sizeof(aux_recording));
}

int64_t aux_time(const aux_clock *clock, uint64_t counter) {
  if (!clock->known) return NO_VALUE;
  counter = clock->cycles + ((counter - clock->cycles) & clock->mask);
  // In two parts, so that the product does not overflow.
  uint64_t high = counter >> clock->shift, low = counter - (high << clock->shift);
  return (int64_t)(clock->zero + high * clock->multiplier +
                   (low * clock->multiplier >> clock->shift));
}

static int64_t or_end(int64_t ts) { return ts == NO_VALUE ? INT64_MAX : ts; }

uint32_t aux_thread(const trace *t, const aux_recording *r, int64_t tid, int64_t ts) {
  uint32_t utid = tasks_find_thread(&t->tasks, tid);
  while (utid < r->earlier_holder.count && r->earlier_holder.items[utid] != NO_ID &&
         t->tasks.threads.items[utid].start_ts > or_end(ts)) {
    utid = r->earlier_holder.items[utid];
  }
  return utid;
}

range_map aux_user_space(trace *t, uint32_t utid, int64_t ts) {
  uint32_t upid = utid == NO_ID ? NO_ID : t->tasks.threads.items[utid].upid;
  return upid < t->spaces.processes.count ? spaces_at(&t->spaces, upid, or_end(ts)) : 0;
}

range_map aux_kernel_space(trace *t, int64_t ts) {
  return spaces_at(&t->spaces, KERNEL_UPID, or_end(ts));
}
