// The events of a perf.data: attributes, ids and names. Each is also a row of the trace's
// `samples.events`, with the same index. A zeroed list is empty.
#ifndef IMPORT_PERF_EVENTS_H
#define IMPORT_PERF_EVENTS_H

#include "builder/builder.h"
#include "import/perf/sample.h"
#include "import/perf/tracepoint.h"

typedef struct {
  perf_attr attr;
  const char *name, *unit;
  bool named;     // By the file. Otherwise the name is made from the attribute.
  uint32_t kind;  // Of its samples; NO_ID until the first, which fixes the name.
  uint32_t twin;  // An earlier tracepoint with the same config, or NO_ID.
} perf_event;

enum { NEAR_IDS = 1 << 20 };

typedef struct {
  VEC(perf_event *) all;  // An event never moves.
  // The kernel counts its ids up, so nearly all lie soon after the first.
  uint64_t first_id;
  id_vec by_near_id;
  map by_far_id;
  // So that naming visits each event once, however many records ask for it.
  map tracepoints_by_config;  // The latest of those that no name has been offered to.
  uint32_t looked_up;         // So many events have been sought in the tracepoint formats.
  uint32_t alike;             // So many of the first have one layout.
  // So many were known when a sample was last framed. How those are read can no longer change.
  uint32_t sampled_under;
  bool may_lack_address;  // The samples of some event have no SAMPLE_IP.
  bool has_groups;        // A sample with counters has been applied, which fixes all those names.
  const char *stray_name, *stray_unit;
  bool has_strays;  // Samples of no event, which are parsed as those of the first.
} perf_events;

// Takes one attribute off `r`: `size` bytes, or if that is 0 as many as it says it has. Returns
// false if it does not fit. `offset` is for stats.
bool events_add(builder *b, perf_events *events, reader *r, size_t size, uint64_t offset);

void events_add_id(perf_events *events, uint32_t event, uint64_t id);

// NO_ID if the id is unknown.
static inline uint32_t events_find(const perf_events *events, uint64_t id) {
  uint64_t place = id - events->first_id;
  if (place >= NEAR_IDS) return map_get(&events->by_far_id, id, 0);
  return place < events->by_near_id.count ? events->by_near_id.items[place] : NO_ID;
}

// The same, as it was when only the first `known` events were.
static inline uint32_t events_find_among(const perf_events *events, uint32_t known, uint64_t id) {
  uint32_t event = events_find(events, id);
  return event < known ? event : NO_ID;
}

// The event of a sample or another record of the kernel's, or NO_ID. The recorder sees to it that
// every event has its id in the same place.
static inline uint32_t events_of_record(const perf_events *events, uint32_t known, bool is_sample,
                                        const reader *body) {
  if (known < 2) return known ? 0 : NO_ID;
  uint64_t id;
  if (!perf_record_id(&events->all.items[0]->attr, is_sample, body, &id)) return 0;
  uint32_t event = events_find_among(events, known, id);
  return event == NO_ID && (id == 0 || !is_sample) ? 0 : event;
}

// How to parse a record of that event, or NULL if that cannot be known.
static inline const perf_attr *events_layout(const perf_events *events, uint32_t known,
                                             uint32_t event) {
  if (event != NO_ID) return &events->all.items[event]->attr;
  return known && known <= events->alike ? &events->all.items[0]->attr : NULL;
}

// That of one sample, without its callsite.
static inline cost events_cost(const perf_events *events, uint32_t event, int64_t weight) {
  const perf_event *e = event == NO_ID ? NULL : events->all.items[event];
  return (cost){e ? e->name : events->stray_name, NO_ID, 1, weight,
                e ? e->unit : events->stray_unit};
}

// NO_ID is ignored.
void events_name(builder *b, perf_events *events, uint32_t event, span name);

// Names the unnamed tracepoints that have this config. Old files name them so.
void events_name_config(builder *b, perf_events *events, uint64_t config, span name);

// Names the unnamed tracepoints from their formats. Interruptible.
void events_name_tracepoints(builder *b, perf_events *events, tracepoints *known);

// The sample_kind of the event's samples. `event` may be NO_ID.
uint32_t events_sample_kind(builder *b, perf_events *events, uint32_t event);

#endif
