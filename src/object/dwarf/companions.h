// Debug data that was moved to other files: by dwz to a common one, or by -gsplit-dwarf to .dwo
// files or their .dwp package. Both functions are interruptible.
#ifndef OBJECT_DWARF_COMPANIONS_H
#define OBJECT_DWARF_COMPANIONS_H

#include "object/dwarf/units.h"

// A binary's files, and the way to others.
typedef struct {
  const found_file *image, *debug;
  const char *recorded_path;
  // A path in `pool`, or NULL. `build_id` may be NULL; `near` is the file that names `path`.
  const char *(*find)(void *context, strings *pool, const char *path, const char *build_id,
                      const char *near);
  void *context;
} dwarf_files;

// The split files of one binary that have been opened. A zeroed set is empty.
typedef struct {
  VEC(struct split_file *) all;
  map by_path;
} split_files;

// The units of the file that .gnu_debugaltlink or .debug_sup names, or NULL.
unit_list *find_alternate(const dwarf_files *own, strings *pool, debug_file *f);

// The unit that has a skeleton's entries, with its root read, or NULL.
unit *find_split_unit(const dwarf_files *own, strings *pool, split_files *files,
                      const unit *skeleton);

#endif
