// CoreSight frames, in which a sink interleaves the bytes of several sources.
//
// A frame is 16 bytes. Its odd bytes are data. An even byte with bit 0 clear is data too, whose
// real bit 0 is in the last byte; with bit 0 set it names the source of what follows, and its bit
// in the last byte delays the change by one byte.
#ifndef IMPORT_PERF_ETM_FRAMES_H
#define IMPORT_PERF_ETM_FRAMES_H

#include "base/types.h"

enum {
  FRAME_SIZE = 16,
  FIRST_RESERVED_SOURCE = 0x70,  // Source 0 is padding, and these are the formatter's own.
  NO_SOURCE = 0x80,              // Until a frame names one.
  SOURCE_COUNT,
};

// In both, `source` is the one whose turn it is, and is updated.

// Adds up the bytes of each source.
void frames_count(const uint8_t *frames, size_t count, uint8_t *source,
                  uint64_t sizes[SOURCE_COUNT]);

// Copies the bytes of source `wanted`, and returns how many: at most 15.
size_t frame_unpack(const uint8_t *frame, uint8_t *source, uint8_t wanted, uint8_t *out);

// The kernel writes this frame where trace was lost.
bool frame_is_barrier(const uint8_t *frame);

#endif
