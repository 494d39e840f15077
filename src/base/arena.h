// Many small allocations that never move and are freed together. A zeroed arena is empty.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <protobuf-c/protobuf-c.h>

#include "base/types.h"

typedef struct {
  struct arena_chunk *newest;
  size_t used;  // Of the newest chunk.
} arena;

// Aligned to 8 bytes and not zeroed.
void *arena_alloc(arena *a, size_t size);
void *arena_copy(arena *a, const void *bytes, size_t size);

// Forgets every allocation but keeps a chunk for the next ones.
void arena_reset(arena *a);
void arena_free(arena *a);

// Unpacks a protobuf message into the arena. NULL if the bytes are malformed.
void *arena_unpack(arena *a, const ProtobufCMessageDescriptor *type, const void *bytes,
                   size_t size);

#endif
