#include "object/dwarf/library.h"

#include <dwarf.h>
#include <elf.h>
#include <libdwarf.h>

#include "object/dwarf/numbers.h"

enum {
  MAX_SECTIONS = 4,    // The first is ELF's null section.
  HEADERS_ROOM = 512,  // For all that is written around a program, and zeros after it.
};

// ---- What differs between the two APIs ---------------------------------------------------------

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Obj_Access_Methods_a access_methods;
typedef Dwarf_Obj_Access_Section_a access_section;
typedef Dwarf_Unsigned section_index;
typedef Dwarf_Small byte_order;
enum { ORDER_BIG = DW_END_big, ORDER_LITTLE = DW_END_little };
#define METHOD(name) om_##name
#define SECTION(field) as_##field
#define FINISH(debug, error) dwarf_object_finish(debug)
#define RULE_OFFSET(rule) (rule)->dw_offset
#define RULE_BLOCK(rule) (rule)->dw_block.bl_data
#define RULE_BLOCK_SIZE(rule) (rule)->dw_block.bl_len
#define FREE_FRAMES dwarf_dealloc_fde_cie_list
#else
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Obj_Access_Methods access_methods;
typedef Dwarf_Obj_Access_Section access_section;
typedef Dwarf_Half section_index;
typedef Dwarf_Endianness byte_order;
enum { ORDER_BIG = DW_OBJECT_MSB, ORDER_LITTLE = DW_OBJECT_LSB };
#define METHOD(name) name
#define SECTION(field) field
#define FINISH(debug, error) dwarf_object_finish(debug, error)
#define RULE_OFFSET(rule) (rule)->dw_offset_or_block_len
#define RULE_BLOCK(rule) (rule)->dw_block_ptr
#define RULE_BLOCK_SIZE(rule) (rule)->dw_offset_or_block_len
#define FREE_FRAMES dwarf_fde_cie_list_dealloc
#endif

// ---- An object in memory -----------------------------------------------------------------------

// Nothing may fail() between object_open() and object_close().
typedef struct {
  uint8_t *bytes;
  size_t size;
  bool swap;
  uint8_t address_size;
  struct {
    const char *name;
    size_t start, end;
  } sections[MAX_SECTIONS];
  size_t section_count;
  access_interface access;
  Dwarf_Debug debug;
  Dwarf_Error error;
} object;

static object object_create(size_t program_size, bool swap, uint8_t address_size) {
  return (object){.bytes = mem_alloc(program_size + HEADERS_ROOM, 1),
                  .swap = swap,
                  .address_size = address_size,
                  .sections = {{.name = ""}},
                  .section_count = 1};
}

static void put_bytes(object *o, const void *bytes, size_t size) {
  if (size) memcpy(o->bytes + o->size, bytes, size);
  o->size += size;
}

#define PUT(o, ...) put_bytes(o, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void put_sized(object *o, uint64_t number, unsigned size) {
  store_sized(o->bytes + o->size, number, size, o->swap);
  o->size += size;
}

// Valid both as a signed and as an unsigned LEB128 number, where that is not negative.
static void put_leb(object *o, int64_t number) {
  for (; number < -0x40 || number >= 0x40; number >>= 7) PUT(o, (uint8_t)(number | 0x80));
  PUT(o, (uint8_t)(number & 0x7f));
}

// Leaves room for a length, which end_length() fills in.
static size_t begin_length(object *o) { return o->size += 4; }

static void end_length(object *o, size_t start) {
  store_sized(o->bytes + start - 4, o->size - start, 4, o->swap);
}

// Names all that was written since the last section.
static void end_section(object *o, const char *name) {
  size_t index = o->section_count++;
  o->sections[index].name = name;
  o->sections[index].start = o->sections[index - 1].end;
  o->sections[index].end = o->size;
}

static int describe_section(void *self, section_index index, access_section *out, int *error) {
  const object *o = self;
  *error = DW_DLE_NE;
  if (index >= o->section_count) return DW_DLV_NO_ENTRY;
  *out = (access_section){.SECTION(name) = o->sections[index].name,
                          .SECTION(type) = index ? SHT_PROGBITS : SHT_NULL,
                          .SECTION(size) = o->sections[index].end - o->sections[index].start};
  return DW_DLV_OK;
}

static int load_section(void *self, section_index index, Dwarf_Small **bytes, int *error) {
  const object *o = self;
  *error = DW_DLE_NE;
  if (index == 0 || index >= o->section_count) return DW_DLV_NO_ENTRY;
  *bytes = o->bytes + o->sections[index].start;
  return DW_DLV_OK;
}

static byte_order order_of(void *self) {
  return (byte_order)(is_big_endian(((object *)self)->swap) ? ORDER_BIG : ORDER_LITTLE);
}

static Dwarf_Small length_size_of(void *self) { return (void)self, 4; }
static Dwarf_Small address_size_of(void *self) { return ((object *)self)->address_size; }
static Dwarf_Unsigned section_count_of(void *self) { return ((object *)self)->section_count; }
#ifdef DW_LIBDWARF_VERSION_MAJOR
static Dwarf_Unsigned size_of(void *self) { return ((object *)self)->size + HEADERS_ROOM; }
#endif

