#include "object/dwarf/units.h"

#include <dwarf.h>

#include "object/dwarf/numbers.h"

enum {
  ROOT_PREFIX = 1024,  // Holds the header and the root of nearly every unit.
  MAX_ABBREVIATION_CODE = 1 << 20,
  MAX_ATTRIBUTES = 256,
};

// ---- Attributes --------------------------------------------------------------------------------

static uint64_t skip_block(reader *r, uint64_t size) { return read_bytes(r, size), 0; }

static inline uint64_t read_number(reader *r, uint64_t form, encoding e) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return read_u8(r);
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
      return read_u16(r);
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
      return read_sized(r, 3);
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
      return read_u32(r);
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
      return read_u64(r);
    case DW_FORM_addr:
      return read_sized(r, e.address_size);
    case DW_FORM_ref_addr:
      return read_sized(r, e.version == 2 ? e.address_size : e.offset_size);
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
      return read_sized(r, e.offset_size);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
      return read_uleb(r);
    case DW_FORM_sdata:
      return read_sleb(r);
    case DW_FORM_data16:
      return skip_block(r, 16);
    case DW_FORM_block1:
      return skip_block(r, read_u8(r));
    case DW_FORM_block2:
      return skip_block(r, read_u16(r));
    case DW_FORM_block4:
      return skip_block(r, read_u32(r));
    case DW_FORM_block:
    case DW_FORM_exprloc:
      return skip_block(r, read_uleb(r));
    default:
      spoil_reader(r);
      return 0;
  }
}

attribute read_attribute(reader *r, uint64_t form, encoding e) {
  if (form == DW_FORM_indirect) form = read_uleb(r);
  if (form == DW_FORM_string) return (attribute){.form = form, .string = read_string(r).at};
  return (attribute){.form = form, .number = read_number(r, form, e)};
}

static attribute_id attribute_named(uint64_t name) {
  static const uint8_t STANDARD[] = {
      [DW_AT_name] = AT_NAME,
      [DW_AT_linkage_name] = AT_LINKAGE_NAME,
      [DW_AT_abstract_origin] = AT_ORIGIN,
      [DW_AT_specification] = AT_ORIGIN,
      [DW_AT_low_pc] = AT_LOW_PC,
      [DW_AT_high_pc] = AT_HIGH_PC,
      [DW_AT_ranges] = AT_RANGES,
      [DW_AT_call_file] = AT_CALL_FILE,
      [DW_AT_call_line] = AT_CALL_LINE,
      [DW_AT_decl_line] = AT_DECL_LINE,
      [DW_AT_decl_column] = AT_DECL_COLUMN,
      [DW_AT_language] = AT_LANGUAGE,
      [DW_AT_stmt_list] = AT_LINE_TABLE,
      [DW_AT_comp_dir] = AT_FOLDER,
      [DW_AT_dwo_name] = AT_SPLIT_NAME,
      [DW_AT_addr_base] = AT_ADDRESS_BASE,
      [DW_AT_str_offsets_base] = AT_STRING_BASE,
      [DW_AT_rnglists_base] = AT_RANGE_LIST_BASE,
  };
  if (name < COUNT_OF(STANDARD)) return STANDARD[name];
  switch (name) {
    case DW_AT_MIPS_linkage_name:
      return AT_LINKAGE_NAME;
    case DW_AT_GNU_dwo_name:
      return AT_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
      return AT_SPLIT_ID;
    case DW_AT_GNU_addr_base:
      return AT_ADDRESS_BASE;
    case DW_AT_GNU_ranges_base:
      return AT_SPLIT_RANGE_BASE;
    default:
      return AT_OTHER;
  }
}

// ---- Abbreviations -----------------------------------------------------------------------------

typedef struct {
  uint32_t offset;  // Of its tag in the table, or NO_ID.
  // If its entries can be passed over at once: their tag, else 0. Their size is so many bytes,
  // offsets and addresses.
  uint16_t fixed_tag, bytes;
  uint8_t offsets, addresses;
  bool has_children;
} abbreviation;

// One table, indexed only as far as the codes asked for so far.
typedef struct abbreviations {
  reader all, unread;
  VEC(abbreviation) by_code;
} abbreviations;

static abbreviations *abbreviations_at(unit_list *list, uint64_t offset) {
  reader bytes = reader_from(section_bytes(list->file, DEBUG_ABBREV), offset);
  uint32_t id = map_get(&list->abbreviations_by_offset, offset, 0);
  if (id != NO_ID) return list->abbreviations.items[id];
  abbreviations *table = mem_alloc(1, sizeof *table);
  table->all = table->unread = bytes;
  vec_push(&list->abbreviations, table);
  map_put(&list->abbreviations_by_offset, offset, 0, vec_last_id(&list->abbreviations));
  return table;
}

