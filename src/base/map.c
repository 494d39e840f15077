#include "base/map.h"

#include <string.h>

#include "base/heap.h"

enum { FIRST_CAPACITY = 8 };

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
  for (; size >= sizeof words; at += sizeof words, size -= sizeof words) {
    memcpy(words, at, sizeof words);
    hash = hash_pair(hash ^ words[0], words[1]);
  }
  if (size) memcpy(words, at, size);
  return hash_pair(hash ^ words[0], words[1]);
}

// The key's entry, or the free one where it belongs.
static map_entry *probe(const map *m, uint64_t a, uint64_t b) {
  size_t mask = m->capacity - 1;
  for (size_t i = hash_pair(a, b) & mask;; i = (i + 1) & mask) {
    map_entry *entry = &m->entries[i];
    if (!entry->used || (entry->a == a && entry->b == b)) return entry;
  }
}

uint32_t map_get(const map *m, uint64_t a, uint64_t b) {
  if (m->count == 0) return NO_ID;
  const map_entry *entry = probe(m, a, b);
  return entry->used ? entry->id : NO_ID;
}

void map_fetch(const map *m, uint64_t a, uint64_t b) {
  if (!m->count) return;
  const map_entry *entry = &m->entries[hash_pair(a, b) & (m->capacity - 1)];
  __builtin_prefetch(entry);
  __builtin_prefetch(entry + 1);
}

static void grow(map *m) {
  map grown = {.count = m->count, .capacity = m->capacity ? m->capacity * 2 : FIRST_CAPACITY};
  grown.entries = mem_alloc(grown.capacity, sizeof(map_entry));
  for (size_t i = 0; i < m->capacity; i++) {
    const map_entry *entry = &m->entries[i];
    if (entry->used) *probe(&grown, entry->a, entry->b) = *entry;
  }
  mem_free(m->entries);
  *m = grown;
}

uint32_t *map_slot(map *m, uint64_t a, uint64_t b) {
  if (m->count >= m->capacity / 4 * 3) grow(m);
  map_entry *entry = probe(m, a, b);
  if (!entry->used) {
    *entry = (map_entry){a, b, NO_ID, true};
    m->count++;
  }
  return &entry->id;
}

void map_free(map *m) {
  mem_free(m->entries);
  *m = (map){0};
}
