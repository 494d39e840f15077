#include "import/jfr/encoding.h"

#include <endian.h>

enum { AS_NULL, AS_EMPTY, AS_KEY, AS_UTF8, AS_UTF16, AS_LATIN1 };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10 };

// Counts the bytes that end a number, eight at a time.
void jfr_skip_numbers(reader *r, uint64_t count) {
  const uint64_t low_bits = 0x0101010101010101;
  while (count > sizeof(uint64_t) && r->left >= sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, r->at, sizeof word);
    uint64_t ends = ~le64toh(word) >> 7 & low_bits;
    if (ends) {
      read_bytes(r, sizeof word - (size_t)__builtin_clzll(ends) / 8);
      count -= ends * low_bits >> 56;
    } else {
      jfr_number(r);
      count--;
    }
  }
  for (; count && !r->overrun; count--) jfr_number(r);
}

static bool is_surrogate(uint32_t unit, uint32_t first) {
  return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

static uint32_t joined(uint32_t high, uint32_t low) {
  return 0x10000 + ((high - HIGH_SURROGATE) << SURROGATE_BITS) + (low - LOW_SURROGATE);
}

// Each unit is a number of its own, so iconv cannot read them.
static void read_units(reader *r, text *into) {
  for (size_t left = jfr_count(r); left && !r->overrun; left--) {
    uint32_t code = (uint16_t)jfr_number(r);
    if (!into) continue;
    reader ahead = reader_copy(r);
    uint32_t low =
        left > 1 && is_surrogate(code, HIGH_SURROGATE) ? (uint16_t)jfr_number(&ahead) : 0;
    if (is_surrogate(low, LOW_SURROGATE)) {
      code = joined(code, low);
      jfr_number(r);
      left--;
    }
    text_append_code_point(into, code);
  }
}

static uint32_t unit_of_three(const uint8_t *bytes) {
  return (bytes[0] & 0xfU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
}

// The JVM's own UTF-8 has three bytes for each half of a surrogate pair.
static void append_modified_utf8(text *into, const uint8_t *at, const uint8_t *end) {
  enum { LEAD = 0xed, PAIR_SIZE = 6 };
  for (const uint8_t *pair; (pair = memchr(at, LEAD, (size_t)(end - at)));) {
    bool is_pair = end - pair >= PAIR_SIZE && is_surrogate(unit_of_three(pair), HIGH_SURROGATE) &&
                   pair[3] == LEAD && is_surrogate(unit_of_three(pair + 3), LOW_SURROGATE);
    text_append(into, at, (size_t)(pair - at) + !is_pair);
    if (is_pair) text_append_code_point(into, joined(unit_of_three(pair), unit_of_three(pair + 3)));
    at = pair + (is_pair ? PAIR_SIZE : 1);
  }
  text_append(into, at, (size_t)(end - at));
}

jfr_string_kind jfr_string(reader *r, text *into, uint64_t *key) {
  uint8_t encoding = read_u8(r);
  if (into) text_append(into, "", 0);
  if (encoding == AS_KEY) {
    *key = jfr_number(r);
    return STRING_POOLED;
  }
  if (encoding == AS_UTF16) {
    read_units(r, into);
  } else if (encoding == AS_UTF8 || encoding == AS_LATIN1) {
    size_t size = jfr_count(r);
    const uint8_t *bytes = read_bytes(r, size);
    if (!into || !size) return r->overrun ? STRING_NULL : STRING_GIVEN;
    if (encoding == AS_UTF8) append_modified_utf8(into, bytes, bytes + size);
    for (size_t i = 0; encoding == AS_LATIN1 && i < size; i++)
      text_append_code_point(into, bytes[i]);
  } else if (encoding > AS_LATIN1) {
    jfr_malformed(r);
  }
  return encoding == AS_NULL || r->overrun ? STRING_NULL : STRING_GIVEN;
}
