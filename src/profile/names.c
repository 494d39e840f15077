#include "profile/names.h"

#include "base/worker.h"
#include "profile/profile.h"

enum { LEAST_EXPECTED = 256 };  // Fewer addresses are not worth other threads.

static symbol_names *names_of(profile *p) {
  symbol_names *names = &p->binaries.names;
  names->pool = &p->strings;
  names->style = profile_name_style(p);
  return names;
}

static const char *look_up(profile *p, const symtab *table, uint64_t address, uint64_t least) {
  return symtab_name(table, address, least, names_of(p));
}

static const char *embedded_name(profile *p, binary *b, const mapping *m, uint64_t rel_pc) {
  embedded_symbols *e = &b->embedded;
  if (!e->table.symbols.count) return NULL;
  bool absolute =
      e->base == EMBEDDED_ABSOLUTE || (m->pc_kind == PC_RUNTIME && b->kind != BINARY_MODULE);
  uint64_t address = absolute                        ? mapping_address(m, rel_pc)
                     : e->base == EMBEDDED_BY_OFFSET ? rel_pc + e->shift
                                                     : rel_pc - m->exact_offset + e->shift;
  symtab_finish(&e->table);
  return look_up(p, &e->table, address, 0);
}

const char *module_name_under_kernel(profile *p, const mapping *m, uint64_t rel_pc) {
  binary *kernel = p->binaries.kernel;
  if (!kernel || m->pc_kind != PC_RUNTIME ||
      p->binaries.all.items[m->binary]->kind != BINARY_MODULE)
    return NULL;
  symtab_finish(&kernel->embedded.table);
  return look_up(p, &kernel->embedded.table, mapping_address(m, rel_pc), m->start);
}

static const char *kallsyms_name(profile *p, const binary *b, const mapping *m, uint64_t rel_pc) {
  const kallsyms *k = profile_kallsyms(p);
  uint64_t address = mapping_address(m, rel_pc);
  if (b->kind == BINARY_KERNEL) return look_up(p, k->table, address - k->slide, 0);
  // Modules are placed anew at each boot, and not by the kernel's slide.
  return k->slide ? NULL : look_up(p, k->table, address, m->start);
}

static const char *file_name(profile *p, binary *b, const mapping *m, uint64_t rel_pc) {
  uint64_t address;
  if (!mapping_elf_address(p, m, rel_pc, &address)) return NULL;
  if (binary_has_stub_at(b, address)) {
    const char *callee = look_up(p, binary_stubs(b), address, 0);
    if (callee) return intern_printf(&p->strings, "%s@plt", callee);
  }
  return look_up(p, binary_symbols(b), address, 0);
}

const char *mapping_function(profile *p, uint32_t mapping_id, uint64_t rel_pc) {
  if (mapping_id == NO_ID) return NULL;
  const mapping *m = &p->stacks.mappings.items[mapping_id];
  if (m->binary == NO_ID) return NULL;
  checkpoint();
  binary *b = p->binaries.all.items[m->binary];
  const char *name = embedded_name(p, b, m, rel_pc);
  if (!name) name = module_name_under_kernel(p, m, rel_pc);
  bool in_kernel = b->kind == BINARY_KERNEL || b->kind == BINARY_MODULE;
  bool has_addresses = m->pc_kind == PC_RUNTIME;
  if (!name && in_kernel && has_addresses && p->options->kallsyms)
    name = kallsyms_name(p, b, m, rel_pc);
  if (!name) name = file_name(p, b, m, rel_pc);
  if (!name && in_kernel && has_addresses) name = kallsyms_name(p, b, m, rel_pc);
  return name;
}

const char *frame_name(profile *p, uint32_t frame_id) {
  frame *f = &p->stacks.frames.items[frame_id];
  if (f->name || f->looked_up) return f->name;
  const char *name = mapping_function(p, f->mapping, f->rel_pc);
  f = &p->stacks.frames.items[frame_id];
  f->looked_up = true;
  return f->name = name;
}

static const frame_notes *notes_of(profile *p, uint32_t frame_id) {
  static const frame_notes NONE;
  uint32_t id = p->stacks.frames.items[frame_id].notes;
  return id == NO_ID ? &NONE : &p->stacks.notes.items[id];
}

const char *frame_function(profile *p, uint32_t frame_id) {
  const frame_notes *notes = notes_of(p, frame_id);
  if (notes->deobfuscated_name) return notes->deobfuscated_name;
  const char *name = p->stacks.frames.items[frame_id].placeholder ? NULL : frame_name(p, frame_id);
  return name || !notes->line_count ? name : notes->lines[notes->line_count - 1].function;
}

const char *mapping_defined_in(profile *p, uint32_t mapping_id, uint64_t rel_pc) {
  const mapping *m = &p->stacks.mappings.items[mapping_id];
  binary *b = p->binaries.all.items[m->binary];
  uint64_t address;
  if (b->kind != BINARY_USER || b->embedded.table.symbols.count ||
      !mapping_elf_address(p, m, rel_pc, &address) || binary_has_stub_at(b, address)) {
    return NULL;
  }
  return intern_string(&p->strings, symtab_unit(binary_symbols(b), address));
}

