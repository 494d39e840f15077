#include "base/map.h"

#include <string.h>

#include "base/region.h"

enum { FIRST_CAPACITY = 8, MOVED_AT_FIRST = 1 << 16, MOVED_EACH_TIME = 16 };

static uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 32)) * 0x9e3779b97f4a7c15U;
  return x ^ (x >> 29);
}

uint64_t hash_pair(uint64_t a, uint64_t b) {
  static const char seed;  // Its address is random.
  return mix(mix(a + (uintptr_t)&seed) + b * 0xd6e8feb86659fd93U);
}

uint64_t hash_bytes(const void *bytes, size_t size) {
  const uint8_t *at = bytes;
  uint64_t hash = size;
  uint64_t words[2] = {0};
  if (size < sizeof words) {
    if (size) memcpy(words, at, size);
  } else {
    // The last words may overlap those before.
    const uint8_t *last = at + size - sizeof words;
    for (; at < last; at += sizeof words) {
      memcpy(words, at, sizeof words);
      hash = hash_pair(hash ^ words[0], words[1]);
    }
    memcpy(words, last, sizeof words);
  }
  return hash_pair(hash ^ words[0], words[1]);
}

// The key's entry, or the free one where it belongs.
static map_entry *probe(map_entry *entries, size_t capacity, uint64_t a, uint64_t b) {
  size_t mask = capacity - 1;
  for (size_t i = hash_pair(a, b) & mask;; i = (i + 1) & mask) {
    map_entry *entry = &entries[i];
    if (!entry->used || (entry->a == a && entry->b == b)) return entry;
  }
}

static map_entry *find(const map *m, uint64_t a, uint64_t b) {
  map_entry *old = m->old ? probe(m->old, m->capacity / 2, a, b) : NULL;
  if (old && old->used && old < m->old + m->unmoved) return old;
  return probe(m->entries, m->capacity, a, b);
}

uint32_t map_get(const map *m, uint64_t a, uint64_t b) {
  if (m->count == 0) return NO_ID;
  const map_entry *entry = find(m, a, b);
  return entry->used ? entry->id : NO_ID;
}

static void move_some(map *m, size_t count) {
  for (; count && m->old && m->unmoved; count--) {
    const map_entry *entry = &m->old[--m->unmoved];
    if (entry->used) *probe(m->entries, m->capacity, entry->a, entry->b) = *entry;
  }
  if (m->unmoved) return;
  mem_free(m->old);
  m->old = NULL;
}

static void grow(map *m) {
  size_t capacity = m->capacity ? m->capacity * 2 : FIRST_CAPACITY;
  *m = (map){mem_alloc_table(capacity, sizeof(map_entry)), m->count, capacity, m->entries,
             m->capacity};
  move_some(m, MOVED_AT_FIRST);
}

uint32_t *map_slot(map *m, uint64_t a, uint64_t b) {
  if (m->old) move_some(m, MOVED_EACH_TIME);
  if (m->count >= m->capacity / 4 * 3) grow(m);
  map_entry *entry = find(m, a, b);
  if (!entry->used) {
    *entry = (map_entry){a, b, NO_ID, true};
    m->count++;
  }
  return &entry->id;
}

void map_free(map *m) {
  mem_free(m->old);
  mem_free(m->entries);
  *m = (map){0};
}
