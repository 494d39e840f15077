// An address leads to its unit, through .debug_aranges or else the units' roots. The unit's entries
// give the chain of functions there and where each was called; its line table gives the last place.
#include "object/dwarf/lines.h"

#include <dwarf.h>

#include "base/pool.h"
#include "base/ranges.h"
#include "object/dwarf/function_names.h"
#include "object/dwarf/line_table.h"
#include "object/dwarf/numbers.h"
#include "object/dwarf/scopes.h"

// What one thread reads ahead: some rows of a table, or a unit's scopes.
typedef struct {
  line_table *table;
  u64_vec addresses;
  scopes *scopes;
} piece;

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

  struct {
    VEC(piece) pieces;
    map by_subject;
  } ahead;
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

// ---- The chain ---------------------------------------------------------------------------------

static debug_file *open_file(const lookup *l) {
  unit_list *units = &l->lines->units;
  if (!units->file) units->file = debug_file_open(l->files->debug, false);
  return units->file;
}

static void open_lines(const lookup *l) {
  dwarf_lines *d = l->lines;
  open_file(l);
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
  scope *s = scope_at(scopes_of(u), address);
  if (!s && has_line) add_link(l, table, &(scope){0}, place);
  for (; s; s = scope_caller(u->scopes, s)) {
    if (!s->named || s->style != style) name_scope(l, u, s);
    add_link(l, table, s, place);
    place = (line_row){.file = s->call_file, .line = s->call_line};
  }
}

// ---- Reading ahead -----------------------------------------------------------------------------

static void plan_piece(dwarf_lines *d, piece wanted, uint64_t address) {
  uint32_t *id = map_slot(&d->ahead.by_subject, (uintptr_t)wanted.table, (uintptr_t)wanted.scopes);
  if (*id == NO_ID) {
    vec_push(&d->ahead.pieces, wanted);
    *id = vec_last_id(&d->ahead.pieces);
  }
  if (wanted.table) vec_push(&d->ahead.pieces.items[*id].addresses, address);
}

static void read_piece(void *context, size_t index, unsigned lane) {
  (void)lane;
  const piece *p = &((dwarf_lines *)context)->ahead.pieces.items[index];
  line_row unused;
  for (size_t i = 0; i < p->addresses.count; i++)
    line_table_find(p->table, p->addresses.items[i], &unused);
  if (p->scopes) scopes_read(p->scopes);
}

static void forget_plan(dwarf_lines *d) {
  for (size_t i = 0; i < d->ahead.pieces.count; i++) vec_free(&d->ahead.pieces.items[i].addresses);
  vec_free(&d->ahead.pieces);
  map_free(&d->ahead.by_subject);
}

void dwarf_lines_read_ahead(dwarf_lines **lines, const dwarf_files *files,
                            const u64_vec *addresses) {
  dwarf_lines *d = mem_on_demand(*lines);
  const lookup *l = &(lookup){.files = files, .lines = d};
  sections_load_for_lines(open_file(l));
  if (!d->opened) open_lines(l);
  forget_plan(d);
  for (size_t i = 0; i < addresses->count; i++) {
    checkpoint();
    unit *u = unit_of(d, addresses->items[i]);
    if (!u) continue;
    line_table *table = line_table_of(&d->line_tables, u);
    if (!line_table_knows(table, addresses->items[i]))
      plan_piece(d, (piece){.table = table}, addresses->items[i]);
    u = unit_with_entries(l, u);
    if (u->scopes) continue;
    unit_read_shared(u);
    plan_piece(d, (piece){.scopes = scopes_of(u)}, 0);
  }
  pool_each(d->ahead.pieces.count, read_piece, d);
  forget_plan(d);
}
