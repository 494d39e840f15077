// Memory with an owner. Every block belongs to the region of the attempt (fail.h) that allocated
// it, and goes with that region at the latest, so only large or temporary blocks need freeing.
// Running out of memory is fail_memory(): these functions never return NULL.
//
// A region and its blocks are used by one thread at a time.
#ifndef BASE_REGION_H
#define BASE_REGION_H

#include "base/fail.h"

// Returns NULL when out of memory. Needs no attempt.
region *region_create(void);

// Frees every block, newest first. Needs no attempt. NULL is allowed.
void region_destroy(region *memory);

// A region that is destroyed with the current one, or earlier by region_destroy().
region *region_create_child(void);

// The bytes that it holds, with its children. Takes time for each block. Needs no attempt.
size_t region_size(const region *memory);

// How many of those blocks came from mem_alloc_owner() with this `release`.
size_t region_count_owners(const region *memory, void (*release)(void *block));

// Zeroed memory for `count` items.
void *mem_alloc(size_t count, size_t size);
void *mem_alloc_table(size_t count, size_t size);  // The same, for a hash table.

// What `pointer` points to, which is allocated if it is NULL.
#define mem_on_demand(pointer) \
  ((pointer) ? (pointer) : ((pointer) = mem_alloc(1, sizeof *(pointer))))

// As mem_alloc(), for an array that may be large. Interruptible, but the block then stays in the
// region.
void *mem_alloc_gradually(size_t count, size_t size);
void mem_free_gradually(void *block, size_t size);

// Zeroed memory whose `release` runs just before it is freed: the owner of a descriptor or a
// library handle. Allocate it first, then acquire the resource into it. `release` must not fail.
void *mem_alloc_owner(size_t size, void (*release)(void *block));

// As realloc(). The block stays in its region, and new bytes are not zeroed.
void *mem_resize(void *block, size_t count, size_t size);

// Needs no attempt. NULL is allowed.
void mem_free(void *block);

// Fails unless so many bytes could be allocated now. For a library that does not survive an
// allocation that fails.
static inline void mem_check_room(size_t size) { mem_free(mem_resize(NULL, size, 1)); }

// Takes the block out of its region, to last until mem_free().
void mem_disown(void *block);

char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
