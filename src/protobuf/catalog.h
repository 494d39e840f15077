// Messages that others refer to by id: Perfetto's interned data, and pprof's locations, functions
// and mappings. They may come in any order and most are small, so each is kept as its bytes until
// it is first used. A zeroed catalog is empty.
//
// Every frame of every stack is looked up here, and writers count their ids upwards. So an entry
// lies at the low bits of its id, and only one that finds its place taken goes through a map.
#ifndef PROTOBUF_CATALOG_H
#define PROTOBUF_CATALOG_H

#include "base/map.h"
#include "base/vec.h"
#include "protobuf/wire.h"

#define UNRESOLVED (NO_ID - 1)

typedef struct {
  uint32_t id;
  uint32_t offset, size;  // The size of a free place is 0.
  uint32_t resolved;      // What the user made of the message. It starts as UNRESOLVED.
} catalog_entry;

// The entries of one kind.
typedef struct {
  catalog_entry *places;
  size_t count, capacity;
} catalog_shelf;

typedef struct {
  VEC(catalog_shelf) shelves;  // By kind.
  VEC(catalog_entry) displaced;
  map displaced_by_id;
  byte_vec bytes;
} catalog;

// Copies a message, replacing any of that kind and id. Kinds are small.
void catalog_put(catalog *c, uint32_t kind, uint64_t id, const uint8_t *message, size_t size);

// Every such message has its id in field 1.
WIRE_INLINE uint64_t catalog_id(reader message) { return wire_find(message, 1, WIRE_VARINT).value; }

WIRE_INLINE void catalog_add(catalog *c, uint32_t kind, reader message) {
  catalog_put(c, kind, catalog_id(message), message.at, message.left);
}

// NULL if absent. Valid until the next addition, as is the message.
static inline catalog_entry *catalog_find(const catalog *c, uint32_t kind, uint64_t id) {
  if (kind >= c->shelves.count || c->shelves.items[kind].count == 0) return NULL;
  const catalog_shelf *shelf = &c->shelves.items[kind];
  catalog_entry *entry = &shelf->places[id & (shelf->capacity - 1)];
  if (entry->id == id && entry->size) return entry;
  uint32_t index = map_get(&c->displaced_by_id, id, kind);
  return index == NO_ID ? NULL : &c->displaced.items[index];
}

static inline reader catalog_message(const catalog *c, const catalog_entry *entry) {
  return reader_of(c->bytes.items + entry->offset, entry->size, false);
}

// Empties the catalog, keeping room for as much again.
void catalog_clear(catalog *c);

// Empties the catalog and frees its memory.
void catalog_free(catalog *c);

#endif
