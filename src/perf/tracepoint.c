#include "perf/tracepoint.h"

bool tracepoint_fields(trace *t, extent tracing_data, uint64_t config, reader raw, text *json) {
  (void)t, (void)tracing_data, (void)config, (void)raw, (void)json;
  return false;
}

const char *tracepoint_name(trace *t, extent tracing_data, uint64_t config) {
  (void)t, (void)tracing_data, (void)config;
  return NULL;
}
