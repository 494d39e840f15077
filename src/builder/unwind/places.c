#include "builder/unwind/places.h"

enum { KNOWN_SPACES = 64, KNOWN_RANGES = 16 };

// What has been asked of one version of an address space. A hole is a range too.
typedef struct known_mappings {
  range_map memory;
  uint32_t count;  // Ever added.
  struct {
    uint64_t start, last;
    uint32_t mapping;
  } ranges[KNOWN_RANGES];
} known_mappings;

unwinder unwinder_create(builder *b, turns *builder_turns, turns *rule_turns) {
  unwinder u = {b, builder_turns, NO_ID, .rule_turns = rule_turns};
  u.places = mem_alloc((size_t)1 << PLACE_BITS, sizeof *u.places);
  u.mappings = mem_alloc(KNOWN_SPACES, sizeof *u.mappings);
  return u;
}

void unwinder_free(unwinder *u) {
  mem_free(u->places);
  mem_free(u->mappings);
}

typedef struct {
  const code_space *in;
  code_place found;
  known_mappings *known;
  binary *binary;  // If it may have a rule.
  uint64_t elf_address;
  instruction instruction;
} question;

static void ask_builder(work_fn *work, question *q) {
  turns *shared = q->in->unwinder->builder_turns;
  if (shared) {
    turn_take(shared, work, q);
  } else {
    work(q);
  }
}

// ---- Mappings ----

static void find_mapping(void *context) {
  question *q = context;
  uint64_t address = q->found.address;
  const range *next = ranges_next(&q->in->unwinder->builder->spaces.pool, q->in->memory, address);
  bool is_hole = !next || next->start > address;
  size_t i = q->known->count++ % KNOWN_RANGES;
  q->known->ranges[i].start = is_hole ? address : next->start;
  q->known->ranges[i].last = !next ? UINT64_MAX : (is_hole ? next->start : next->end) - 1;
  q->found.mapping = q->known->ranges[i].mapping = is_hole ? NO_ID : next->id;
}

static uint32_t mapping_in(const code_space *in, uint64_t address) {
  known_mappings *known =
      &in->unwinder->mappings[in->memory * 0x9e3779b1U / 0x10000 % KNOWN_SPACES];
  if (known->memory != in->memory) known->count = 0;
  known->memory = in->memory;
  for (size_t i = 0; i < min_u64(known->count, KNOWN_RANGES); i++) {
    if (address >= known->ranges[i].start && address <= known->ranges[i].last) {
      return known->ranges[i].mapping;
    }
  }
  question q = {in, .found.address = address, .known = known};
  ask_builder(find_mapping, &q);
  return q.found.mapping;
}

// ---- Rules ----

static void summarize_rule(uint16_t machine, code_place *p) {
  unsigned sp = machine == EM_X86_64 ? X86_64_SP : AARCH64_SP;
  unsigned fp = machine == EM_X86_64 ? X86_64_FP : AARCH64_FP;
  const frame_rule *rule = p->rule;
  const register_rule *back = &rule->return_address;
  p->cfa_is_by_fp = rule->cfa.base == fp;
  p->plain = (plain_rule){(uint16_t)rule->cfa.offset, (int16_t)back->offset, 0};
  p->is_plain = !rule->is_signal_frame && rule->cfa.kind == RULE_REGISTER &&
                (rule->cfa.base == sp || rule->cfa.base == fp) &&
                p->plain.cfa_offset == rule->cfa.offset && back->kind == RULE_AT_OFFSET &&
                p->plain.return_offset == (int64_t)back->offset && back->column != fp &&
                back->column != sp;
  for (const register_rule *saved = rule->changed; saved < rule->changed + rule->count; saved++) {
    if (saved->column == sp) p->is_plain = false;
    if (saved->column != fp) continue;
    p->plain.fp_offset = (int16_t)saved->offset;
    p->is_plain &= saved->kind == RULE_AT_OFFSET && saved->offset &&
                   p->plain.fp_offset == (int64_t)saved->offset;
  }
}

static contents contents_of(const elf_layout *layout, uint64_t elf_address) {
  for (size_t i = 0; i < layout->segments.count; i++) {
    const elf_segment *segment = &layout->segments.items[i];
    if (segment->executable && elf_address - segment->address < segment->memory_size) return CODE;
  }
  return NOT_CODE;
}

// perf records the mappings of data too when it dumps stacks.
static void find_binary(void *context) {
  question *q = context;
  builder *b = q->in->unwinder->builder;
  code_place *found = &q->found;
  mapping m = *mapping_at(b, found->mapping);
  binary *mapped = m.binary == NO_ID ? NULL : binary_locate(b->profile, m.binary);
  found->why_no_rule = UNWIND_UNWIND_INFO;
  found->contents = m.name && starts_with(m.name, "[stack") ? NOT_CODE : MAYBE_CODE;
  if (!mapped || mapped->kind == BINARY_NO_FILE) return;
  const elf_layout *layout = mapped->image.path ? &mapped->image.layout : &mapped->debug.layout;
  if (layout->machine == q->in->machine && layout->is_64_bit &&
      mapping_elf_address(b->profile, &m, mapping_rel_pc(&m, found->address), &q->elf_address)) {
    q->binary = mapped;
    found->contents = contents_of(layout, q->elf_address);
    if (mapped->image.path) return;
  }
  found->why_no_rule = UNWIND_INVALID_ELF;
}

static void find_rule(void *context) {
  question *q = context;
  q->found.rule = frame_rule_at(q->binary, q->elf_address);
}

static code_place find_place(const code_space *in, uint64_t address, uint32_t mapping_id) {
  question q = {
      in, .found = {.address = address, .mapping = mapping_id, .why_no_rule = UNWIND_INVALID_MAP}};
  if (mapping_id != NO_ID) ask_builder(find_binary, &q);
  q.found.is_generated = !q.binary;
  if (q.binary) turn_take(in->unwinder->rule_turns, find_rule, &q);
  if (q.found.rule) {
    q.found.contents = CODE;
    summarize_rule(in->machine, &q.found);
  }
  return q.found;
}

// Every mmap makes a new version of the address space, in which most addresses mean the same.
void place_refresh(const code_space *in, uint64_t address, code_place *slot) {
  uint32_t id = mapping_in(in, address);
  if (slot->address != address || slot->mapping != id || !slot->why_no_rule) {
    *slot = find_place(in, address, id);
  }
  slot->memory = in->memory;
}

// ---- Instructions ----

static void find_instruction(void *context) {
  question *q = context;
  q->instruction = instruction_at(q->in->unwinder->builder, q->found.mapping, q->found.address);
}

instruction place_instruction(const code_space *in, code_place *p) {
  if (!p->has_instruction) {
    question q = {in, .found = *p};
    ask_builder(find_instruction, &q);
    p->has_instruction = true;
    p->returns = q.instruction.returns;
    p->instruction_size = q.instruction.size & 0xf;
  }
  return (instruction){p->returns, p->instruction_size};
}
