// Reads samples that hold a stack dump, past the source's cache. The record pass needs a few
// hundred bytes from the two ends of each, and reading no more makes it several times as fast.
#ifndef IMPORT_PERF_DUMPS_H
#define IMPORT_PERF_DUMPS_H

#include "io/source.h"

enum {
  LEAST_DUMP_SIZE = 8192,  // A smaller record is no slower to read whole.
  DUMP_HEAD_SIZE = 704,
  DUMP_TAIL_SIZE = 64,
};

// A zeroed one is ready.
typedef struct {
  struct glimpse *glimpses;  // The bytes around the ends of recent records.
  byte_vec record;
  source *unconfirmed;
} dump_reader;

// The functions that return bytes return NULL if those must come from source_peek(). They are valid
// until the next call.

// Bytes that came with the end of a dump.
const uint8_t *dumps_peek(const dump_reader *d, const source *s, uint64_t offset, size_t size);

// A record of at least LEAST_DUMP_SIZE, of which only the head and the tail are set.
const uint8_t *dumps_read_ends(dump_reader *d, source *s, uint64_t offset, size_t size);

// The head alone.
const uint8_t *dumps_read_head(dump_reader *d, source *s, uint64_t offset);

const uint8_t *dumps_read_whole(dump_reader *d, source *s, uint64_t offset, size_t size);

// Fails if the file has changed. Call it before anything that was made from the bytes is shown.
void dumps_confirm(dump_reader *d);

void dumps_free(dump_reader *d);

#endif
