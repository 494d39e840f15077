#include "base/arena.h"

#include <string.h>

#include "base/region.h"

enum { ALIGNMENT = 8, FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20 };

typedef struct arena_chunk {
  struct arena_chunk *older;
  size_t size;
  uint64_t bytes[];
} chunk;

void *arena_alloc(arena *a, size_t size) {
  if (size > PTRDIFF_MAX / 2) fail_memory();
  size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
  if (!a->newest || size > a->newest->size - a->used) {
    size_t room = a->newest ? min_u64(a->newest->size * 2, LARGEST_CHUNK) : FIRST_CHUNK;
    room = max_u64(room, size);
    chunk *added = mem_resize(NULL, 1, sizeof(chunk) + room);
    *added = (chunk){a->newest, room};
    *a = (arena){added, 0};
  }
  void *result = (char *)a->newest->bytes + a->used;
  a->used += size;
  return result;
}

void *arena_copy(arena *a, const void *bytes, size_t size) {
  void *copy = arena_alloc(a, size);
  if (size) memcpy(copy, bytes, size);
  return copy;
}

void arena_reset(arena *a) {
  while (a->newest && a->newest->older) {
    chunk *older = a->newest->older;
    a->newest->older = older->older;
    mem_free(older);
  }
  a->used = 0;
}

void arena_free(arena *a) {
  arena_reset(a);
  mem_free(a->newest);
  a->newest = NULL;
}

static void *allocate(void *a, size_t size) { return arena_alloc(a, size); }

static void keep(void *a, void *block) { (void)a, (void)block; }

void *arena_unpack(arena *a, const ProtobufCMessageDescriptor *type, const void *bytes,
                   size_t size) {
  ProtobufCAllocator allocator = {allocate, keep, a};
  return protobuf_c_message_unpack(type, &allocator, size, bytes);
}
