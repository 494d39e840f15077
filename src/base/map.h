// The hash map: from a pair of 64-bit keys to an id. A zeroed one is empty. It has no order, so
// nothing that users see may depend on where an entry lies.
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/types.h"

typedef struct {
  uint64_t a, b;
  uint32_t id;
  bool used;
} map_entry;

typedef struct {
  map_entry *entries;
  size_t count, capacity;
  // A large map grows a little at each insertion, so that an interrupt need not wait for it. This
  // is its last table, whose first `unmoved` entries still count.
  map_entry *old;
  size_t unmoved;
} map;

// Varies from process to process, so that no file can be built to collide.
uint64_t hash_pair(uint64_t a, uint64_t b);
uint64_t hash_bytes(const void *bytes, size_t size);

// NO_ID if absent.
uint32_t map_get(const map *m, uint64_t a, uint64_t b);

// Where the key's id is kept, valid until the next map_slot(). A new entry holds NO_ID.
uint32_t *map_slot(map *m, uint64_t a, uint64_t b);

static inline void map_put(map *m, uint64_t a, uint64_t b, uint32_t id) { *map_slot(m, a, b) = id; }

// Empties the map and frees its memory.
void map_free(map *m);

#endif
