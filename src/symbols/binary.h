// The binaries that a trace maps: one for each path and build id, however many processes map it.
// A binary's files are looked for when something first needs them, and are not kept open.
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "base/map.h"
#include "base/reader.h"
#include "io/source.h"
#include "object/elf_layout.h"
#include "object/symtab.h"
#include "profile/stacks.h"

typedef struct profile profile;

typedef enum {
  BINARY_USER,
  BINARY_VDSO,
  BINARY_KERNEL,
  BINARY_MODULE,
  BINARY_NO_FILE,  // Anonymous memory, [heap], BPF programs and the like.
} binary_kind;

// An ELF file that matches a binary.
typedef struct {
  const char *path;  // NULL if none was found.
  file_stamp stamp;
  elf_layout layout;
} found_file;

// How the addresses of a binary's embedded symbols relate to those of its mappings.
typedef enum {
  EMBEDDED_ABSOLUTE,    // They are run-time addresses.
  EMBEDDED_BY_OFFSET,   // File offset + `shift`.
  EMBEDDED_BY_MAPPING,  // Distance from the mapping's start + `shift`.
} embedded_base;

// Symbols that the trace carries.
typedef struct {
  symtab table;
  embedded_base base;
  uint64_t shift;
} embedded_symbols;

typedef struct {
  const char *name;      // As recorded, for display.
  const char *path;      // The same bytes without " (deleted)", to look for.
  const char *build_id;  // Hex, or NULL.
  binary_kind kind;
  bool deleted;
  // For the kernel: the symbol that its mapping names, and that symbol's run-time address.
  const char *anchor;
  uint64_t anchor_address;
  embedded_symbols embedded;

  // From binary_locate():
  bool located;
  found_file image;     // Has the code and the unwind tables.
  found_file debug;     // Has DWARF or a fuller symbol table. It may be the same file.
  const char *refusal;  // Why the nearest miss was not used, or NULL.
  bool mismatch;        // That was for its build id.
  uint64_t anchor_elf_address;

  symtab symbols, stubs;  // From its files: see elf_symbols.h.
  struct symbol_reading *reading;
  bool has_read_debug_symbols, has_read_symbols, has_read_stubs;
  // For their modules to fill. They live in the trace's region.
  struct dwarf_lines *dwarf_lines;
  struct unwind_table *unwind_table;
} binary;

typedef struct {
  VEC(binary *) all;     // A binary never moves.
  const binary *kernel;  // The one that kallsyms describes, or NULL.
  extent kallsyms;       // The text of /proc/kallsyms, if the trace carries it.
  struct kallsyms_loader *kallsyms_loader;
  struct folder_index *folder_index;
  bool all_in_use;  // Hardware traces run through binaries without sampling them.
} binaries;

// The binary, with its files looked for. The result does not depend on when this is called,
// provided that no record can change its build id any more. Interruptible.
binary *binary_locate(profile *p, uint32_t id);

// Opens `image` or `debug` again. NULL if there is none; fails if it has changed. The caller frees
// it.
file *binary_open(const found_file *found);

// The address in the binary's ELF file of a mapping's rel_pc. False if no file was found or the
// address is not in it. For a kernel module, whose sections have no addresses, it is the offset in
// the loaded module; the layout's segments map that to the file.
bool mapping_elf_address(profile *p, const mapping *m, uint64_t rel_pc, uint64_t *address);

// Reads the mapping's bytes at a run-time address from its image, opened by binary_open(). Returns
// how many there were in that segment.
size_t mapping_read(profile *p, const mapping *m, const file *image, uint64_t address, void *into,
                    size_t size);

// Whether two hex build ids are the same but for zeros that pad one to 20 bytes. One may be a
// Breakpad module id, as Chrome writes.
bool build_ids_match(const char *a, const char *b);

// Finds another file that belongs to a binary, such as a .dwo or an alternate debug file: in the
// `symbols` folders, beside `near`, and at its recorded path. `build_id` may be NULL. Returns a
// pooled path or NULL.
const char *binary_find_companion(profile *p, const char *path, const char *build_id,
                                  const char *near);

static inline bool binary_has_stub_at(const binary *b, uint64_t elf_address) {
  return elf_address >= b->image.layout.plt_start && elf_address < b->image.layout.plt_end;
}

#endif