const char *frame_defined_in(profile *p, uint32_t frame_id) {
  const frame *f = &p->stacks.frames.items[frame_id];
  if (f->notes != NO_ID) return notes_of(p, frame_id)->defined_in;
  if (f->mapping == NO_ID || !frame_name(p, frame_id) || !f->looked_up) return NULL;
  // A snapshot's frames were named by binaries that it does not look for.
  uint32_t binary_id = p->stacks.mappings.items[f->mapping].binary;
  if (binary_id == NO_ID || !p->binaries.all.items[binary_id]->located) return NULL;
  return mapping_defined_in(p, f->mapping, f->rel_pc);
}

void mapping_lines(profile *p, uint32_t mapping_id, uint64_t rel_pc, source_lines *chain) {
  const mapping *m = &p->stacks.mappings.items[mapping_id];
  uint64_t address;
  if (!mapping_elf_address(p, m, rel_pc, &address)) return;
  found_lines *found = &p->symbol_sets.found;
  found->count = 0;
  binary_lines_at(p->binaries.all.items[m->binary], p->options, address, names_of(p), found);
  for (size_t i = 0; i < found->count; i++) {
    const found_line *l = &found->items[i];
    vec_push(chain, (source_line){l->function, l->file, l->line ? (int64_t)l->line : NO_VALUE,
                                  .start_line = l->start_line});
  }
}

static void find_lines(profile *p, uint32_t frame_id, source_lines *chain) {
  const frame_notes *notes = notes_of(p, frame_id);
  const frame *f = &p->stacks.frames.items[frame_id];
  source_line line;
  if (notes->line_count) {
    vec_append(chain, notes->lines, notes->line_count);
    return;
  }
  if (f->jit_frame != NO_ID) {
    const jit_frame *generated = &p->jit.frames.items[f->jit_frame];
    if (jit_source_line(&p->jit, &p->strings, generated, &line)) vec_push(chain, line);
  } else if (f->mapping != NO_ID) {
    mapping_lines(p, f->mapping, f->rel_pc, chain);
  }
  if (chain->count && !vec_last(chain).function) vec_last(chain).function = frame_name(p, frame_id);
}

void mapping_expect_lines(profile *p, uint32_t mapping_id, uint64_t rel_pc) {
  const mapping *m = &p->stacks.mappings.items[mapping_id];
  uint64_t address;
  if (mapping_elf_address(p, m, rel_pc, &address))
    vec_push(&p->symbol_sets.coming, (pair){m->binary, address});
}

void read_expected_lines(profile *p) {
  symbol_sets *sets = &p->symbol_sets;
  sort_pairs(&sets->coming, NULL);
  size_t count = sets->coming.count;
  sets->coming.count = sets->addresses.count = 0;
  if (!worker_is_wanted(count >= LEAST_EXPECTED) || worker_memory_is_capped()) return;
  for (size_t i = 0; i < count; i++) {
    pair next = sets->coming.items[i];
    vec_push(&sets->addresses, next.value);
    if (i + 1 < count && sets->coming.items[i + 1].key == next.key) continue;
    binary_read_lines_ahead(p->binaries.all.items[next.key], p->options, &sets->addresses);
    sets->addresses.count = 0;
  }
}

// Takes as many frames as came before, so that a short query stays short.
static void read_lines_ahead(profile *p, size_t first) {
  enum { FIRST_FRAMES = 1024, MOST_FRAMES = 16384 };
  size_t count =
      min_u64(p->stacks.frames.count - first, min_u64(FIRST_FRAMES + first, MOST_FRAMES));
  p->symbol_sets.frames_foreseen = first + count;
  if (!worker_is_wanted(count >= LEAST_EXPECTED)) return;
  for (size_t id = first; id < first + count; id++) {
    const frame *f = &p->stacks.frames.items[id];
    if (f->mapping == NO_ID || f->jit_frame != NO_ID || notes_of(p, (uint32_t)id)->line_count)
      continue;
    checkpoint();
    mapping_expect_lines(p, f->mapping, f->rel_pc);
  }
  read_expected_lines(p);
}

uint32_t frame_symbol_set(profile *p, uint32_t frame_id) {
  symbol_sets *sets = &p->symbol_sets;
  while (sets->first_row.count <= frame_id) {
    checkpoint();
    if (sets->first_row.count >= sets->frames_foreseen) read_lines_ahead(p, sets->first_row.count);
    source_lines *chain = &sets->scratch;
    chain->count = 0;
    find_lines(p, (uint32_t)sets->first_row.count, chain);
    uint32_t set = chain->count ? (uint32_t)sets->rows.count : NO_ID;
    for (size_t i = 0; i < chain->count; i++) {
      vec_push(&sets->rows, (symbol_row){chain->items[i], set, i + 1 < chain->count});
    }
    vec_push(&sets->first_row, set);
  }
  return sets->first_row.items[frame_id];
}
