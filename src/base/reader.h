// Reads numbers and strings from untrusted bytes. Every read goes through read_bytes(). One that
// does not fit gives zero or NULL and sets `overrun`, which stays set, so check it once at the end.
#ifndef BASE_READER_H
#define BASE_READER_H

#include <string.h>

#include "base/types.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef struct {
  const uint8_t *at;
  size_t left;
  bool swap;  // The bytes are in the other order than the host's.
  bool overrun;
} reader;

// Bytes that someone else owns.
typedef struct {
  const char *at;
  size_t size;
} span;

static inline reader reader_of(const void *bytes, size_t size, bool swap) {
  return (reader){bytes, size, swap, false};
}

// Field by field: copying a struct whose fields have just been written stalls the processor.
static inline reader reader_copy(const reader *r) { return reader_of(r->at, r->left, r->swap); }

static inline const uint8_t *read_bytes(reader *r, uint64_t size) {
  if (size > r->left || !r->at) {
    r->overrun = true;
    r->left = 0;
    return NULL;
  }
  const uint8_t *bytes = r->at;
  r->at += size;
  r->left -= size;
  return bytes;
}

static inline const uint8_t *read_array(reader *r, uint64_t count, size_t size) {
  uint64_t total;
  return read_bytes(r, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

// The next `size` bytes, as a reader of their own.
static inline reader read_part(reader *r, uint64_t size) {
  const uint8_t *bytes = read_bytes(r, size);
  return (reader){bytes, bytes ? size : 0, r->swap, !bytes};
}

#define DEFINE_READ(bits)                                                   \
  static inline uint##bits##_t load_u##bits(const void *bytes, bool swap) { \
    uint##bits##_t value;                                                   \
    memcpy(&value, bytes, sizeof value);                                    \
    return swap ? __builtin_bswap##bits(value) : value;                     \
  }                                                                         \
  static inline uint##bits##_t read_u##bits(reader *r) {                    \
    const uint8_t *bytes = read_bytes(r, sizeof(uint##bits##_t));           \
    return bytes ? load_u##bits(bytes, r->swap) : 0;                        \
  }
DEFINE_READ(16)
DEFINE_READ(32)
DEFINE_READ(64)
#undef DEFINE_READ

static inline uint8_t read_u8(reader *r) {
  const uint8_t *bytes = read_bytes(r, 1);
  return bytes ? *bytes : 0;
}

// A string in a field of `size` bytes, which ends at a NUL or with the field.
static inline span read_padded_string(reader *r, uint64_t size) {
  const char *at = (const char *)read_bytes(r, size);
  return at ? (span){at, strnlen(at, size)} : (span){"", 0};
}

// A string and its NUL. Without the NUL it is an overrun.
static inline span read_string(reader *r) {
  return read_padded_string(r, (r->left ? strnlen((const char *)r->at, r->left) : 0) + 1);
}

static inline bool span_is(span s, const char *string) {
  return s.size == strlen(string) && memcmp(s.at, string, s.size) == 0;
}

#endif
