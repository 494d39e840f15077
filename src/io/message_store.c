#include "io/message_store.h"

enum { FIRST_CAPACITY = 4, SPARSEST_KEPT = 16 };

// Entries that had places of their own still do, so none is displaced by this.
static void grow(message_shelf *shelf) {
  size_t capacity = shelf->capacity ? shelf->capacity * 2 : FIRST_CAPACITY;
  stored_message *places = mem_alloc(capacity, sizeof *places);
  for (size_t i = 0; i < shelf->capacity; i++) {
    if (shelf->places[i].size) places[shelf->places[i].id & (capacity - 1)] = shelf->places[i];
  }
  mem_free(shelf->places);
  shelf->places = places;
  shelf->capacity = capacity;
}

// NULL if the id cannot have its place.
static stored_message *place_for(message_shelf *shelf, uint64_t id) {
  if (id > UINT32_MAX) return NULL;
  stored_message *place = &shelf->places[id & (shelf->capacity - 1)];
  return place->size == 0 || place->id == id ? place : NULL;
}

void message_store_put(message_store *c, uint32_t kind, uint64_t id, const uint8_t *message,
                       size_t size) {
  if (size == 0) return;
  stored_message entry = {(uint32_t)id, (uint32_t)c->bytes.count, (uint32_t)size, UNRESOLVED};
  vec_append(&c->bytes, message, size);
  vec_fill_to(&c->shelves, (size_t)kind + 1, 0);
  message_shelf *shelf = &c->shelves.items[kind];
  stored_message *place = shelf->capacity ? place_for(shelf, id) : NULL;
  if (!place && shelf->count >= shelf->capacity / 2) {
    grow(shelf);
    place = place_for(shelf, id);
  }
  shelf->count++;
  if (place) {
    *place = entry;
  } else {
    vec_push(&c->displaced, entry);
    map_put(&c->displaced_by_id, id, kind, vec_last_id(&c->displaced));
  }
}

static void free_shelf(message_shelf *shelf) {
  mem_free(shelf->places);
  *shelf = (message_shelf){0};
}

void message_store_clear(message_store *c) {
  for (size_t i = 0; i < c->shelves.count; i++) {
    message_shelf *shelf = &c->shelves.items[i];
    // Wiping must cost no more than filling did.
    if (shelf->count <= shelf->capacity / SPARSEST_KEPT) free_shelf(shelf);
    if (shelf->places) memset(shelf->places, 0, shelf->capacity * sizeof *shelf->places);
    shelf->count = 0;
  }
  map_free(&c->displaced_by_id);
  c->displaced.count = c->bytes.count = 0;
}

void message_store_free(message_store *c) {
  for (size_t i = 0; i < c->shelves.count; i++) free_shelf(&c->shelves.items[i]);
  vec_free(&c->shelves);
  map_free(&c->displaced_by_id);
  vec_free(&c->displaced);
  vec_free(&c->bytes);
}
