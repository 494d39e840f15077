// Conventions that every module shares.
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_ID UINT32_MAX    // A uint32_t reference to nothing. SQL sees NULL.
#define NO_VALUE INT64_MIN  // An int64_t time or number that is not known. SQL sees NULL.

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }

// The greatest. That of 0 and another number is the other.
static inline uint64_t common_divisor(uint64_t a, uint64_t b) {
  for (uint64_t rest; b; a = b, b = rest) rest = a % b;
  return a;
}

// The end of a range whose start and size are untrusted.
static inline uint64_t range_end(uint64_t start, uint64_t size) {
  return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

#endif
