// The counters that are read with a sample, and the costs that they give the members of a group.
#include "import/perf/state.h"

// A counter's total starts again for each id, and for each thread that inherits it.
static void add_counter(perf_state *p, uint32_t event, uint64_t id, uint64_t owner,
                        uint64_t total) {
  samples *all = &p->builder->profile->samples;
  uint32_t *slot = map_slot(&p->counter_by_id, id, owner);
  if (*slot == NO_ID) {
    vec_push(&p->counter_totals, 0);
    *slot = vec_last_id(&p->counter_totals);
  }
  uint64_t *last = &p->counter_totals.items[*slot];
  vec_push(&all->counters, (perf_counter_row){vec_last_id(&all->all), event, (int64_t)total,
                                              (int64_t)(total - *last)});
  *last = total;
}

// As in perf's reports, each event of a group costs what its counter has gained, the sampled one
// too. simpleperf's reports keep that one's period.
static void charge_counter(perf_state *p, uint32_t sampled_event) {
  samples *all = &p->builder->profile->samples;
  const perf_counter_row *row = &vec_last(&all->counters);
  if (row->event == NO_ID || row->delta < 0) return;
  if (row->event == sampled_event) {
    if (!p->from_simpleperf) vec_last(&all->all).period = row->delta;
  } else if (row->delta) {
    uint32_t kind = events_sample_kind(p->builder, &p->events, row->event);
    vec_push(&all->member_costs, (member_cost){vec_last_id(&all->all), kind, row->delta});
  }
}

void perf_add_counters(perf_state *p, uint32_t event, const perf_attr *attr, const perf_sample *s) {
  reader r = s->counters;
  uint64_t layout = attr->read_format;
  size_t times_size = (layout & READ_TIME_ENABLED ? 8 : 0) + (layout & READ_TIME_RUNNING ? 8 : 0);
  uint64_t count = layout & READ_GROUP ? read_u64(&r) : 1;
  uint64_t owner = attr->inherit && !p->from_simpleperf ? (uint32_t)s->origin.tid : 0;
  if (layout & READ_GROUP) read_bytes(&r, times_size);
  for (uint64_t i = 0; i < count; i++) {
    uint64_t total = read_u64(&r);
    if (!(layout & READ_GROUP)) read_bytes(&r, times_size);
    // Without ids, a group's members are the events that follow its leader.
    uint32_t member =
        event != NO_ID && event + i < p->events.all.count ? (uint32_t)(event + i) : NO_ID;
    if (layout & READ_ID) {
      uint64_t id = read_u64(&r);
      uint32_t named = events_find(&p->events, id);
      add_counter(p, named != NO_ID || i > 0 ? named : member, id, owner, total);
    } else {
      add_counter(p, member, s->id ? s->id : perf_cpu_of(&s->origin),
                  (uint64_t)(member + 1) << 32 | owner, total);
    }
    if (layout & READ_LOST) read_u64(&r);
    if (count > 1) charge_counter(p, event);
  }
}
