// Messages that others refer to by id: Perfetto's interned data, and pprof's locations, functions
// and mappings. They may come in any order and most are small, so each is kept as its bytes until
// it is first used. A zeroed store is empty.
//
// Every frame of every stack is looked up here, and writers count their ids upwards. So an entry
// lies at the low bits of its id, and only one that finds its place taken goes through a map.
#ifndef IO_MESSAGE_STORE_H
#define IO_MESSAGE_STORE_H

#include "base/map.h"
#include "base/vec.h"
#include "io/wire.h"

#define UNRESOLVED (NO_ID - 1)

typedef struct {
  uint32_t id;
  uint32_t offset, size;  // The size of a free place is 0.
  uint32_t resolved;      // What the user made of the message. It starts as UNRESOLVED.
} stored_message;

// The entries of one kind.
typedef struct {
  stored_message *places;
  size_t count, capacity;
} message_shelf;

typedef struct {
  VEC(message_shelf) shelves;  // By kind.
  VEC(stored_message) displaced;
  map displaced_by_id;
  byte_vec bytes;
} message_store;

// Copies a message, replacing any of that kind and id. Kinds are small.
void message_store_put(message_store *c, uint32_t kind, uint64_t id, const uint8_t *message,
                       size_t size);

// Every such message has its id in field 1.
WIRE_INLINE uint64_t message_id(reader message) { return wire_find(message, 1, WIRE_VARINT).value; }

WIRE_INLINE void message_store_add(message_store *c, uint32_t kind, reader message) {
  message_store_put(c, kind, message_id(message), message.at, message.left);
}

// NULL if absent. Valid until the next addition, as is the message.
static inline stored_message *message_store_find(const message_store *c, uint32_t kind,
                                                 uint64_t id) {
  if (kind >= c->shelves.count || c->shelves.items[kind].count == 0) return NULL;
  const message_shelf *shelf = &c->shelves.items[kind];
  stored_message *entry = &shelf->places[id & (shelf->capacity - 1)];
  if (entry->id == id && entry->size) return entry;
  uint32_t index = map_get(&c->displaced_by_id, id, kind);
  return index == NO_ID ? NULL : &c->displaced.items[index];
}

static inline reader message_store_bytes(const message_store *c, const stored_message *entry) {
  return reader_of(c->bytes.items + entry->offset, entry->size, false);
}

// Empties the store, keeping room for as much again.
void message_store_clear(message_store *c);

// Empties the store and frees its memory.
void message_store_free(message_store *c);

#endif
