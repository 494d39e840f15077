#include "object/dwarf/line_table.h"

#include <dwarf.h>

#include "object/dwarf/numbers.h"

enum {
  SLICE_SIZE = 2048,  // How much of a program libdwarf gets at once.
  // Empty sequences may share an address with a real one, so a few are tried.
  SEQUENCES_TRIED = 8,
};

typedef struct {
  attribute name;
  uint64_t folder;
  const char *path;  // Pooled, once it has been asked for.
} table_file;

typedef VEC(table_file) table_files;

typedef struct {
  reader unread;
  line_rows rows;
} sequence;

struct line_table {
  region *memory;
  const unit *unit;
  uint64_t offset;
  byte_vec store;
  bool header_read, indexed;
  line_coding coding;
  const uint8_t *operand_counts;
  table_files folders, files;  // Numbered from 0, as in DWARF 5.
  reader unindexed;
  VEC(sequence) sequences;
  pair_vec starts;  // Address to index in `sequences`.
  sorter sorter;
};

// ---- The header --------------------------------------------------------------------------------

static table_file read_old_file(span name, reader *details) {
  table_file added = {.name = {.form = DW_FORM_string, .string = name.at}};
  if (details) {
    added.folder = read_uleb(details);
    read_uleb(details);  // The time and the size.
    read_uleb(details);
  }
  return added;
}

// Before DWARF 5, the unit's own folder and file are left out, though they have number 0.
static void read_old_files(reader *r, bool with_details, table_files *out) {
  vec_push(out, (table_file){0});
  for (span name; (name = read_string(r)).size;) {
    vec_push(out, read_old_file(name, with_details ? r : NULL));
  }
}

static void read_files(reader *r, encoding e, debug_file *f, table_files *out) {
  pair fields[UINT8_MAX];  // What each holds, and its form.
  unsigned field_count = read_u8(r);
  for (unsigned i = 0; i < field_count; i++) {
    fields[i].key = read_uleb(r);
    fields[i].value = read_uleb(r);
  }
  uint64_t count = read_uleb(r);
  if (count > r->left) spoil_reader(r);
  for (; count && !r->overrun; count--) {
    debug_file_spend(f, field_count + 1);
    table_file added = {0};
    for (unsigned i = 0; i < field_count; i++) {
      attribute value = read_attribute(r, fields[i].value, e);
      if (fields[i].key == DW_LNCT_path) added.name = value;
      if (fields[i].key == DW_LNCT_directory_index) added.folder = value.number;
    }
    vec_push(out, added);
  }
}

// Returns the program, or nothing if the header is not sound.
static reader read_header(line_table *table, reader r) {
  encoding e = table->unit->encoding;
  read_initial_length(&r, &e.offset_size);
  e.version = read_u16(&r);
  if (e.version < 2 || e.version > 5) return (reader){0};
  if (e.version == 5) read_u16(&r);  // The sizes of addresses and segments.
  reader header = read_part(&r, read_sized(&r, e.offset_size));
  line_coding *c = &table->coding;
  c->address_size = e.address_size;
  c->instruction_size = read_u8(&header);
  if (e.version >= 4) read_u8(&header);  // Operations in an instruction, for VLIW machines.
  read_u8(&header);                      // Whether rows are statements.
  c->line_base = read_u8(&header);
  c->line_range = read_u8(&header);
  c->opcode_base = read_u8(&header);
  if (c->line_range == 0 || c->opcode_base <= DW_LNS_fixed_advance_pc) return (reader){0};
  table->operand_counts = read_bytes(&header, c->opcode_base - 1U);
  if (e.version < 5) {
    read_old_files(&header, false, &table->folders);
    read_old_files(&header, true, &table->files);
  } else {
    read_files(&header, e, table->unit->list->file, &table->folders);
    read_files(&header, e, table->unit->list->file, &table->files);
  }
  if (!header.overrun) return r;
  table->files.count = 0;
  return (reader){0};
}

