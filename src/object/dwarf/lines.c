// An address leads to its unit, through .debug_aranges or else the units' roots. The unit's entries
// give the chain of functions there and where each was called; its line table gives the last place.
#include "object/dwarf/lines.h"

#include <dwarf.h>

#include "base/ranges.h"
#include "object/dwarf/function_names.h"
#include "object/dwarf/line_table.h"
#include "object/dwarf/numbers.h"

// A function, or one inlined copy of it.
typedef struct {
  uint64_t entry_offset;
  uint32_t caller;  // NO_ID unless it is inlined.
  uint32_t call_file, call_line, start_line;
  bool named;
  uint8_t style;  // Of `name`.
  const char *name;
} scope;

// A unit's scopes, and how far the walk that finds them has come.
typedef struct scopes {
  VEC(scope) all;
  range_map innermost;
  uint64_t next_entry;
  id_vec enclosing;  // The scope around each open entry, or NO_ID.
  bool complete;
} scopes;

struct dwarf_lines {
  bool opened;
  strings strings;
  unit_list units;
  line_tables line_tables;
  split_files split_files;

  ranges pool;
  range_map unit_by_address;  // To indexes of `units.places`.
  reader address_sets, address_set;
  uint32_t address_set_unit;
  uint8_t address_size;
  size_t roots_seen, root_ranges_added;
  pair_vec scratch;
};

typedef struct {
  const dwarf_files *files;
  dwarf_lines *lines;
  name_style style;
  found_lines *chain;
} lookup;

// ---- From an address to its unit ---------------------------------------------------------------

// Several units claim a function that the linker kept one copy of. That copy is the first one's.
static void claim(dwarf_lines *d, uint64_t start, uint64_t end, uint32_t unit_index) {
  if (ranges_find(&d->pool, d->unit_by_address, start) != NO_ID) return;
  d->unit_by_address = ranges_put(&d->pool, d->unit_by_address, start, end, unit_index);
}

static void start_address_set(dwarf_lines *d) {
  uint8_t offset_size;
  size_t before = d->address_sets.left;
  reader r = read_part(&d->address_sets, read_initial_length(&d->address_sets, &offset_size));
  size_t size = before - d->address_sets.left;
  uint16_t version = read_u16(&r);
  uint64_t offset = read_sized(&r, offset_size);
  d->address_size = read_u8(&r);
  uint8_t segment_size = read_u8(&r);
  size_t after = pairs_upper_bound(d->units.places.items, d->units.places.count, offset);
  if (r.overrun || version != 2 || segment_size || (d->address_size != 4 && d->address_size != 8) ||
      after == 0 || d->units.places.items[after - 1].key != offset) {
    return;
  }
  d->address_set = reader_from(r, (r.left - size) % (2U * d->address_size));  // Aligned.
  d->address_set_unit = (uint32_t)(after - 1);
  unit_at(&d->units, offset)->in_address_map = true;
}

static void read_address_sets(dwarf_lines *d) {
  while (d->address_set.left || d->address_sets.left) {
    checkpoint();
    if (!d->address_set.left) {
      start_address_set(d);
      continue;
    }
    uint64_t start = read_sized(&d->address_set, d->address_size);
    uint64_t size = read_sized(&d->address_set, d->address_size);
    if (size && !is_discarded(d->units.file, start, d->address_size)) {
      claim(d, start, range_end(start, size), d->address_set_unit);
    }
  }
}

// The files of `perf inject --jit` say where their code is only in the line table.
static void find_code(dwarf_lines *d, const unit *u) {
  if (u->root.tag == DW_TAG_compile_unit && !entry_attribute(&u->root, AT_LOW_PC).form &&
      !entry_attribute(&u->root, AT_RANGES).form) {
    line_table_ranges(line_table_of(&d->line_tables, u), &d->scratch);
  } else {
    unit_ranges(u, &u->root, &d->scratch);
  }
}

// For units that .debug_aranges leaves out, as clang does by default.
static void read_next_root(dwarf_lines *d) {
  unit *u = unit_at(&d->units, d->units.places.items[d->roots_seen].key);
  if (!u->in_address_map && unit_read_root(u)) {
    if (d->root_ranges_added == 0) find_code(d, u);
    while (d->root_ranges_added < d->scratch.count) {
      pair code = d->scratch.items[d->root_ranges_added++];
      claim(d, code.key, code.value, (uint32_t)d->roots_seen);
      checkpoint();
    }
  }
  d->root_ranges_added = 0;
  d->roots_seen++;
}

static unit *unit_of(dwarf_lines *d, uint64_t address) {
  read_address_sets(d);
  if (d->root_ranges_added) read_next_root(d);  // Interrupted while it was using `scratch`.
  uint32_t index;
  while ((index = ranges_find(&d->pool, d->unit_by_address, address)) == NO_ID) {
    if (d->roots_seen == d->units.places.count) return NULL;
    checkpoint();
    read_next_root(d);
  }
  unit *u = unit_at(&d->units, d->units.places.items[index].key);
  return unit_read_root(u) ? u : NULL;
}

// ---- A unit's functions ------------------------------------------------------------------------

