#include "profile/stats.h"

const stat_kind STAT_KINDS[STAT_COUNT] = {
#define STAT(name, severity, source, description) {#name, #severity, #source, description},
#include "all_stats.def"
#undef STAT
};

void stats_add(stats *s, stat_id id, uint64_t amount, uint64_t offset) {
  // The least offset, not the earliest call: how the two passes interleave depends on the queries.
  if (s->value[id] == 0 || offset < s->first_offset[id]) s->first_offset[id] = offset;
  s->value[id] = (int64_t)min_u64(range_end((uint64_t)s->value[id], amount), INT64_MAX);
}
