// The units of a .debug_info section, and the few attributes of their entries that lines need.
//
// Entries are read here, not by libdwarf: its 20210528 release loses its place in clang's larger
// units (it gives DW_FORM_strx3 four bytes), cannot be interrupted and is not safe on damaged
// bytes. What is damaged reads as absent. Everything here that takes a unit is interruptible.
#ifndef OBJECT_DWARF_UNITS_H
#define OBJECT_DWARF_UNITS_H

#include "base/map.h"
#include "base/sort.h"
#include "object/dwarf/sections.h"

enum { MAX_ENTRY_NESTING = 1024 };

typedef struct {
  uint16_t version;
  uint8_t offset_size, address_size;
} encoding;

// An attribute as it is written. `form` is 0 if there is none.
typedef struct {
  uint64_t form, number;
  const char *string;  // Of DW_FORM_string.
} attribute;

// Sets `r->overrun` for an unknown form.
attribute read_attribute(reader *r, uint64_t form, encoding e);

typedef enum {
  AT_OTHER,
  AT_NAME,
  AT_LINKAGE_NAME,
  AT_ORIGIN,  // DW_AT_abstract_origin or DW_AT_specification.
  AT_LOW_PC,
  AT_HIGH_PC,
  AT_RANGES,
  AT_CALL_FILE,
  AT_CALL_LINE,
  AT_DECL_LINE,
  AT_DECL_COLUMN,
  // Of a unit's root.
  AT_LANGUAGE,
  AT_LINE_TABLE,
  AT_FOLDER,
  AT_SPLIT_NAME,
  AT_SPLIT_ID,
  AT_ADDRESS_BASE,
  AT_STRING_BASE,
  AT_RANGE_LIST_BASE,
  AT_SPLIT_RANGE_BASE,
  AT_COUNT
} attribute_id;

typedef struct {
  uint64_t tag;  // 0 for the mark that ends a list of children.
  bool has_children;
  uint32_t present;  // A bit for each of `attributes` that is set.
  attribute attributes[AT_COUNT];
} entry;

static inline attribute entry_attribute(const entry *e, attribute_id id) {
  return e->present >> id & 1 ? e->attributes[id] : (attribute){0};
}

typedef struct unit unit;

typedef struct unit_list {
  debug_file *file;
  struct unit_list *alternate;  // What dwz moved to a common file, or NULL.
  pair_vec places;              // Offset to size.
  uint64_t listed_to;
  bool listed;
  VEC(unit *) units;  // By index in `places`; may be shorter or hold NULL.
  VEC(struct abbreviations *) abbreviations;
  map abbreviations_by_offset;
} unit_list;

struct unit {
  unit_list *list;
  uint64_t offset, size;
  // Where its part of each section starts, in a package of split units.
  uint64_t abbreviation_start, string_start, range_list_start;
  const unit *skeleton;  // Of a split unit.

  // From unit_read_root():
  bool root_read, sound;
  encoding encoding;
  uint64_t root_offset, split_id;
  struct abbreviations *abbreviations;
  entry root;
  byte_vec root_store;

  reader bytes;
  byte_vec store;

  struct nesting *nesting;  // For function_names.c.

  struct scopes *scopes;  // For scopes.c.

  // For lines.c.
  unit *split;
  bool split_sought, in_address_map;
};

// Fills `places`. Interruptible.
void units_list(unit_list *list);

// The unit that holds an offset of the section, or NULL. Reads nothing of it.
unit *unit_at(unit_list *list, uint64_t offset);

// Reads the header and the root entry, and as little else as it can. Returns `sound`.
bool unit_read_root(unit *u);

// The whole unit from `offset` on, which counts from the unit's start.
reader unit_bytes(unit *u, uint64_t offset);

// Takes an entry from unit_bytes(). Returns false at the end or at damage.
bool unit_read_entry(unit *u, reader *r, entry *e);

// The same, but faster: only a function or an inlined call is sure to have its attributes.
bool unit_scan_entry(unit *u, reader *r, entry *e);

// Reads what the unit shares with others. After that, it may be scanned, and asked for ranges,
// while other threads do the same with other units.
void unit_read_shared(unit *u);

// NULL unless it is a string.
const char *unit_string(const unit *u, attribute a);

// The unit of the entry that a reference names, with the entry's offset there. Or NULL.
unit *unit_follow(unit *u, attribute reference, uint64_t *offset);

// Replaces `out` with the code that an entry covers, as pairs of start and end.
void unit_ranges(const unit *u, const entry *e, pair_vec *out);

#endif
