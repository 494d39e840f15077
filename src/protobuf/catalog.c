#include "protobuf/catalog.h"

#include "protobuf/wire.h"

enum { ID_FIELD = 1 };

void catalog_add(catalog *c, uint32_t kind, reader message) {
  if (message.left == 0) return;
  catalog_entry entry = {(uint32_t)c->bytes.count, (uint32_t)message.left, UNRESOLVED};
  vec_append(&c->bytes, message.at, message.left);
  vec_push(&c->entries, entry);
  uint64_t id = wire_find(message, ID_FIELD, WIRE_VARINT).value;
  map_put(&c->by_id, id, kind, vec_last_id(&c->entries));
}

void catalog_free(catalog *c) {
  map_free(&c->by_id);
  vec_free(&c->entries);
  vec_free(&c->bytes);
}
