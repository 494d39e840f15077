// The debug and unwind sections of one ELF file, read when first wanted: expanded if they are
// compressed, and relocated if the file is a kernel module. No descriptor stays open. All of it
// lives in the current region.
#ifndef OBJECT_DWARF_SECTIONS_H
#define OBJECT_DWARF_SECTIONS_H

#include <stdatomic.h>

#include "io/inflate.h"
#include "object/dwarf/numbers.h"
#include "object/found_file.h"

typedef enum {
  DEBUG_ABBREV,
  DEBUG_ADDR,
  DEBUG_ARANGES,
  DEBUG_CU_INDEX,
  DEBUG_FRAME,
  DEBUG_INFO,
  DEBUG_LINE,
  DEBUG_LINE_STR,
  DEBUG_RANGES,
  DEBUG_RNGLISTS,
  DEBUG_STR,
  DEBUG_STR_OFFSETS,
  DEBUG_SUP,
  EH_FRAME,
  GNU_DEBUGALTLINK,
  GNU_DEBUGDATA,
  GO_TABLE,
  GO_TABLE_RELRO,
  GO_MODULE,
  GO_DATA,
  // Only the places of these are used.
  TEXT,
  PLT,
  PLT_GOT,
  PLT_SEC,
  IPLT,
  SECTION_COUNT
} section_id;

// An absent section has size 0.
typedef struct {
  uint64_t address, size;
  uint64_t offset, stored_size;  // In the file, after any compression header.
  size_t index, relocations;     // ELF section numbers.
  bool compressed, loaded;
  codec codec;
  inflater *inflater;
  uint64_t consumed;
  byte_vec bytes;
  region *memory;
} section;

typedef struct {
  found_file found;
  bool swap, relocatable;
  section sections[SECTION_COUNT];
  _Atomic int64_t allowance;
} debug_file;

// With `split`, the sections are those whose names end in ".dwo". A file that is missing or is not
// ELF has none.
debug_file *debug_file_open(const found_file *found, bool split);

// The same for a companion file. `path` may be NULL.
debug_file *debug_file_open_path(const char *path, bool split);

// The ELF file inside .gnu_debugdata, where Android keeps .debug_frame. Interruptible.
debug_file *debug_file_open_embedded(debug_file *outer);

// A whole section, or as much of it as is sound. The bytes never move. Interruptible.
reader section_bytes(debug_file *f, section_id id);

// Loads, side by side, each section of lines and functions that cannot be read in parts. After
// that, several threads may read those. Interruptible.
void sections_load_for_lines(debug_file *f);

// Runs `work` in a region, and passes any failure on. What threads read side by side has a region
// each, in which it is read by a single thread too.
void work_in(region *memory, work_fn *work, void *context);

// A part of a section, cut at its end. Where the file allows, only that part is read, into `store`,
// which must be empty or hold a start of the same part. Interruptible.
reader section_part(debug_file *f, section_id id, uint64_t offset, uint64_t size, byte_vec *store);

// The size of the unit or table at `offset`, with its length field. 0 if it does not fit.
// Interruptible.
uint64_t section_item_size(debug_file *f, section_id id, uint64_t offset);

// Counts work on bytes that many entries can point to. Fails with FAIL_INPUT once that is out of
// all proportion to the file, so that no file takes quadratic time.
void debug_file_spend(debug_file *f, uint64_t amount);

// Linkers leave the entries of the code that they discard, with an address of 0, -1 or -2.
static inline bool is_discarded(const debug_file *f, uint64_t address, unsigned address_size) {
  return (address == 0 && !f->relocatable) || address >= greatest_address(address_size) - 1;
}

#endif
