// A hash table of the ids of rows that hold their own keys. An entry has a third of the size of a
// map's, which is what counts when there are millions. A zeroed table is empty.
//
//   id_search search = id_table_search(table, hash);
//   for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) if (/* it is the row */) return id;
//   id_search_add(&search, new_id);
#ifndef BASE_ID_TABLE_H
#define BASE_ID_TABLE_H

#include "base/map.h"

// The parts grow at different times, so that an interrupt never waits for the whole.
enum { ID_TABLE_PART_BITS = 4 };

typedef struct {
  uint32_t hash, id_plus_one;
} id_slot;

typedef struct {
  id_slot *slots;
  uint32_t mask, room;  // `room` is for so many more ids.
} id_table_part;

typedef struct {
  id_table_part parts[1 << ID_TABLE_PART_BITS];
} id_table;

// Valid until the table is next searched.
typedef struct {
  id_table_part *part;
  uint32_t hash, at;
} id_search;

void id_table_grow(id_table *table, size_t part);

// `hash` is from hash_pair() or hash_bytes().
static inline id_search id_table_search(id_table *table, uint64_t hash) {
  size_t part = hash >> (64 - ID_TABLE_PART_BITS);
  if (!table->parts[part].room) id_table_grow(table, part);
  return (id_search){&table->parts[part], (uint32_t)hash, (uint32_t)hash};
}

// The next id that may be the one, or NO_ID.
static inline uint32_t id_search_next(id_search *s) {
  for (const id_slot *slot; (slot = &s->part->slots[s->at & s->part->mask])->id_plus_one;) {
    s->at++;
    if (slot->hash == s->hash) return slot->id_plus_one - 1;
  }
  return NO_ID;
}

// Once id_search_next() has given NO_ID. Returns `id`.
static inline uint32_t id_search_add(const id_search *s, uint32_t id) {
  s->part->slots[s->at & s->part->mask] = (id_slot){s->hash, id + 1};
  s->part->room--;
  return id;
}

// Starts to bring the slot into the cache, for a search that is soon to come.
void id_table_fetch(const id_table *table, uint64_t hash);

// Empties the table and frees its memory.
void id_table_free(id_table *table);

#endif
