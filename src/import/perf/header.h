// The start of a perf.data file.
#ifndef IMPORT_PERF_HEADER_H
#define IMPORT_PERF_HEADER_H

#include "import/perf/abi.h"
#include "io/source.h"

typedef struct {
  uint64_t offset, size;
} perf_section;

// In pipe mode only `swap` and `data` are set: all else comes as records.
typedef struct {
  bool swap, is_pipe;
  uint64_t attr_size;  // Of one entry of `attrs`: an attribute, then the section of its ids.
  perf_section attrs, data, event_types;
  uint64_t features[FEATURE_COUNT / 64];
} perf_header;

bool perf_has_magic(source *input);

// Whether it is the `data` file of a folder (folder.h).
bool perf_heads_folder(source *input);

// Fails with FAIL_INPUT if the input is not a perf.data that can be read.
void perf_header_read(source *input, perf_header *header);

static inline bool perf_has_feature(const perf_header *header, unsigned feature) {
  return header->features[feature / 64] >> feature % 64 & 1;
}

static inline perf_section read_perf_section(reader *r) {
  uint64_t offset = read_u64(r);
  return (perf_section){offset, read_u64(r)};
}

#endif
