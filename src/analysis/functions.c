#include "analysis/functions.h"

static const mapping *frame_mapping(const profile *p, uint32_t frame_id) {
  static const mapping NOWHERE = {.binary = NO_ID};
  uint32_t id = p->stacks.frames.items[frame_id].mapping;
  return id == NO_ID ? &NOWHERE : &p->stacks.mappings.items[id];
}

static code_kind frame_kind(const profile *p, uint32_t frame_id) {
  const mapping *m = frame_mapping(p, frame_id);
  binary_kind kind = m->binary == NO_ID ? BINARY_USER : p->binaries.all.items[m->binary]->kind;
  const char *name = m->name ? m->name : "";
  // Perfetto's kernel mapping has only its name to tell it by.
  if (kind == BINARY_KERNEL || kind == BINARY_MODULE || starts_with(name, "[kernel") ||
      strcmp(name, "/kernel") == 0) {
    return CODE_KERNEL;
  }
  bool generated = frame_is_jit(&p->stacks.frames.items[frame_id]) || m->pc_kind == PC_RUNTIME;
  return generated || starts_with(name, "[jit: ") ? CODE_JIT : CODE_NATIVE;
}

static const char *name_for_unnamed(profile *p, const char *mapping_name) {
  const char *base = base_name(mapping_name ? mapping_name : "");
  return intern_printf(&p->strings, "[%s]", *base && strcmp(base, "[unknown]") ? base : "unknown");
}

// The function called `name`, which may be NULL, in the frame's mapping.
static uint32_t function_id(catalog *c, uint32_t frame_id, const char *name) {
  const char *mapping_name = frame_mapping(c->profile, frame_id)->name;
  if (name && !*name) name = NULL;
  uint32_t id = map_get(&c->functions_by_name, (uintptr_t)name, (uintptr_t)mapping_name);
  if (id != NO_ID) return id;
  if (name) {
    vec_push(&c->functions, (function){name, mapping_name, frame_kind(c->profile, frame_id)});
    id = vec_last_id(&c->functions);
  } else {
    id = function_id(c, frame_id, name_for_unnamed(c->profile, mapping_name));
  }
  map_put(&c->functions_by_name, (uintptr_t)name, (uintptr_t)mapping_name, id);
  return id;
}

void catalog_add_functions(catalog *c) {
  profile *p = c->profile;
  while (c->frame_functions.count < p->stacks.frames.count) {
    checkpoint();
    uint32_t frame_id = (uint32_t)c->frame_functions.count;
    uint32_t id = function_id(c, frame_id, frame_function(p, frame_id));
    vec_push(&c->frame_functions, id);
  }
}

static void extend_chain(catalog *c, code_line p) {
  uint32_t *nesting = map_slot(&c->nestings, p.function, p.enclosing);
  if (*nesting == NO_ID) *nesting = (uint32_t)c->nestings.count;
  uint64_t owner = (uint64_t)string_id(p.file) << 32 | *nesting;
  uint32_t *slot = map_slot(&c->places_by_line, owner, (uint64_t)p.line);
  if (*slot == NO_ID) {
    vec_push(&c->places, p);
    *slot = vec_last_id(&c->places);
  }
  vec_push(&c->chain_places, *slot);
  vec_push(&c->chain_functions, p.function);
}

static void add_chain(catalog *c, uint32_t frame_id) {
  const char *enclosing = frame_function(c->profile, frame_id);
  uint32_t set = frame_symbol_set(c->profile, frame_id), real = c->frame_functions.items[frame_id];
  if (set == NO_ID) extend_chain(c, (code_line){NULL, NO_VALUE, 0, real, real});
  const symbol_row *rows = c->profile->symbol_sets.rows.items;
  size_t count = c->profile->symbol_sets.rows.count;
  for (size_t i = set; i < count && rows[i].set == set; i++) {
    // The outermost keeps the name that profile_function gives it, so that the two can be joined.
    bool outermost = i + 1 == count || rows[i + 1].set != set;
    const source_line *at = &rows[i].source;
    const char *name = outermost && enclosing ? enclosing : at->function;
    uint32_t own = function_id(c, frame_id, name);
    extend_chain(c, (code_line){at->file, at->line, at->start_line, own, real});
  }
  vec_push(&c->chain_starts, (uint32_t)c->chain_places.count);
}

void catalog_add_lines(catalog *c) {
  catalog_add_functions(c);
  vec_fill_to(&c->chain_starts, 1, 0);
  while (c->chain_starts.count <= c->frame_functions.count) {
    checkpoint();
    add_chain(c, vec_last_id(&c->chain_starts));
  }
}

bool *catalog_functions_named(const catalog *c, const char *name) {
  bool *named = mem_alloc(c->functions.count, sizeof *named);
  for (size_t i = 0; i < c->functions.count; i++) {
    checkpoint();
    named[i] = strcmp(c->functions.items[i].name, name) == 0;
  }
  return named;
}