// Returns the scope of the entry's children. Inner scopes come later, and so lie on top.
static uint32_t add_scope(dwarf_lines *d, unit *u, const entry *e, uint32_t around) {
  scopes *s = u->scopes;
  bool inlined = e->tag == DW_TAG_inlined_subroutine;
  if (inlined && around == NO_ID) return NO_ID;
  unit_ranges(u, e, &d->scratch);
  if (!inlined && d->scratch.count == 0) return NO_ID;
  attribute call_file = entry_attribute(e, AT_CALL_FILE);
  vec_push(&s->all, (scope){.entry_offset = s->next_entry,
                            .caller = inlined ? around : NO_ID,
                            .call_file = call_file.form ? (uint32_t)call_file.number : NO_ID,
                            .call_line = (uint32_t)entry_attribute(e, AT_CALL_LINE).number});
  for (size_t i = 0; i < d->scratch.count; i++) {
    pair code = d->scratch.items[i];
    s->innermost = ranges_put(&d->pool, s->innermost, code.key, code.value, vec_last_id(&s->all));
  }
  return vec_last_id(&s->all);
}

// Returns false after the unit's last entry, or at damage.
static bool visit_entry(dwarf_lines *d, unit *u) {
  scopes *s = u->scopes;
  reader r = unit_bytes(u, s->next_entry);
  entry e;
  if (!unit_read_entry(u, &r, &e) || s->enclosing.count > MAX_ENTRY_NESTING) return false;
  uint32_t around = s->enclosing.count ? vec_last(&s->enclosing) : NO_ID;
  if (e.tag == DW_TAG_subprogram || e.tag == DW_TAG_inlined_subroutine) {
    around = add_scope(d, u, &e, around);
  }
  if (e.has_children) vec_push(&s->enclosing, around);
  if (e.tag == 0 && s->enclosing.count) s->enclosing.count--;
  s->next_entry = u->bytes.left - r.left;
  return s->enclosing.count > 0;
}

static scopes *scopes_of(dwarf_lines *d, unit *u) {
  enum { ENTRIES_PER_CHECKPOINT = 256 };
  if (!u->scopes) {
    u->scopes = mem_alloc(1, sizeof *u->scopes);
    u->scopes->next_entry = u->root_offset;
  }
  for (unsigned count = 1; !u->scopes->complete; count++) {
    if (count % ENTRIES_PER_CHECKPOINT == 0) checkpoint();
    u->scopes->complete = !visit_entry(d, u);
  }
  return u->scopes;
}

static void name_scope(const lookup *l, unit *u, scope *s) {
  declaration d = declaration_of(u, s->entry_offset);
  // gcc gives local functions no linkage name, and a symbol says more than "operator()" does.
  bool has_symbol = s->caller == NO_ID &&
                    (l->files->debug->layout.has_symtab || l->files->image->layout.has_symtab);
  s->name = !d.linkage_name && d.is_in_scopes && has_symbol
                ? NULL
                : function_name(&d, &l->lines->strings, l->style);
  s->start_line = d.line;
  s->style = l->style;
  s->named = true;
}

// ---- The chain ---------------------------------------------------------------------------------

static void open_lines(const lookup *l) {
  dwarf_lines *d = l->lines;
  if (!d->units.file) d->units.file = debug_file_open(l->files->debug, false);
  units_list(&d->units);
  d->address_sets = section_bytes(d->units.file, DEBUG_ARANGES);
  d->units.alternate = find_alternate(l->files, &d->strings, d->units.file);
  d->opened = true;
}

// A skeleton whose split unit is lost still has its lines, and from clang may have its inlining.
static unit *unit_with_entries(const lookup *l, unit *u) {
  if (!u->split_sought)
    u->split = find_split_unit(l->files, &l->lines->strings, &l->lines->split_files, u);
  u->split_sought = true;
  return u->split ? u->split : u;
}

static void add_link(const lookup *l, line_table *table, const scope *s, line_row place) {
  const char *path = line_table_path(table, place.file, &l->lines->strings);
  vec_push(l->chain, (found_line){s->name, path, place.line, s->start_line});
}

void dwarf_lines_at(dwarf_lines **lines, const dwarf_files *files, uint64_t address,
                    name_style style, found_lines *chain) {
  dwarf_lines *d = mem_on_demand(*lines);
  const lookup *l = &(lookup){files, d, style, chain};
  if (!d->opened) open_lines(l);
  unit *u = unit_of(d, address);
  if (!u) return;
  line_table *table = line_table_of(&d->line_tables, u);
  line_row place = {.file = NO_ID};
  bool has_line = line_table_find(table, address, &place);
  u = unit_with_entries(l, u);
  scopes *all = scopes_of(d, u);
  uint32_t id = ranges_find(&d->pool, all->innermost, address);
  if (id == NO_ID && has_line) add_link(l, table, &(scope){0}, place);
  while (id != NO_ID) {
    scope *s = &all->all.items[id];
    if (!s->named || s->style != style) name_scope(l, u, s);
    add_link(l, table, s, place);
    place = (line_row){.file = s->call_file, .line = s->call_line};
    id = s->caller;
  }
}
