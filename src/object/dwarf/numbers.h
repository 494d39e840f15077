// The ways in which DWARF writes numbers.
#ifndef OBJECT_DWARF_NUMBERS_H
#define OBJECT_DWARF_NUMBERS_H

#include "base/reader.h"
#include "base/vec.h"

enum { MAX_LEB_SIZE = 10 };

static inline bool is_big_endian(bool swap) { return swap != HOST_IS_BIG_ENDIAN; }

static inline void spoil_reader(reader *r) { read_bytes(r, UINT64_MAX); }

// `r` from `offset` on.
static inline reader reader_from(reader r, uint64_t offset) {
  read_bytes(&r, offset);
  return r;
}

// A LEB128 number, with the count of its bits. One too long for 64 bits is an overrun.
static inline uint64_t read_leb(reader *r, unsigned *bits) {
  uint64_t number = 0;
  for (*bits = 7; *bits <= 7 * MAX_LEB_SIZE; *bits += 7) {
    uint8_t byte = read_u8(r);
    number |= (uint64_t)(byte & 0x7f) << (*bits - 7);
    if (byte < 0x80) return number;
  }
  spoil_reader(r);
  return 0;
}

static inline uint64_t sign_extend(uint64_t number, unsigned bits) {
  if (bits == 0 || bits >= 64) return number;
  uint64_t sign = UINT64_C(1) << (bits - 1);
  return (number ^ sign) - sign;
}

static inline uint64_t read_uleb(reader *r) {
  unsigned bits;
  return read_leb(r, &bits);
}

// In two's complement, since sums of untrusted numbers must be free to wrap.
static inline uint64_t read_sleb(reader *r) {
  unsigned bits;
  uint64_t number = read_leb(r, &bits);
  return sign_extend(number, bits);
}

// For addresses of 4 or 8 bytes.
static inline uint64_t greatest_address(unsigned size) {
  return size == 4 ? UINT32_MAX : UINT64_MAX;
}

// An unsigned number of at most 8 bytes.
static inline uint64_t read_sized(reader *r, unsigned size) {
  if (size == 4) return read_u32(r);
  const uint8_t *bytes = read_bytes(r, size);
  uint64_t number = 0;
  for (unsigned i = 0; bytes && i < size; i++) {
    number = number << 8 | bytes[is_big_endian(r->swap) ? i : size - 1 - i];
  }
  return number;
}

// The length that starts a unit or a table. It also tells how wide the offsets inside are.
static inline uint64_t read_initial_length(reader *r, uint8_t *offset_size) {
  uint64_t length = read_u32(r);
  *offset_size = length == UINT32_MAX ? 8 : 4;
  return length == UINT32_MAX ? read_u64(r) : length;
}

static inline void store_sized(uint8_t *into, uint64_t number, unsigned size, bool swap) {
  for (unsigned i = 0; i < size; i++, number >>= 8) {
    into[is_big_endian(swap) ? size - 1 - i : i] = (uint8_t)number;
  }
}

#endif