static const access_methods METHODS = {
    .METHOD(get_section_info) = describe_section,
    .METHOD(get_byte_order) = order_of,
    .METHOD(get_length_size) = length_size_of,
    .METHOD(get_pointer_size) = address_size_of,
    .METHOD(get_section_count) = section_count_of,
    .METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION_MAJOR
    .om_get_filesize = size_of,
#endif
};

// Without a handler, libdwarf prints and may abort where one of its own calls passes no error.
static void ignore_error(Dwarf_Error error, Dwarf_Ptr unused) { (void)error, (void)unused; }

// libdwarf crashes or leaks when an allocation fails, so first see that there is room for them all.
static void object_open(object *o) {
  enum { LEAST_ROOM = 1 << 20, ROOM_PER_BYTE = 256, MOST_BYTES = 16 << 10 };
  mem_check_room(LEAST_ROOM + ROOM_PER_BYTE * min_u64(o->size, MOST_BYTES));
  o->access = (access_interface){o, &METHODS};
  if (dwarf_object_init_b(&o->access, ignore_error, NULL, DW_GROUPNUMBER_BASE, &o->debug,
                          &o->error) == DW_DLV_OK) {
    return;
  }
  // The headers are our own, so only memory can be lacking.
  if (o->error) dwarf_dealloc_error(NULL, o->error);
  fail_memory();
}

static void object_close(object *o) {
  Dwarf_Unsigned code = o->error ? dwarf_errno(o->error) : DW_DLE_NE;
  if (o->error) dwarf_dealloc_error(o->debug, o->error);
  FINISH(o->debug, &o->error);
  mem_free(o->bytes);
  if (code == DW_DLE_ALLOC_FAIL || code == DW_DLE_DF_ALLOC_FAIL) fail_memory();
}

// ---- Line programs -----------------------------------------------------------------------------

enum { ROOT_ENTRY_OFFSET = 11 };

// A DWARF 3 unit whose one entry points at the line table.
static void put_unit(object *o) {
  PUT(o, 1, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_stmt_list, DW_FORM_data4, 0, 0, 0);
  end_section(o, ".debug_abbrev");
  size_t unit = begin_length(o);
  put_sized(o, 3, 2);
  PUT(o, 0, 0, 0, 0, o->address_size);
  PUT(o, 1, 0, 0, 0, 0, 0, 0, 0, 0);
  end_length(o, unit);
  end_section(o, ".debug_info");
}

// A DWARF 3 table that lists no files: the opcodes mean the same in every version.
static void put_line_table(object *o, const line_coding *c, reader program, const line_row *last) {
  static const uint8_t operand_counts[UINT8_MAX] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
  size_t table = begin_length(o);
  put_sized(o, 3, 2);
  size_t header = begin_length(o);
  PUT(o, c->instruction_size, true, c->line_base, c->line_range, c->opcode_base);
  put_bytes(o, operand_counts, c->opcode_base - 1U);
  PUT(o, 0, 0);
  end_length(o, header);
  if (last) {
    PUT(o, 0, (uint8_t)(1 + c->address_size), DW_LNE_set_address);
    put_sized(o, last->address, c->address_size);
    PUT(o, DW_LNS_set_file);
    put_leb(o, last->file);
    PUT(o, DW_LNS_advance_line);
    put_leb(o, (int64_t)last->line - 1);
  }
  put_bytes(o, program.at, program.left);
  end_length(o, table);
  end_section(o, ".debug_line");
}

static bool copy_line(object *o, Dwarf_Line line, line_row *row) {
  Dwarf_Addr address;
  Dwarf_Unsigned file, number;
  Dwarf_Bool ends;
  if (dwarf_lineaddr(line, &address, &o->error) || dwarf_lineno(line, &number, &o->error) ||
      dwarf_line_srcfileno(line, &file, &o->error) ||
      dwarf_lineendsequence(line, &ends, &o->error)) {
    return false;
  }
  *row = (line_row){address, ends ? NO_ID : (uint32_t)min_u64(file, NO_ID - 1), (uint32_t)number};
  return true;
}

static bool copy_lines(object *o, Dwarf_Die root, line_rows *rows) {
  Dwarf_Unsigned version;
  Dwarf_Small tables;
  Dwarf_Line_Context context;
  if (dwarf_srclines_b(root, &version, &tables, &context, &o->error)) return false;
  Dwarf_Line *lines;
  Dwarf_Signed count;
  bool sound = dwarf_srclines_from_linecontext(context, &lines, &count, &o->error) == DW_DLV_OK;
  for (Dwarf_Signed i = 0; sound && i < count; i++) {
    sound = rows->count < rows->capacity && copy_line(o, lines[i], &rows->items[rows->count]);
    rows->count += sound;
  }
  dwarf_srclines_dealloc_b(context);
  return sound;
}

