// An ELF file's identity and layout, through libelf.
#ifndef OBJECT_ELF_LAYOUT_H
#define OBJECT_ELF_LAYOUT_H

#include <gelf.h>

#include "base/strings.h"
#include "base/vec.h"
#include "io/file.h"

// A PT_LOAD segment, or a code section of a kernel module.
typedef struct {
  uint64_t address, offset, file_size, memory_size;
  uint32_t section;  // Of a module.
  bool executable;
} elf_segment;

typedef struct {
  const char *build_id;    // Pooled hex, or NULL.
  const char *debug_link;  // The name in .gnu_debuglink, or NULL.
  uint32_t debug_link_crc;
  VEC(elf_segment) segments;
  uint64_t text_address;        // Of .text.
  uint64_t plt_start, plt_end;  // Around all PLT sections.
  uint16_t machine;
  bool is_64_bit, big_endian, relocatable;
  bool has_code;  // False for a file from `objcopy --only-keep-debug`, whose offsets are wrong.
  bool has_symtab, has_dwarf, has_go_table;
} elf_layout;

// An open ELF file. It is a block of the current region; mem_free() ends it.
typedef struct {
  Elf *elf;
  GElf_Ehdr header;
  size_t section_names;
} elf_handle;

// Call it with errno cleared, then set by a libelf call that gave nothing: it fails unless the file
// was to blame.
void elf_check_system(void);

// NULL if `f` is not an ELF file. `f` must stay open as long as the handle.
elf_handle *elf_handle_open(const file *f);

// Never NULL.
const char *elf_section_name(const elf_handle *h, const GElf_Shdr *header);

// The section after `previous`, which is NULL for the first. NULL after the last.
Elf_Scn *elf_next_section(const elf_handle *h, Elf_Scn *previous, GElf_Shdr *header);

bool elf_is_plt(const char *section_name);

// The first section of that name, or NULL.
Elf_Scn *elf_find_section(const elf_handle *h, const char *name, GElf_Shdr *header);

// The section's contents in the host's byte order, or NULL. They belong to the handle.
Elf_Data *elf_section_data(Elf_Scn *section);

void elf_layout_read(const elf_handle *h, strings *pool, elf_layout *layout);

// Whether the path is an ELF file. If so, sets its build id, which may be NULL.
bool elf_identify(const char *path, strings *pool, const char **build_id);

// The hex build id among ELF notes, or NULL.
const char *elf_notes_build_id(reader notes, strings *pool);

// Whether two hex build ids are the same but for zeros that pad one to 20 bytes. One may be a
// Breakpad module id, as Chrome writes.
bool build_ids_match(const char *a, const char *b);

// Reads the bytes at an ELF address. Returns how many there were in that segment.
size_t elf_read_at(const file *f, const elf_layout *layout, uint64_t address, void *into,
                   size_t size);

// Address minus file offset of the first executable segment.
uint64_t elf_load_bias(const elf_layout *layout);

// glibc allocates libelf's error code at a thread's first use, and ends the process if it cannot.
// This does so once there is room. Call it before going on with a handle that was opened earlier.
void elf_prepare_thread(void);

#endif
