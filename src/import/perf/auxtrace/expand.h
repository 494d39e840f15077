// `simpleperf record -z` saves each payload as a zstd frame, and gives that frame's size. Such
// payloads are expanded once, into a temporary file. A zeroed expander has not begun.
#ifndef IMPORT_PERF_AUXTRACE_EXPAND_H
#define IMPORT_PERF_AUXTRACE_EXPAND_H

#include "import/perf/auxtrace/streams.h"
#include "io/inflate.h"

typedef struct {
  size_t stream, payload;  // The next to look at, or the one being expanded.
  inflater *zstd;
  source *expanded;
  extent packed;  // What is left of the payload being expanded, or nothing.
} aux_expander;

// One step, before pairing. Returns false when no payload is left.
bool aux_expand(aux_expander *x, aux_streams *s, stats *counts);

#endif