bool libdwarf_run_lines(const line_coding *coding, reader program, line_rows *rows) {
  vec_reserve(rows, rows->count + program.left);  // A row takes a byte or more.
  object o = object_create(program.left, program.swap, coding->address_size);
  put_unit(&o);
  put_line_table(&o, coding, program, rows->count ? &vec_last(rows) : NULL);
  object_open(&o);
  Dwarf_Die root;
  bool sound = dwarf_offdie_b(o.debug, ROOT_ENTRY_OFFSET, true, &root, &o.error) == DW_DLV_OK;
  if (sound) {
    sound = copy_lines(&o, root, rows);
    dwarf_dealloc_die(root);
  }
  object_close(&o);
  return sound;
}

// ---- Call-frame instructions -------------------------------------------------------------------

// Where the two runs of instructions were written.
typedef struct {
  const frame_program *program;
  const uint8_t *common, *own;
} frame_copy;

// A .debug_frame with one CIE and one FDE, neither augmented.
static frame_copy put_frame(object *o, const frame_program *p) {
  frame_copy copy = {.program = p};
  size_t entry = begin_length(o);
  PUT(o, 0xff, 0xff, 0xff, 0xff, 1, 0);
  put_leb(o, (int64_t)p->code_alignment);
  put_leb(o, (int64_t)p->data_alignment);
  PUT(o, 0);  // The return address's column, which changes no rule.
  copy.common = o->bytes + o->size;
  put_bytes(o, p->common.at, p->common.left);
  PUT(o, DW_CFA_nop);
  end_length(o, entry);
  entry = begin_length(o);
  put_sized(o, 0, 4);
  put_sized(o, p->start, 8);
  put_sized(o, p->size, 8);
  copy.own = o->bytes + o->size;
  put_bytes(o, p->own.at, p->own.left);
  PUT(o, DW_CFA_nop);
  end_length(o, entry);
  end_section(o, ".debug_frame");
  return copy;
}

static register_rule convert_rule(const frame_copy *copy, const Dwarf_Regtable_Entry3 *rule) {
  if (rule->dw_value_type == DW_EXPR_EXPRESSION || rule->dw_value_type == DW_EXPR_VAL_EXPRESSION) {
    const uint8_t *block = RULE_BLOCK(rule);
    return (register_rule){
        .kind = rule->dw_value_type == DW_EXPR_EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
        .expression = block < copy->own ? copy->program->common.at + (block - copy->common)
                                        : copy->program->own.at + (block - copy->own),
        .expression_size = (uint32_t)RULE_BLOCK_SIZE(rule)};
  }
  register_rule out = {.kind = RULE_REGISTER, .base = rule->dw_regnum};
  if (rule->dw_offset_relevant) out.offset = RULE_OFFSET(rule);
  if (rule->dw_regnum == DW_FRAME_SAME_VAL) out.kind = RULE_SAME;
  if (rule->dw_regnum == DW_FRAME_UNDEFINED_VAL) out.kind = RULE_UNDEFINED;
  if (rule->dw_regnum == DW_FRAME_CFA_COL3) out.kind = RULE_AT_OFFSET;
  if (rule->dw_value_type == DW_EXPR_VAL_OFFSET) out.kind = RULE_IS_OFFSET;
  return out;
}

static bool copy_rules(object *o, const frame_copy *copy, Dwarf_Fde function, uint64_t address,
                       frame_row *row) {
  Dwarf_Regtable_Entry3 rules[RULE_COLUMNS] = {0};
  Dwarf_Regtable3 table = {.rt3_reg_table_size = RULE_COLUMNS, .rt3_rules = rules};
  Dwarf_Addr row_start;
  if (dwarf_get_fde_info_for_all_regs3(function, address, &table, &row_start, &o->error)) {
    return false;
  }
  row->cfa = convert_rule(copy, &table.rt3_cfa_rule);
  if (row->cfa.kind == RULE_AT_EXPRESSION) row->cfa.kind = RULE_IS_EXPRESSION;
  if (row->cfa.kind != RULE_IS_EXPRESSION && row->cfa.kind != RULE_REGISTER) {
    row->cfa.kind = RULE_UNDEFINED;
  }
  for (unsigned i = 0; i < RULE_COLUMNS; i++) {
    row->columns[i] = convert_rule(copy, &rules[i]);
    row->columns[i].column = (uint8_t)i;
  }
  return true;
}

bool libdwarf_run_frame(const frame_program *program, uint64_t address, frame_row *row) {
  object o = object_create(program->common.left + program->own.left, program->own.swap, 8);
  frame_copy copy = put_frame(&o, program);
  object_open(&o);
  dwarf_set_frame_rule_table_size(o.debug, MAX_FRAME_REGISTERS);
  dwarf_set_frame_rule_initial_value(o.debug, DW_FRAME_SAME_VAL);
  dwarf_set_frame_cfa_value(o.debug, DW_FRAME_CFA_COL3);
  Dwarf_Cie *commons;
  Dwarf_Fde *functions;
  Dwarf_Signed common_count, count;
  bool sound = dwarf_get_fde_list(o.debug, &commons, &common_count, &functions, &count, &o.error) ==
               DW_DLV_OK;
  if (sound) {
    sound = count == 1 && copy_rules(&o, &copy, functions[0], address, row);
    FREE_FRAMES(o.debug, commons, common_count, functions, count);
  }
  object_close(&o);
  return sound;
}
