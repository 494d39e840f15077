// The one unlinked temporary file in which a process keeps the members of all its archives, so that
// thousands of archives take one descriptor. Thread-safe.
#ifndef IO_SHELF_H
#define IO_SHELF_H

#include "io/file.h"

// A hold on the shelf, and the stretches that it has taken. It is a block of the current region,
// and mem_free() gives them back.
typedef struct shelf_space shelf_space;

shelf_space *shelf_open(void);

// Returns the offset of `size` bytes in shelf_file().
uint64_t shelf_take(shelf_space *s, uint64_t size);
const file *shelf_file(const shelf_space *s);

#endif
