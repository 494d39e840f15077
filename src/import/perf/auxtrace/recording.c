#include "import/perf/auxtrace/recording.h"

static int64_t or_end(int64_t ts) { return ts == NO_VALUE ? INT64_MAX : ts; }

uint32_t aux_thread(const builder *b, const aux_recording *r, int64_t tid, int64_t ts) {
  uint32_t utid = tasks_find_thread(&b->tasks, tid);
  while (utid < r->earlier_holder.count && r->earlier_holder.items[utid] != NO_ID &&
         thread_at(b, utid)->start_ts > or_end(ts)) {
    utid = r->earlier_holder.items[utid];
  }
  return utid;
}

range_map aux_user_space(builder *b, uint32_t utid, int64_t ts) {
  uint32_t upid = utid == NO_ID ? NO_ID : thread_at(b, utid)->upid;
  return upid < b->spaces.processes.count ? spaces_at(&b->spaces, upid, or_end(ts)) : 0;
}

range_map aux_kernel_space(builder *b, int64_t ts) {
  return spaces_at(&b->spaces, KERNEL_UPID, or_end(ts));
}
