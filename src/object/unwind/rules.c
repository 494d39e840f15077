#include "object/unwind/rules.h"

#include "base/arena.h"
#include "object/unwind/frame_index.h"
#include "object/unwind/machine.h"

// Where rules are looked for, in order.
enum { IMAGE_EH_FRAME, IMAGE_DEBUG_FRAME, SEPARATE_FILE, EMBEDDED_FILE, SOURCE_COUNT };

typedef struct unwind_table {
  frame_index sources[SOURCE_COUNT];  // Each is opened when those before it have no answer.
  bool abandoned;
  map by_address;
  map by_instructions;  // Their start and size. The addresses of a row have the same ones.
  VEC(const frame_rule *) rules;
  arena memory;
} unwind_table;

typedef struct {
  const binary *binary;
  unwind_table *table;
  uint64_t address;
  const frame_rule *rule;
} question;

static debug_file *open_source(const question *q, unsigned which) {
  debug_file *image = q->table->sources[IMAGE_EH_FRAME].file;
  if (which == IMAGE_DEBUG_FRAME) return image;
  if (which == EMBEDDED_FILE) return debug_file_open_embedded(image);
  return debug_file_open(which == SEPARATE_FILE ? &q->binary->debug : &q->binary->image, false);
}

static const frame_rule *keep_rule(unwind_table *table, const frame_row *row,
                                   const frame_entry *entry) {
  register_rule changed[RULE_COLUMNS];
  uint8_t count = 0;
  for (unsigned i = 0; i < RULE_COLUMNS; i++) {
    if (i != entry->return_column && row->columns[i].kind != RULE_SAME) {
      changed[count++] = row->columns[i];
    }
  }
  frame_rule *rule = arena_alloc(&table->memory, sizeof *rule + count * sizeof *changed);
  *rule = (frame_rule){.cfa = row->cfa,
                       .return_address = row->columns[entry->return_column],
                       .is_signal_frame = entry->is_signal_frame,
                       .swap = entry->program.own.swap,
                       .count = count};
  memcpy(rule->changed, changed, count * sizeof *changed);
  return rule;
}

// How many bytes an x86-64 .plt has pushed by then. One that binds lazily starts with `push, jmp`,
// and its later entries end with a push and a jump to that start.
static uint64_t pushed_in_plt(debug_file *image, uint64_t address) {
  enum { ENTRY_SIZE = 16, AFTER_FIRST_PUSH = 6, AFTER_PUSH = 9 };
  reader code = section_bytes(image, PLT);
  if (!span_is(read_padded_string(&code, 2), "\xff\x35")) return 0;
  uint64_t offset = address - image->sections[PLT].address;
  if (offset < ENTRY_SIZE) return offset < AFTER_FIRST_PUSH ? 8 : 16;
  return offset % ENTRY_SIZE < AFTER_PUSH ? 0 : 8;
}

// Only GNU linkers for x86 describe their stubs, which leave the return address where it is.
static const frame_rule *stub_rule(unwind_table *table, uint64_t address) {
  debug_file *image = table->sources[IMAGE_EH_FRAME].file;
  section_id id = PLT;
  while (id <= IPLT && address - image->sections[id].address >= image->sections[id].size) id++;
  if (id > IPLT) return NULL;
  frame_rule rule = {.cfa = {.kind = RULE_REGISTER, .base = AARCH64_SP},
                     .return_address = {.kind = RULE_SAME, .column = AARCH64_LR}};
  if (image->found.layout.machine == EM_X86_64) {
    uint64_t pushed = id == PLT ? pushed_in_plt(image, address) : 0;
    rule.cfa = (register_rule){.kind = RULE_REGISTER, .base = X86_64_SP, .offset = pushed + 8};
    rule.return_address =
        (register_rule){.kind = RULE_AT_OFFSET, .column = X86_64_PC, .offset = -UINT64_C(8)};
  }
  return arena_copy(&table->memory, &rule, sizeof rule);
}

static const frame_rule *run_entry(unwind_table *table, const frame_entry *entry,
                                   uint64_t address) {
  reader own = entry->program.own;
  uint32_t id = map_get(&table->by_instructions, (uintptr_t)own.at, own.left);
  if (id != NO_ID) return table->rules.items[id];
  frame_row row;
  bool sound = entry->return_column < RULE_COLUMNS &&
               libdwarf_run_frame(&entry->program, address, &row) && row.cfa.kind != RULE_UNDEFINED;
  const frame_rule *rule = sound ? keep_rule(table, &row, entry) : NULL;
  vec_push(&table->rules, rule);
  map_put(&table->by_instructions, (uintptr_t)own.at, own.left, vec_last_id(&table->rules));
  return rule;
}

static void find_rule(void *context) {
  question *q = context;
  for (unsigned i = 0; i < SOURCE_COUNT; i++) {
    frame_index *index = &q->table->sources[i];
    if (!index->file) index->file = open_source(q, i);
    index->section = i == IMAGE_EH_FRAME ? EH_FRAME : DEBUG_FRAME;
    frame_entry entry;
    if (frame_index_find(index, q->address, &entry)) {
      q->rule = run_entry(q->table, &entry, q->address);
      if (q->rule) return;
    }
  }
  q->rule = stub_rule(q->table, q->address);
}

const frame_rule *frame_rule_at(binary *b, uint64_t address) {
  if (!b->unwind_table) b->unwind_table = mem_alloc(1, sizeof *b->unwind_table);
  unwind_table *table = b->unwind_table;
  uint32_t id = map_get(&table->by_address, address, 0);
  if (id != NO_ID) return table->rules.items[id];
  checkpoint();
  question q = {b, table, address, NULL};
  failure why;
  if (!table->abandoned) table->abandoned = !tolerate(find_rule, &q, &why);
  vec_push(&table->rules, q.rule);
  map_put(&table->by_address, address, 0, vec_last_id(&table->rules));
  return q.rule;
}