// Returns false if the form's size varies.
static bool add_size(abbreviation *a, uint64_t form) {
  static const uint8_t BYTES[] = {
      [DW_FORM_data1] = 1, [DW_FORM_flag] = 1,    [DW_FORM_ref1] = 1,  [DW_FORM_strx1] = 1,
      [DW_FORM_data2] = 2, [DW_FORM_ref2] = 2,    [DW_FORM_strx2] = 2, [DW_FORM_strx3] = 3,
      [DW_FORM_data4] = 4, [DW_FORM_ref4] = 4,    [DW_FORM_strx4] = 4, [DW_FORM_data8] = 8,
      [DW_FORM_ref8] = 8,  [DW_FORM_ref_sig8] = 8};
  if (form == DW_FORM_strp || form == DW_FORM_line_strp || form == DW_FORM_sec_offset)
    return ++a->offsets;
  if (form == DW_FORM_addr) return ++a->addresses;
  uint8_t size = form < COUNT_OF(BYTES) ? BYTES[form] : 0;
  a->bytes += size;
  return size || form == DW_FORM_flag_present || form == DW_FORM_implicit_const;
}

static bool index_abbreviation(debug_file *f, abbreviations *table) {
  reader r = table->unread;
  uint64_t code = read_uleb(&r);
  if (code == 0 || code > MAX_ABBREVIATION_CODE) return false;
  abbreviation added = {.offset = (uint32_t)(table->all.left - r.left)};
  uint64_t tag = read_uleb(&r);
  added.has_children = read_u8(&r);
  bool fixed = tag <= UINT16_MAX && tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine;
  for (unsigned count = 0;; count++) {
    uint64_t name = read_uleb(&r), form = read_uleb(&r);
    if (r.overrun || count > MAX_ATTRIBUTES) return false;
    if (!name && !form) break;
    if (form == DW_FORM_implicit_const) read_sleb(&r);
    fixed = fixed && add_size(&added, form);
  }
  added.fixed_tag = fixed ? (uint16_t)tag : 0;
  size_t new_codes = code >= table->by_code.count ? code - table->by_code.count : 0;
  debug_file_spend(f, table->unread.left - r.left + new_codes * sizeof added);
  vec_fill_to(&table->by_code, code + 1, 0xff);
  if (table->by_code.items[code].offset == NO_ID) table->by_code.items[code] = added;
  table->unread = r;
  return true;
}

static inline const abbreviation *indexed_abbreviation(const abbreviations *table, uint64_t code) {
  bool known = code < table->by_code.count && table->by_code.items[code].offset != NO_ID;
  return known ? &table->by_code.items[code] : NULL;
}

static bool read_entry(unit *u, uint64_t code, reader *r, entry *e) {
  e->tag = e->present = e->has_children = 0;
  if (code == 0) return !r->overrun;
  abbreviations *table = u->abbreviations;
  while (!indexed_abbreviation(table, code)) {
    checkpoint();
    if (!index_abbreviation(u->list->file, table)) return false;
  }
  reader layout = reader_from(table->all, table->by_code.items[code].offset);
  e->tag = read_uleb(&layout);
  e->has_children = read_u8(&layout);
  for (;;) {
    uint64_t name = read_uleb(&layout), form = read_uleb(&layout);
    if (!name && !form) return e->tag && !r->overrun;
    attribute_id id = attribute_named(name);
    e->attributes[id] = read_attribute(r, form, u->encoding);
    if (form == DW_FORM_implicit_const) e->attributes[id].number = read_sleb(&layout);
    e->present |= 1U << id;
  }
}

bool unit_read_entry(unit *u, reader *r, entry *e) { return read_entry(u, read_uleb(r), r, e); }

bool unit_scan_entry(unit *u, reader *r, entry *e) {
  uint64_t code = read_uleb(r);
  const abbreviation *a = indexed_abbreviation(u->abbreviations, code);
  if (!a || !a->fixed_tag) return read_entry(u, code, r, e);
  e->tag = a->fixed_tag;
  e->has_children = a->has_children;
  e->present = 0;
  read_bytes(r, a->bytes + (size_t)a->offsets * u->encoding.offset_size +
                    (size_t)a->addresses * u->encoding.address_size);
  return !r->overrun;
}

void unit_read_shared(unit *u) {
  sections_load_for_lines(u->list->file);
  if (u->skeleton) sections_load_for_lines(u->skeleton->list->file);
  while (index_abbreviation(u->list->file, u->abbreviations)) checkpoint();
}

// ---- Units -------------------------------------------------------------------------------------

