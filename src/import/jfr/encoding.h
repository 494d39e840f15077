// How JFR writes numbers and strings. Readers are big-endian.
#ifndef IMPORT_JFR_ENCODING_H
#define IMPORT_JFR_ENCODING_H

#include "base/reader.h"
#include "base/text.h"

enum { JFR_SWAP = !HOST_IS_BIG_ENDIAN, JFR_MAX_NUMBER_SIZE = 9 };

// Seven bits a byte, least first. Unlike protobuf's, the ninth byte is the last and has eight.
static inline uint64_t jfr_number(reader *r) {
  uint64_t value = 0;
  for (size_t i = 0; i < r->left; i++) {
    uint64_t byte = r->at[i];
    bool is_last = byte < 0x80 || i == JFR_MAX_NUMBER_SIZE - 1;
    value |= (is_last ? byte : byte & 0x7f) << 7 * i;
    if (!is_last) continue;
    r->at += i + 1;
    r->left -= i + 1;
    return value;
  }
  read_bytes(r, UINT64_MAX);
  return 0;
}

static inline void jfr_malformed(reader *r) { read_bytes(r, UINT64_MAX); }

void jfr_skip_numbers(reader *r, uint64_t count);

// The number of items that follow, of which each takes a byte or more.
static inline size_t jfr_count(reader *r) {
  uint64_t count = jfr_number(r);
  if (count > r->left) jfr_malformed(r);
  return r->overrun ? 0 : count;
}

typedef enum { STRING_NULL, STRING_POOLED, STRING_GIVEN } jfr_string_kind;

// A given string is appended to `into`, unless that is NULL. A pooled one sets `key`.
jfr_string_kind jfr_string(reader *r, text *into, uint64_t *key);

#endif
