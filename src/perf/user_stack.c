#include "perf/user_stack.h"

unwind_error perf_user_stack(trace *t, const perf_attr *attr, const perf_sample *s,
                             range_map memory, u64_vec *addresses) {
  (void)t, (void)attr, (void)s, (void)memory, (void)addresses;
  return UNWIND_OK;
}
