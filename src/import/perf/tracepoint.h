// Tracepoint formats, and the fields of samples. Used on demand, after the record pass has seen the
// tracing data.
#ifndef IMPORT_PERF_TRACEPOINT_H
#define IMPORT_PERF_TRACEPOINT_H

#include "builder/builder.h"

// Set `data` in a zeroed one, once.
typedef struct {
  extent data;  // The TRACING_DATA feature or the payload of such a record, of perf or simpleperf.
  struct formats *formats;
} tracepoints;

// `config` is the attribute's. Returns false if the event has no usable format. Interruptible.
bool tracepoint_fields(builder *b, tracepoints *known, uint64_t config, reader raw, text *json);

// One field's number, or NO_VALUE; and its text, which may be empty. Call tracepoint_name() before
// getting `raw`, whose bytes it may move.
int64_t tracepoint_number(builder *b, tracepoints *known, uint64_t config, reader raw,
                          const char *name);
span tracepoint_text(builder *b, tracepoints *known, uint64_t config, reader raw, const char *name);

// The pooled "system:name", or NULL. For files that do not name their events.
const char *tracepoint_name(builder *b, tracepoints *known, uint64_t config);

#endif
