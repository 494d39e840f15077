#include "import/perf/etm/frames.h"

#include "base/reader.h"

enum { DATA_BYTES = FRAME_SIZE - 1 };

bool frame_is_barrier(const uint8_t *frame) {
  return memcmp(frame, "\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff\x7f",
                FRAME_SIZE) == 0;
}

static bool names_no_source(const uint8_t *frame) {
  uint64_t both = load_u64(frame, HOST_IS_BIG_ENDIAN) | load_u64(frame + 8, HOST_IS_BIG_ENDIAN);
  return !(both & UINT64_C(0x0001000100010001));
}

// Gives each data byte's value and source, and returns how many there are.
static size_t split(const uint8_t *frame, uint8_t *source, uint8_t *bytes, uint8_t *sources) {
  if (frame_is_barrier(frame)) {
    *source = NO_SOURCE;
    return 0;
  }
  size_t count = 0;
  for (unsigned at = 0, bits = frame[DATA_BYTES]; at < FRAME_SIZE; at += 2, bits >>= 1) {
    uint8_t next = *source;
    if (frame[at] & 1) {
      next = frame[at] >> 1;
      if (!(bits & 1)) *source = next;
    } else {
      sources[count] = *source;
      bytes[count++] = frame[at] | (bits & 1);
    }
    if (at + 1 < DATA_BYTES) {
      sources[count] = *source;
      bytes[count++] = frame[at + 1];
    }
    *source = next;
  }
  return count;
}

void frames_count(const uint8_t *frames, size_t count, uint8_t *source,
                  uint64_t sizes[SOURCE_COUNT]) {
  for (; count; count--, frames += FRAME_SIZE) {
    if (names_no_source(frames)) {
      sizes[*source] += DATA_BYTES;
      continue;
    }
    uint8_t bytes[DATA_BYTES], sources[DATA_BYTES];
    for (size_t i = split(frames, source, bytes, sources); i > 0; i--) sizes[sources[i - 1]]++;
  }
}

size_t frame_unpack(const uint8_t *frame, uint8_t *source, uint8_t wanted, uint8_t *out) {
  if (names_no_source(frame)) {
    if (*source != wanted) return 0;
    memcpy(out, frame, DATA_BYTES);
    for (unsigned at = 0; at < FRAME_SIZE; at += 2) out[at] |= frame[DATA_BYTES] >> at / 2 & 1;
    return DATA_BYTES;
  }
  uint8_t bytes[DATA_BYTES], sources[DATA_BYTES];
  size_t kept = 0;
  for (size_t i = 0, count = split(frame, source, bytes, sources); i < count; i++) {
    if (sources[i] == wanted) out[kept++] = bytes[i];
  }
  return kept;
}
