// Maps from address ranges to ids, whose old versions stay readable: address spaces over time, and
// live JIT code.
//
// A version is a number, and 0 is the empty map. Changing a version gives a new one and spoils the
// old, unless ranges_freeze() was called in between. Frozen versions share their nodes, so a fork
// costs nothing and a change costs the logarithm of the map's size. A zeroed pool is ready.
#ifndef BASE_RANGES_H
#define BASE_RANGES_H

#include "base/vec.h"

typedef uint32_t range_map;

typedef struct {
  uint64_t start, end;
  uint32_t id;
  range_map left, right;
  uint32_t priority;
} range;

typedef struct {
  VEC(range) nodes;
  size_t frozen;  // Nodes below this index are never changed.
} ranges;

// Maps [start, end) to `id`, trimming or splitting what was there. NO_ID leaves a hole.
range_map ranges_put(ranges *pool, range_map version, uint64_t start, uint64_t end, uint32_t id);

// The first range that ends after `address`, or NULL. Valid until the pool changes.
const range *ranges_next(const ranges *pool, range_map version, uint64_t address);

// The id at `address`, or NO_ID.
static inline uint32_t ranges_find(const ranges *pool, range_map version, uint64_t address) {
  const range *next = ranges_next(pool, version, address);
  return next && next->start <= address ? next->id : NO_ID;
}

// Keeps every version that exists now.
static inline void ranges_freeze(ranges *pool) { pool->frozen = pool->nodes.count; }

#endif
