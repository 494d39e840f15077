// The events of a perf.data: attributes, ids and names. Each is also a row of the trace's
// `samples.events`, with the same index. A zeroed list is empty.
#ifndef IMPORT_PERF_EVENTS_H
#define IMPORT_PERF_EVENTS_H

#include "builder/builder.h"
#include "import/perf/sample.h"
#include "import/perf/tracepoint.h"

typedef struct {
  perf_attr attr;
  bool named;     // By the file. Otherwise the name is made from the attribute.
  uint32_t kind;  // Of its samples; NO_ID until the first, which fixes the name.
  uint32_t twin;  // An earlier tracepoint with the same config, or NO_ID.
} perf_event;

typedef struct {
  VEC(perf_event *) all;  // An event never moves.
  map by_id;
  // So that naming visits each event once, however many records ask for it.
  map tracepoints_by_config;  // The latest of those that no name has been offered to.
  uint32_t looked_up;         // So many events have been sought in the tracepoint formats.
  bool layouts_differ;
  bool has_strays;  // Samples of no event, which are parsed as those of the first.
} perf_events;

// Takes one attribute off `r`: `size` bytes, or if that is 0 as many as it says it has. Returns
// false if it does not fit. `offset` is for stats.
bool events_add(builder *b, perf_events *events, reader *r, size_t size, uint64_t offset);

void events_add_id(perf_events *events, uint32_t event, uint64_t id);

// NO_ID if the id is unknown.
static inline uint32_t events_find(const perf_events *events, uint64_t id) {
  return map_get(&events->by_id, id, 0);
}

// The event of a sample or another record of the kernel's, or NO_ID.
uint32_t events_of_record(const perf_events *events, bool is_sample, const reader *body);

// How to parse a record of that event, or NULL if that cannot be known.
const perf_attr *events_layout(const perf_events *events, uint32_t event);

// NO_ID is ignored.
void events_name(builder *b, perf_events *events, uint32_t event, span name);

// Names the unnamed tracepoints that have this config. Old files name them so.
void events_name_config(builder *b, perf_events *events, uint64_t config, span name);

// Names the unnamed tracepoints from their formats. Interruptible.
void events_name_tracepoints(builder *b, perf_events *events, tracepoints *known);

// The sample_kind of the event's samples. `event` may be NO_ID.
uint32_t events_sample_kind(builder *b, perf_events *events, uint32_t event);

#endif
