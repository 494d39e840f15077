// Streaming decompression, with a bound on how far input may expand. An inflater is a block of the
// current region; mem_free() ends it.
#ifndef IO_INFLATE_H
#define IO_INFLATE_H

#include "base/reader.h"

typedef enum {
  CODEC_DEFLATE,  // With a gzip or zlib header.
  CODEC_ZSTD,
  CODEC_XZ,
} codec;

typedef struct inflater inflater;

inflater *inflater_create(codec kind);

// Consumes `input` and writes up to `room` bytes. Returns how many; fewer than `room` means that
// the input is used up or damaged. Streams may follow one another. Fails with FAIL_INPUT once the
// output exceeds 256 MiB plus 2,000 times the input.
size_t inflater_run(inflater *z, reader *input, void *output, size_t room);

// What was wrong with the input, or NULL. Nothing more comes out after that.
const char *inflater_error(const inflater *z);

// Whether the input so far ends where a stream ends.
bool inflater_at_boundary(const inflater *z);

// Forgets the current stream and any error, but not the totals.
void inflater_reset(inflater *z);

#endif
