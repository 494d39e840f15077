#include "object/go/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum { MAX_INLINING = 1024, CHECKPOINT_FUNCTIONS = 4096 };

// The 32-bit fields of a function's record. Go 1.18 has no START_LINE. Four bytes follow, the last
// of which counts the data, and then the offsets of further programs and of the data.
enum { NAME = 1, FILE_PROGRAM = 5, LINE_PROGRAM, PROGRAM_COUNT, UNIT, START_LINE };
enum { INLINING_PROGRAM = 2, INLINING_DATA = 3 };

// Words of the runtime's `moduledata`, which starts with the addresses of the table and its names.
enum { MODULE_TEXT = 22, MODULE_DATA_1_18 = 38, MODULE_DATA_1_20 = 40 };

// UINT32_MAX, which as an offset leads nowhere, if it is not there.
static uint32_t field(reader record, uint64_t index) {
  reader r = reader_from(record, index * sizeof(uint32_t));
  uint32_t value = read_u32(&r);
  return r.overrun ? UINT32_MAX : value;
}

static uint64_t word(reader r, uint64_t index, unsigned size) {
  r = reader_from(r, index * size);
  return read_sized(&r, size);
}

// NULL unless a string starts there.
static const char *string_at(reader all, uint32_t offset) {
  return offset < all.left && all.at[offset] && (!offset || !all.at[offset - 1])
             ? (const char *)all.at + offset
             : NULL;
}

// The part from `start` to the last NUL before `end`, so that each string in it ends.
static reader strings_between(reader table, uint64_t start, uint64_t end) {
  reader r = reader_from(table, start);
  r.left = min_u64(r.left, end - start);
  while (r.left && r.at[r.left - 1]) r.left--;
  return r;
}

static void find_module(go_table *go, uint64_t table, uint64_t names, unsigned size) {
  reader r = section_bytes(go->file, go->file->sections[GO_MODULE].size ? GO_MODULE : GO_DATA);
  while (r.left && (word(r, 0, size) != table || word(r, 1, size) != names))
    r = reader_from(r, size);
  if (!r.left) return;
  go->text = word(r, MODULE_TEXT, size);
  go->function_data = word(r, go->has_start_lines ? MODULE_DATA_1_20 : MODULE_DATA_1_18, size);
}

static void read_header(go_table *go) {
  enum { COUNT, TEXT_START = 2, NAMES, UNIT_FILES, FILES, PROGRAMS, FUNCTIONS };
  const section *sections = go->file->sections;
  section_id id = sections[GO_TABLE].size ? GO_TABLE : GO_TABLE_RELRO;
  reader table = section_bytes(go->file, id), r = table;
  uint32_t magic = read_u32(&r);
  read_u16(&r);
  go->instruction_size = read_u8(&r);
  unsigned size = read_u8(&r);
  if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || (size != 4 && size != 8)) return;
  go->has_start_lines = magic == MAGIC_1_20;
  go->names = strings_between(table, word(r, NAMES, size), word(r, UNIT_FILES, size));
  go->unit_files = reader_from(table, word(r, UNIT_FILES, size));
  go->files = strings_between(table, word(r, FILES, size), word(r, PROGRAMS, size));
  go->programs = reader_from(table, word(r, PROGRAMS, size));
  go->functions = reader_from(table, word(r, FUNCTIONS, size));
  uint64_t count = word(r, COUNT, size);
  if (count >= min_u64(go->functions.left / 8, UINT32_MAX)) return;
  // C code may come first in .text. The header of Go 1.26 does not say where Go's starts, and in a
  // position-independent file both it and the module may wait for relocation.
  go->text = word(r, TEXT_START, size);
  find_module(go, sections[id].address, sections[id].address + word(r, NAMES, size), size);
  if (!go->text && sections[TEXT].size - field(go->functions, 2 * count) <= 64)
    go->text = sections[TEXT].address;
  if (go->text) go->count = (uint32_t)count;
}

static void open_table(go_table *go, const found_file *image) {
  if (!go->file) go->file = debug_file_open(image, false);
  if (!go->opened) read_header(go);
  go->opened = true;
}

// Functions are listed as the offsets of their code and of their record, and then the code's end.
static uint32_t start_of(const go_table *go, uint64_t index) {
  return field(go->functions, 2 * index);
}

static reader record_of(const go_table *go, uint64_t index) {
  return reader_from(go->functions, field(go->functions, 2 * index + 1));
}

