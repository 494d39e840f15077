// Debug data that was moved to other files: by dwz to a common one, or by -gsplit-dwarf to .dwo
// files or their .dwp package. Both functions are interruptible.
#ifndef OBJECT_DWARF_COMPANIONS_H
#define OBJECT_DWARF_COMPANIONS_H

#include "object/dwarf/units.h"

// The split files of one binary that have been opened. A zeroed set is empty.
typedef struct {
  VEC(struct split_file *) all;
  map by_path;
} split_files;

// The units of the file that .gnu_debugaltlink or .debug_sup names, or NULL.
unit_list *find_alternate(profile *p, debug_file *f);

// The unit that has a skeleton's entries, with its root read, or NULL.
unit *find_split_unit(profile *p, const binary *b, split_files *files, const unit *skeleton);

#endif
