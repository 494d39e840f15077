// Memory with an owner. Every block belongs to the heap of the attempt (fail.h) that allocated it,
// and goes with that heap at the latest, so only large or temporary blocks need freeing. Running
// out of memory is fail_memory(): these functions never return NULL.
//
// A heap and its blocks are used by one thread at a time.
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include "base/fail.h"

// Returns NULL when out of memory. Needs no attempt.
heap *heap_create(void);

// Frees every block, newest first. Needs no attempt. NULL is allowed.
void heap_destroy(heap *memory);

// A heap that is destroyed with the current one, or earlier by heap_destroy().
heap *heap_create_child(void);

// Zeroed memory for `count` items.
void *mem_alloc(size_t count, size_t size);
void *mem_alloc_table(size_t count, size_t size);  // The same, for a hash table.

// The same for an array that may be large. Interruptible, but the block then stays in the heap.
void *mem_alloc_gradually(size_t count, size_t size);
void mem_free_gradually(void *block, size_t size);

// Zeroed memory whose `release` runs just before it is freed: the owner of a descriptor or a
// library handle. Allocate it first, then acquire the resource into it. `release` must not fail.
void *mem_alloc_owner(size_t size, void (*release)(void *block));

// As realloc(). The block stays in its heap, and new bytes are not zeroed.
void *mem_resize(void *block, size_t count, size_t size);

// Needs no attempt. NULL is allowed.
void mem_free(void *block);

// Takes the block out of its heap, to last until mem_free().
void mem_disown(void *block);

char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