void units_list(unit_list *list) {
  while (!list->listed) {
    checkpoint();
    uint64_t size = section_item_size(list->file, DEBUG_INFO, list->listed_to);
    list->listed = size <= sizeof(uint32_t);
    if (!list->listed) vec_push(&list->places, (pair){list->listed_to, size});
    list->listed_to += size;
  }
}

unit *unit_at(unit_list *list, uint64_t offset) {
  units_list(list);
  size_t index = pairs_upper_bound(list->places.items, list->places.count, offset);
  if (index-- == 0) return NULL;
  pair place = list->places.items[index];
  if (offset - place.key >= place.value) return NULL;
  vec_fill_to(&list->units, index + 1, 0);
  if (!list->units.items[index]) {
    unit *u = mem_alloc(1, sizeof *u);
    *u = (unit){.list = list, .offset = place.key, .size = place.value};
    list->units.items[index] = u;
  }
  return list->units.items[index];
}

static bool read_root(unit *u, reader r) {
  size_t size = r.left;
  encoding *e = &u->encoding;
  read_initial_length(&r, &e->offset_size);
  e->version = read_u16(&r);
  uint8_t type = e->version >= 5 ? read_u8(&r) : DW_UT_compile;
  if (e->version >= 5) e->address_size = read_u8(&r);
  uint64_t abbreviation_offset = read_sized(&r, e->offset_size);
  if (e->version < 5) e->address_size = read_u8(&r);
  bool split = type == DW_UT_skeleton || type == DW_UT_split_compile;
  if (split) u->split_id = read_u64(&r);
  if (r.overrun || e->version < 2 || e->version > 5 ||
      (e->address_size != 4 && e->address_size != 8) ||
      (type != DW_UT_compile && type != DW_UT_partial && !split)) {
    return false;
  }
  u->root_offset = size - r.left;
  u->abbreviations = abbreviations_at(u->list, u->abbreviation_start + abbreviation_offset);
  if (!unit_read_entry(u, &r, &u->root)) return false;
  if (!split) u->split_id = entry_attribute(&u->root, AT_SPLIT_ID).number;
  return true;
}

bool unit_read_root(unit *u) {
  if (u->root_read) return u->sound;
  reader prefix = section_part(u->list->file, DEBUG_INFO, u->offset, min_u64(u->size, ROOT_PREFIX),
                               &u->root_store);
  u->sound = read_root(u, prefix) || (u->root_offset && read_root(u, unit_bytes(u, 0)));
  u->root_read = true;
  return u->sound;
}

reader unit_bytes(unit *u, uint64_t offset) {
  if (!u->bytes.at) {
    u->bytes = section_part(u->list->file, DEBUG_INFO, u->offset, u->size, &u->store);
  }
  return reader_from(u->bytes, offset);
}

// ---- What attributes point to ------------------------------------------------------------------

static uint64_t root_number(const unit *u, attribute_id id) {
  return entry_attribute(&u->root, id).number;
}

// An item of an array of offsets or addresses. UINT64_MAX if it is not there.
static uint64_t indexed(debug_file *f, section_id id, uint64_t base, uint64_t index,
                        unsigned size) {
  reader r = reader_from(section_bytes(f, id), base);
  read_array(&r, index, size);
  uint64_t number = read_sized(&r, size);
  return r.overrun ? UINT64_MAX : number;
}

static const char *string_at(debug_file *f, section_id id, uint64_t offset) {
  reader r = reader_from(section_bytes(f, id), offset);
  span string = read_string(&r);
  debug_file_spend(f, r.overrun ? f->sections[id].size - min_u64(offset, f->sections[id].size) : 0);
  return r.overrun ? NULL : string.at;
}

// A split unit's tables have no attribute that points past their headers.
static uint64_t split_header_size(const unit *u, unsigned after_length) {
  return u->encoding.version < 5 ? 0 : (u->encoding.offset_size == 8 ? 12 : 4) + after_length;
}

const char *unit_string(const unit *u, attribute a) {
  debug_file *f = u->list->file;
  switch (a.form) {
    case DW_FORM_string:
      return a.string;
    case DW_FORM_strp:
      return string_at(f, DEBUG_STR, a.number);
    case DW_FORM_line_strp:
      return string_at(f, DEBUG_LINE_STR, a.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return u->list->alternate ? string_at(u->list->alternate->file, DEBUG_STR, a.number) : NULL;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
      uint64_t base =
          u->skeleton ? u->string_start + split_header_size(u, 4) : root_number(u, AT_STRING_BASE);
      return string_at(f, DEBUG_STR,
                       indexed(f, DEBUG_STR_OFFSETS, base, a.number, u->encoding.offset_size));
    }
    default:
      return NULL;
  }
}