// A program is pairs of a change of the value, in zigzag, and the instructions that it holds for.
// Returns the value at an offset in the function, or -1.
static int32_t run(const go_table *go, uint32_t program, uint64_t offset) {
  reader r = reader_from(go->programs, program ? program : UINT64_MAX);
  uint32_t value = UINT32_MAX;
  for (uint64_t end = 0;;) {
    uint32_t change = (uint32_t)read_uleb(&r);
    uint64_t size = (uint64_t)(uint32_t)read_uleb(&r) * go->instruction_size;
    if (r.overrun || (!change && end) || !size) return -1;
    value += change >> 1 ^ -(change & 1);
    end += size;
    if (offset < end) return (int32_t)value;
  }
}

void go_add_symbols(go_table *go, const found_file *image, symtab *table) {
  for (open_table(go, image); go->added < go->count; go->added++) {
    if (go->added % CHECKPOINT_FUNCTIONS == 0) checkpoint();
    uint32_t start = start_of(go, go->added), end = start_of(go, go->added + UINT64_C(1));
    const char *name = string_at(go->names, field(record_of(go, go->added), NAME));
    if (name && start < end) symtab_add(table, go->text + start, end - start, BIND_LOCAL, name);
  }
}

typedef struct {
  uint32_t name, call_offset, start_line;
} inlined_call;

static bool read_call(const go_table *go, uint32_t tree, uint32_t index, inlined_call *call) {
  uint8_t bytes[20];
  size_t size = go->has_start_lines ? 16 : 20;
  if (!go->function_data || tree == UINT32_MAX) return false;
  file *image = binary_open(&go->file->found);
  size = elf_read_at(image, &go->file->found.layout, go->function_data + tree + index * size, bytes,
                     size);
  mem_free(image);
  reader r = reader_of(bytes, size, go->file->swap);
  *call = go->has_start_lines ? (inlined_call){field(r, 1), field(r, 2), field(r, 3)}
                              : (inlined_call){field(r, 3), field(r, 4), 0};
  return string_at(go->names, call->name);
}

static bool follow_calls(const go_table *go, reader record, uint32_t offset, strings *pool,
                         found_lines *chain) {
  uint64_t programs = START_LINE + go->has_start_lines + 1,
           program_count = field(record, PROGRAM_COUNT);
  reader rest = reader_from(record, programs * sizeof(uint32_t) - 1);
  uint32_t inlining =
      program_count > INLINING_PROGRAM ? field(record, programs + INLINING_PROGRAM) : 0;
  uint32_t tree = read_u8(&rest) > INLINING_DATA
                      ? field(record, programs + program_count + INLINING_DATA)
                      : UINT32_MAX;
  // A call comes after its caller in the tree.
  for (int32_t depth = 0, inner = INT32_MAX; depth < MAX_INLINING; depth++) {
    checkpoint();
    int32_t index = run(go, inlining, offset), line = run(go, field(record, LINE_PROGRAM), offset);
    int32_t number = run(go, field(record, FILE_PROGRAM), offset);
    inlined_call call = {field(record, NAME), 0,
                         go->has_start_lines ? field(record, START_LINE) : 0};
    if (line < 0 || number < 0 || index >= inner) return false;
    if (index >= 0 && !read_call(go, tree, (uint32_t)index, &call)) return false;
    const char *path = string_at(
        go->files, field(go->unit_files, (uint64_t)field(record, UNIT) + (uint32_t)number));
    found_line found = {intern_string(pool, string_at(go->names, call.name)),
                        intern_string(pool, path), (uint32_t)line, call.start_line};
    vec_push(chain, found);
    if (index < 0) return true;
    offset = call.call_offset;
    inner = index;
  }
  return false;
}

void go_lines_at(go_table *go, const found_file *image, uint64_t address, strings *pool,
                 found_lines *chain) {
  open_table(go, image);
  uint64_t offset = address - go->text, low = 0, high = go->count;
  if (!go->count || offset < start_of(go, 0) || offset >= start_of(go, high)) return;
  while (high - low > 1) {
    uint64_t middle = (low + high) / 2;
    *(start_of(go, middle) <= offset ? &low : &high) = middle;
  }
  size_t before = chain->count;
  // Without its callers, an inlined line would be charged to the wrong function.
  if (!follow_calls(go, record_of(go, low), (uint32_t)offset - start_of(go, low), pool, chain))
    chain->count = before;
}
