// What samples count: traced_perf's timebase and followers, and StackSample's descriptors.
#ifndef IMPORT_PERFETTO_COUNTERS_H
#define IMPORT_PERFETTO_COUNTERS_H

#include "import/perfetto/packet.h"

// The sample_kind of the sequence's PerfSamples. It has a session of its own, and an event that
// those of the followers come right after. `message` is PerfSampleDefaults, and may be empty.
uint32_t perf_sample_kind(const packet *p, reader message);

// How many followers the session has.
size_t perf_follower_count(perfetto_state *state, uint32_t session);

// The cost of each sample of an event that has the same one throughout, or NO_VALUE.
int64_t perf_fixed_period(const perf_event_row *event);

stack_counter describe_counter(const packet *p, const Perfetto__CounterDescriptor *given);

#endif
