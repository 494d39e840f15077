// An ELF file that was found to match a binary. It is opened for each read, and not kept open.
#ifndef OBJECT_FOUND_FILE_H
#define OBJECT_FOUND_FILE_H

#include "object/elf_layout.h"

typedef struct {
  const char *path;  // NULL if none was found.
  file_stamp stamp;
  elf_layout layout;
} found_file;

// The `path` of this process's own vdso. Compare the pointer.
extern const char HOST_VDSO_PATH[];

// A copy of that vdso, or NULL.
file *host_vdso(void);

// NULL if none was found; fails if it has changed. The caller frees it.
file *binary_open(const found_file *found);

// Also true if none was found.
bool found_file_is_unchanged(const found_file *found);

// A copy whose path and segments are in the current region. It has no build id or debug link.
found_file found_file_copy(const found_file *found);

#endif