unit *unit_follow(unit *u, attribute reference, uint64_t *offset) {
  unit_list *list = u->list;
  switch (reference.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
      *offset = reference.number;
      return u;
    case DW_FORM_ref_addr:
      break;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
      list = list->alternate;
      break;
    default:
      return NULL;
  }
  unit *target = list ? unit_at(list, reference.number) : NULL;
  if (!target) return NULL;
  if (!target->skeleton) target->skeleton = u->skeleton;
  *offset = reference.number - target->offset;
  return unit_read_root(target) ? target : NULL;
}

// ---- Addresses ---------------------------------------------------------------------------------

// The unit that is in the binary itself, where the addresses are.
static const unit *linked(const unit *u) { return u->skeleton ? u->skeleton : u; }

static uint64_t address_at(const unit *u, uint64_t index) {
  u = linked(u);
  return indexed(u->list->file, DEBUG_ADDR, root_number(u, AT_ADDRESS_BASE), index,
                 u->encoding.address_size);
}

static bool is_address_index(uint64_t form) {
  return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_of(const unit *u, attribute a) {
  return is_address_index(a.form) ? address_at(u, a.number) : a.number;
}

static void add_range(const unit *u, uint64_t start, uint64_t end, pair_vec *out) {
  debug_file *f = linked(u)->list->file;
  if (start < end && !is_discarded(f, start, u->encoding.address_size)) {
    vec_push(out, (pair){start, end});
  }
}

// Before DWARF 5.
static void read_range_pairs(const unit *u, reader *r, uint64_t base, pair_vec *out) {
  unsigned size = u->encoding.address_size;
  for (;;) {
    uint64_t start = read_sized(r, size), end = read_sized(r, size);
    if (r->overrun || (!start && !end)) return;
    if (start == greatest_address(size)) {
      base = end;
    } else {
      add_range(u, range_end(base, start), range_end(base, end), out);
    }
  }
}

static void read_range_list(const unit *u, reader *r, uint64_t base, pair_vec *out) {
  unsigned size = u->encoding.address_size;
  for (;;) {
    uint64_t start = 0, end = 0;
    switch (read_u8(r)) {
      case DW_RLE_base_addressx:
        base = address_at(u, read_uleb(r));
        break;
      case DW_RLE_base_address:
        base = read_sized(r, size);
        break;
      case DW_RLE_offset_pair:
        start = range_end(base, read_uleb(r));
        end = range_end(base, read_uleb(r));
        break;
      case DW_RLE_startx_endx:
        start = address_at(u, read_uleb(r));
        end = address_at(u, read_uleb(r));
        break;
      case DW_RLE_startx_length:
        start = address_at(u, read_uleb(r));
        end = range_end(start, read_uleb(r));
        break;
      case DW_RLE_start_end:
        start = read_sized(r, size);
        end = read_sized(r, size);
        break;
      case DW_RLE_start_length:
        start = read_sized(r, size);
        end = range_end(start, read_uleb(r));
        break;
      default:
        return;
    }
    if (!r->overrun) add_range(u, start, end, out);
  }
}

// The bytes of the list that DW_AT_ranges names.
static reader range_bytes(const unit *u, attribute list) {
  debug_file *f = u->list->file;
  if (u->encoding.version < 5) {
    uint64_t base = u->skeleton ? root_number(u->skeleton, AT_SPLIT_RANGE_BASE) : 0;
    return reader_from(section_bytes(linked(u)->list->file, DEBUG_RANGES), base + list.number);
  }
  uint64_t offset = u->range_list_start + list.number;
  if (list.form == DW_FORM_rnglistx) {
    uint64_t base = u->skeleton ? u->range_list_start + split_header_size(u, 8)
                                : root_number(u, AT_RANGE_LIST_BASE);
    offset =
        range_end(base, indexed(f, DEBUG_RNGLISTS, base, list.number, u->encoding.offset_size));
  }
  return reader_from(section_bytes(f, DEBUG_RNGLISTS), offset);
}

void unit_ranges(const unit *u, const entry *e, pair_vec *out) {
  attribute low = entry_attribute(e, AT_LOW_PC), high = entry_attribute(e, AT_HIGH_PC);
  attribute list = entry_attribute(e, AT_RANGES);
  out->count = 0;
  if (list.form) {
    uint64_t base = address_of(u, entry_attribute(&linked(u)->root, AT_LOW_PC));
    reader r = range_bytes(u, list);
    size_t size = r.left;
    (u->encoding.version < 5 ? read_range_pairs : read_range_list)(u, &r, base, out);
    debug_file_spend(linked(u)->list->file, size - r.left);
  } else if (low.form && high.form) {
    uint64_t start = address_of(u, low);
    bool absolute = high.form == DW_FORM_addr || is_address_index(high.form);
    add_range(u, start, absolute ? address_of(u, high) : range_end(start, high.number), out);
  }
}
