// Tracepoint formats, and the fields of samples. Used on demand, after the record pass has seen the
// tracing data.
#ifndef IMPORT_PERF_TRACEPOINT_H
#define IMPORT_PERF_TRACEPOINT_H

#include "session/trace.h"

// `tracing_data` is the TRACING_DATA feature or the payload of such a record, of perf or
// simpleperf, and is the same in every call for one trace. `config` is the attribute's. Returns
// false if the event has no usable format.
bool tracepoint_fields(trace *t, extent tracing_data, uint64_t config, reader raw, text *json);

// The pooled "system:name", or NULL. For files that do not name their events.
const char *tracepoint_name(trace *t, extent tracing_data, uint64_t config);

#endif