static const char *join_path(strings *pool, const char *folder, const char *name) {
  if (!folder || !*folder || name[0] == '/') return name;
  return intern_printf(pool, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

static const char *folder_name(const line_table *table, uint64_t number) {
  if (number >= table->folders.count) return NULL;
  return unit_string(table->unit, table->folders.items[number].name);
}

const char *line_table_path(line_table *table, uint64_t number, strings *pool) {
  if (number >= table->files.count) return NULL;
  table_file *f = &table->files.items[number];
  const char *path = f->path ? NULL : unit_string(table->unit, f->name);
  if (!path) return f->path;
  const char *home = folder_name(table, 0);
  if (!home) home = unit_string(table->unit, entry_attribute(&table->unit->root, AT_FOLDER));
  if (f->folder) path = join_path(pool, folder_name(table, f->folder), path);
  return f->path = intern_string(pool, join_path(pool, home, path));
}

// ---- The program -------------------------------------------------------------------------------

typedef enum {
  OP_IGNORED,       // It changes no address, file or line.
  OP_DEFINES_FILE,  // Nor does this.
  OP_CHANGES,
  OP_SETS_ADDRESS,
  OP_ADDS_ROW,
  OP_ENDS,
  OP_DAMAGED,
} opcode_kind;

static opcode_kind skip_extended_opcode(const line_table *table, reader *r) {
  reader body = read_part(r, read_uleb(r));
  switch (read_u8(&body)) {
    case DW_LNE_end_sequence:
      return body.left == 0 ? OP_ENDS : OP_DAMAGED;
    case DW_LNE_set_address:
      return body.left == table->coding.address_size ? OP_SETS_ADDRESS : OP_DAMAGED;
    case DW_LNE_define_file:
      return OP_DEFINES_FILE;
    default:
      return OP_IGNORED;
  }
}

static inline opcode_kind skip_opcode(const line_table *table, reader *r) {
  uint8_t opcode = read_u8(r);
  if (opcode >= table->coding.opcode_base || opcode == DW_LNS_copy) return OP_ADDS_ROW;
  opcode_kind kind = OP_CHANGES;
  if (opcode == 0) {
    kind = skip_extended_opcode(table, r);
  } else if (opcode <= DW_LNS_set_file) {
    // libdwarf refuses or misreads larger operands.
    if (opcode == DW_LNS_advance_line ? read_sleb(r) + UINT32_MAX > 2ULL * UINT32_MAX
                                      : read_uleb(r) > UINT32_MAX) {
      kind = OP_DAMAGED;
    }
  } else if (opcode == DW_LNS_fixed_advance_pc) {
    read_u16(r);
  } else if (opcode != DW_LNS_const_add_pc) {
    for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++) read_uleb(r);
    kind = OP_IGNORED;
  }
  return r->overrun ? OP_DAMAGED : kind;
}

static void define_file(line_table *table, reader opcode) {
  read_u8(&opcode);
  reader body = read_part(&opcode, read_uleb(&opcode));
  read_u8(&body);
  span name = read_string(&body);
  vec_push(&table->files, read_old_file(name, &body));
}

// Takes one sequence off the program. Returns false at the end or at damage.
static bool index_sequence(line_table *table) {
  reader r = table->unindexed;
  uint64_t start = 0;
  bool placed = false;
  unsigned size = table->coding.address_size;
  for (;;) {
    reader opcode = r;
    opcode_kind kind = skip_opcode(table, &r);
    if (kind == OP_ENDS) break;
    if (kind == OP_DAMAGED) return false;
    if (kind == OP_DEFINES_FILE) define_file(table, opcode);
    if (kind != OP_SETS_ADDRESS || placed) continue;
    reader operand = reader_of(r.at - size, size, r.swap);
    start = read_sized(&operand, size);
    placed = true;
  }
  reader program = read_part(&table->unindexed, table->unindexed.left - r.left);
  if (placed && !is_discarded(table->unit->list->file, start, size)) {
    vec_push(&table->sequences, (sequence){.unread = program});
    vec_push(&table->starts, (pair){start, vec_last_id(&table->sequences)});
  }
  return true;
}

static void open_table(line_table *table) {
  uint64_t offset = table->offset;
  debug_file *f = table->unit->list->file;
  if (!table->header_read) {
    uint64_t size = section_item_size(f, DEBUG_LINE, offset);
    reader bytes = section_part(f, DEBUG_LINE, offset, size, &table->store);
    debug_file_spend(f, size);
    table->unindexed = read_header(table, bytes);
    table->header_read = true;
  }
  while (table->unindexed.left) {
    checkpoint();
    if (!index_sequence(table)) table->unindexed.left = 0;
  }
  sort_pairs(&table->starts, &table->sorter);
  table->indexed = true;
}

line_table *line_table_of(line_tables *tables, const unit *u) {
  attribute place = entry_attribute(&u->root, AT_LINE_TABLE);
  uint64_t offset = place.form ? place.number : UINT64_MAX;
  uint32_t id = map_get(&tables->by_offset, offset, 0);
  if (id == NO_ID) {
    line_table *added = mem_alloc(1, sizeof *added);
    *added = (line_table){.memory = region_create_child(), .unit = u, .offset = offset};
    vec_push(&tables->all, added);
    map_put(&tables->by_offset, offset, 0, id = vec_last_id(&tables->all));
  }
  return tables->all.items[id];
}

// Of rows at one address only the last counts, and only the first of rows for one line.
static size_t drop_needless_rows(line_row *rows, size_t kept, size_t count) {
  for (size_t i = kept; i < count; i++) {
    line_row row = rows[i];
    if (kept && rows[kept - 1].address == row.address) kept--;
    bool repeats = kept && rows[kept - 1].file == row.file && rows[kept - 1].line == row.line;
    // The very last row stays, because the next slice goes on from it.
    if (!repeats || i == count - 1) rows[kept++] = row;
  }
  return kept;
}

// Runs the next opcodes of a sequence, up to one that adds a row.
static void run_slice(line_table *table, sequence *s) {
  byte_vec slice = {0};
  vec_reserve(&slice, min_u64(s->unread.left, SLICE_SIZE + SLICE_SIZE / 8));
  for (opcode_kind kind = OP_IGNORED;
       s->unread.left && (kind != OP_ADDS_ROW || slice.count < SLICE_SIZE);) {
    const uint8_t *start = s->unread.at;
    kind = skip_opcode(table, &s->unread);
    if (kind >= OP_CHANGES) vec_append(&slice, start, (size_t)(s->unread.at - start));
  }
  size_t before = s->rows.count;
  reader program = reader_of(slice.items, slice.count, s->unread.swap);
  if (!libdwarf_run_lines(&table->coding, program, &s->rows)) s->unread.left = 0;
  s->rows.count = drop_needless_rows(s->rows.items, before, s->rows.count);
  vec_free(&slice);
}

static bool ends_before(const sequence *s, uint64_t address) {
  return s->unread.left && (!s->rows.count || vec_last(&s->rows).address <= address);
}

static bool find_in_sequence(line_table *table, sequence *s, uint64_t address, line_row *row) {
  while (ends_before(s, address)) {
    checkpoint();
    run_slice(table, s);
  }
  size_t low = 0, high = s->rows.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (s->rows.items[middle].address <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0 || low == s->rows.count) return false;
  *row = s->rows.items[low - 1];
  return true;
}

typedef struct {
  line_table *table;
  uint64_t address;
  line_row *row;
  bool found;
} row_search;

static void find_row(void *context) {
  row_search *q = context;
  line_table *table = q->table;
  if (!table->indexed) open_table(table);
  size_t after = pairs_upper_bound(table->starts.items, table->starts.count, q->address);
  for (size_t back = 1; !q->found && back <= min_u64(after, SEQUENCES_TRIED); back++) {
    sequence *s = &table->sequences.items[table->starts.items[after - back].value];
    q->found = find_in_sequence(table, s, q->address, q->row);
  }
}

bool line_table_find(line_table *table, uint64_t address, line_row *row) {
  row_search q = {table, address, row, false};
  work_in(table->memory, find_row, &q);
  return q.found;
}

bool line_table_knows(const line_table *table, uint64_t address) {
  if (!table->indexed) return false;
  size_t after = pairs_upper_bound(table->starts.items, table->starts.count, address);
  return !after ||
         !ends_before(&table->sequences.items[table->starts.items[after - 1].value], address);
}

static void run_to_end(void *context) {
  line_table *table = context;
  if (!table->indexed) open_table(table);
  line_row unused;
  for (size_t i = 0; i < table->sequences.count; i++)
    find_in_sequence(table, &table->sequences.items[i], UINT64_MAX, &unused);
}

void line_table_ranges(line_table *table, pair_vec *out) {
  work_in(table->memory, run_to_end, table);
  out->count = 0;
  for (size_t i = 0; i < table->sequences.count; i++) {
    sequence *s = &table->sequences.items[i];
    debug_file_spend(table->unit->list->file, 1);
    if (s->rows.count && s->rows.items[0].address < vec_last(&s->rows).address) {
      vec_push(out, (pair){s->rows.items[0].address, vec_last(&s->rows).address});
    }
  }
}
