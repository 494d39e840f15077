#include "base/region.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Precedes every block. A region's blocks form a ring through its own `blocks`.
typedef struct header {
  alignas(max_align_t) struct header *previous;
  struct header *next;
  void (*release)(void *block);
} header;

// A region is itself a block: of its parent, or alone in a ring.
struct region {
  header blocks;
};

static void link_after(header *anchor, header *block) {
  block->previous = anchor;
  block->next = anchor->next;
  anchor->next->previous = block;
  anchor->next = block;
}

static void make_ring(header *only) { only->previous = only->next = only; }

static void free_blocks(void *block) {
  region *memory = block;
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): mem_free() unlinks the block.
  while (memory->blocks.next != &memory->blocks) mem_free(memory->blocks.next + 1);
}

region *region_create(void) {
  header *block = malloc(sizeof(header) + sizeof(region));
  if (!block) return NULL;
  make_ring(block);
  block->release = free_blocks;
  region *memory = (region *)(block + 1);
  make_ring(&memory->blocks);
  return memory;
}

region *region_create_child(void) {
  region *memory = mem_alloc_owner(sizeof *memory, free_blocks);
  make_ring(&memory->blocks);
  return memory;
}

void region_destroy(region *memory) { mem_free(memory); }

// NOLINTNEXTLINE(misc-no-recursion): regions nest a few deep.
size_t region_size(const region *memory) {
  size_t size = 0;
  for (header *block = memory->blocks.next; block != &memory->blocks; block = block->next) {
    size += malloc_usable_size(block);
    if (block->release == free_blocks) size += region_size((const region *)(block + 1));
  }
  return size;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
size_t region_count_owners(const region *memory, void (*release)(void *block)) {
  size_t count = 0;
  for (header *block = memory->blocks.next; block != &memory->blocks; block = block->next) {
    count += block->release == release;
    if (block->release == free_blocks)
      count += region_count_owners((const region *)(block + 1), release);
  }
  return count;
}

static size_t block_size(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX - sizeof(header)) {
    fail_memory();
  }
  return sizeof(header) + total;
}

static void *adopt(header *block) {
  if (!block) fail_memory();
  block->release = NULL;
  link_after(&current_region()->blocks, block);
  return block + 1;
}

void *mem_alloc(size_t count, size_t size) { return adopt(calloc(1, block_size(count, size))); }

void *mem_alloc_table(size_t count, size_t size) {
  enum { MAX_WRITTEN = 8 << 20 };  // More would hold up an interrupt.
  if (block_size(count, size) > MAX_WRITTEN + sizeof(header)) return mem_alloc(count, size);
  // A fresh page that is read before it is written faults twice.
  return memset(mem_resize(NULL, count, size), 0, count * size);
}

void *mem_alloc_gradually(size_t count, size_t size) {
  enum { STEP = 1 << 20 };
  char *block = mem_resize(NULL, count, size);
  for (size_t at = 0; at < count * size; at += STEP) {
    if (at) checkpoint();
    memset(block + at, 0, min_u64(count * size - at, STEP));
  }
  return block;
}

void mem_free_gradually(void *block, size_t size) {
  enum { STEP = 32 << 20 };  // glibc maps a larger block by itself, and so shrinks it in place.
  for (; size > 2 * (size_t)STEP; size -= STEP) {
    block = mem_resize(block, size - STEP, 1);
    checkpoint();
  }
  mem_free(block);
}

void *mem_alloc_owner(size_t size, void (*release)(void *block)) {
  void *block = mem_alloc(1, size);
  ((header *)block - 1)->release = release;
  return block;
}

void *mem_resize(void *block, size_t count, size_t size) {
  if (!block) return adopt(malloc(block_size(count, size)));
  header *moved = realloc((header *)block - 1, block_size(count, size));
  if (!moved) fail_memory();
  moved->previous->next = moved->next->previous = moved;
  return moved + 1;
}

void mem_free(void *block) {
  if (!block) return;
  header *freed = (header *)block - 1;
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): as in free_blocks().
  if (freed->release) freed->release(block);
  freed->previous->next = freed->next;
  freed->next->previous = freed->previous;
  free(freed);
}

void mem_disown(void *block) {
  header *leaving = (header *)block - 1;
  leaving->previous->next = leaving->next;
  leaving->next->previous = leaving->previous;
  make_ring(leaving);
}

char *mem_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0) fail_memory();
  char *result = mem_resize(NULL, (size_t)length + 1, 1);
  va_start(arguments, format);
  (void)vsnprintf(result, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return result;
}
