#include "object/unwind/rules.h"

#include "base/map.h"
#include "object/unwind/frame_index.h"
#include "object/unwind/machine.h"

// Where rules are looked for, in order.
enum { IMAGE_EH_FRAME, IMAGE_DEBUG_FRAME, SEPARATE_FILE, EMBEDDED_FILE, SOURCE_COUNT };

struct unwind_table {
  frame_index sources[SOURCE_COUNT];  // Each is opened when those before it have no answer.
  map by_instructions;  // Their start and size. The addresses of a row have the same ones.
  VEC(const frame_rule *) rules;
  frame_rule *stub;
  arena memory;
};

static debug_file *open_source(const unwind_table *table, unsigned which, const found_file *found) {
  debug_file *image = table->sources[IMAGE_EH_FRAME].file;
  if (which == IMAGE_DEBUG_FRAME) return image;
  return which == EMBEDDED_FILE ? debug_file_open_embedded(image) : debug_file_open(found, false);
}

static const frame_rule *keep_rule(arena *memory, const frame_row *row, const frame_entry *entry) {
  register_rule changed[RULE_COLUMNS];
  uint8_t count = 0;
  for (unsigned i = 0; i < RULE_COLUMNS; i++) {
    if (i != entry->return_column && row->columns[i].kind != RULE_SAME) {
      changed[count++] = row->columns[i];
    }
  }
  frame_rule *rule = arena_alloc(memory, sizeof *rule + count * sizeof *changed);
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
  frame_rule *rule = mem_on_demand(table->stub);
  *rule = (frame_rule){.cfa = {.kind = RULE_REGISTER, .base = AARCH64_SP},
                       .return_address = {.kind = RULE_SAME, .column = AARCH64_LR}};
  if (image->found.layout.machine == EM_X86_64) {
    uint64_t pushed = id == PLT ? pushed_in_plt(image, address) : 0;
    rule->cfa = (register_rule){.kind = RULE_REGISTER, .base = X86_64_SP, .offset = pushed + 8};
    rule->return_address =
        (register_rule){.kind = RULE_AT_OFFSET, .column = X86_64_PC, .offset = -UINT64_C(8)};
  }
  return rule;
}

static const frame_rule *rule_of_entry(arena *memory, const frame_entry *entry, uint64_t address) {
  frame_row row;
  bool sound = entry->return_column < RULE_COLUMNS &&
               libdwarf_run_frame(&entry->program, address, &row) && row.cfa.kind != RULE_UNDEFINED;
  return sound ? keep_rule(memory, &row, entry) : NULL;
}

static const frame_rule *run_entry(unwind_table *table, const frame_entry *entry,
                                   uint64_t address) {
  reader own = entry->program.own;
  uint32_t id = map_get(&table->by_instructions, (uintptr_t)own.at, own.left);
  if (id != NO_ID) return table->rules.items[id];
  const frame_rule *rule = rule_of_entry(&table->memory, entry, address);
  vec_push(&table->rules, rule);
  map_put(&table->by_instructions, (uintptr_t)own.at, own.left, vec_last_id(&table->rules));
  return rule;
}

const frame_rule *unwind_rule_at(unwind_table **table, const found_file *image,
                                 const found_file *debug, uint64_t address) {
  unwind_table *t = mem_on_demand(*table);
  for (unsigned i = 0; i < SOURCE_COUNT; i++) {
    frame_index *index = &t->sources[i];
    if (!index->file) index->file = open_source(t, i, i == SEPARATE_FILE ? debug : image);
    index->section = i == IMAGE_EH_FRAME ? EH_FRAME : DEBUG_FRAME;
    frame_entry entry;
    const frame_rule *rule =
        frame_index_find(index, address, &entry) ? run_entry(t, &entry, address) : NULL;
    if (rule) return rule;
  }
  return stub_rule(t, address);
}

const frame_rule *unwind_rule_in(const byte_vec *eh_frame, bool swap, uint64_t code_size,
                                 uint64_t offset, arena *memory) {
  uint64_t start = UINT64_C(1) << 32;  // Its addresses are relative, so any will do.
  debug_file holder = {.swap = swap};
  holder.sections[EH_FRAME] = (section){start + (code_size + 7) / 8 * 8, eh_frame->count,
                                        .loaded = true, .bytes = *eh_frame};
  frame_index index = {.file = &holder, .section = EH_FRAME};
  frame_entry entry;
  bool found = frame_index_find(&index, start + offset, &entry);
  // Some runtimes write a constant for the distance, which suits only one size of code.
  if (index.starts.count == 1 && index.starts.items->key != start) {
    start = index.starts.items->key;
    found = frame_index_find(&index, start + offset, &entry);
  }
  vec_free(&index.starts);
  const frame_rule *rule = found ? rule_of_entry(memory, &entry, start + offset) : NULL;
  return rule ? frame_rule_copy(rule, memory) : NULL;
}

static void copy_expression(register_rule *rule, arena *memory) {
  if (rule->kind != RULE_AT_EXPRESSION && rule->kind != RULE_IS_EXPRESSION) return;
  rule->expression = arena_copy(memory, rule->expression, rule->expression_size);
}

const frame_rule *frame_rule_copy(const frame_rule *rule, arena *memory) {
  frame_rule *copy = arena_copy(memory, rule, sizeof *rule + rule->count * sizeof *rule->changed);
  copy_expression(&copy->cfa, memory);
  copy_expression(&copy->return_address, memory);
  for (size_t i = 0; i < copy->count; i++) copy_expression(&copy->changed[i], memory);
  return copy;
}
