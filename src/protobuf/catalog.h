// Messages that others refer to by id: Perfetto's interned data, and pprof's locations, functions
// and mappings. They may come in any order and most are small, so each is kept as its bytes until
// it is first used. A zeroed catalog is empty.
#ifndef PROTOBUF_CATALOG_H
#define PROTOBUF_CATALOG_H

#include "base/map.h"
#include "base/reader.h"
#include "base/vec.h"

#define UNRESOLVED (NO_ID - 1)

typedef struct {
  uint32_t offset, size;
  uint32_t resolved;  // What the user made of the message. It starts as UNRESOLVED.
} catalog_entry;

typedef struct {
  map by_id;
  VEC(catalog_entry) entries;
  byte_vec bytes;
} catalog;

// Copies a message whose field 1 is its id, replacing any of that kind and id.
void catalog_add(catalog *c, uint32_t kind, reader message);

// NULL if absent. Valid until the next addition, as is the message.
static inline catalog_entry *catalog_find(const catalog *c, uint32_t kind, uint64_t id) {
  uint32_t index = map_get(&c->by_id, id, kind);
  return index == NO_ID ? NULL : &c->entries.items[index];
}

static inline reader catalog_message(const catalog *c, const catalog_entry *entry) {
  return reader_of(c->bytes.items + entry->offset, entry->size, false);
}

// Empties the catalog and frees its memory.
void catalog_free(catalog *c);

#endif
