#include "analysis/functions.h"

static catalog *own_catalog(trace *t) {
  static const char KEY;
  return trace_part(t, &KEY, sizeof(catalog));
}

const catalog *catalog_of(trace *t) { return own_catalog(t); }

static const mapping *frame_mapping(const trace *t, uint32_t frame_id) {
  static const mapping NOWHERE = {.binary = NO_ID};
  uint32_t id = t->stacks.frames.items[frame_id].mapping;
  return id == NO_ID ? &NOWHERE : &t->stacks.mappings.items[id];
}

static code_kind frame_kind(const trace *t, uint32_t frame_id) {
  const mapping *m = frame_mapping(t, frame_id);
  binary_kind kind = m->binary == NO_ID ? BINARY_USER : t->binaries.all.items[m->binary]->kind;
  const char *name = m->name ? m->name : "";
  // Perfetto's kernel mapping has only its name to tell it by.
  if (kind == BINARY_KERNEL || kind == BINARY_MODULE || starts_with(name, "[kernel") ||
      strcmp(name, "/kernel") == 0) {
    return CODE_KERNEL;
  }
  bool generated = t->stacks.frames.items[frame_id].jit_frame != NO_ID || m->pc_kind == PC_RUNTIME;
  return generated || starts_with(name, "[jit: ") ? CODE_JIT : CODE_NATIVE;
}

static const char *name_for_unnamed(trace *t, const char *mapping_name) {
  const char *base = base_name(mapping_name ? mapping_name : "");
  return intern_printf(&t->strings, "[%s]", *base && strcmp(base, "[unknown]") ? base : "unknown");
}

// The function called `name`, which may be NULL, in the frame's mapping.
static uint32_t function_id(trace *t, catalog *c, uint32_t frame_id, const char *name) {
  const char *mapping_name = frame_mapping(t, frame_id)->name;
  if (name && !*name) name = NULL;
  uint32_t id = map_get(&c->functions_by_name, (uintptr_t)name, (uintptr_t)mapping_name);
  if (id != NO_ID) return id;
  if (name) {
    vec_push(&c->functions, (function){name, mapping_name, frame_kind(t, frame_id)});
    id = vec_last_id(&c->functions);
  } else {
    id = function_id(t, c, frame_id, name_for_unnamed(t, mapping_name));
  }
  map_put(&c->functions_by_name, (uintptr_t)name, (uintptr_t)mapping_name, id);
  return id;
}

void catalog_finish_stacks(trace *t) {
  t->names_wanted = true;
  trace_finish_stacks(t);
}

void catalog_add_functions(trace *t) {
  catalog_finish_stacks(t);
  catalog *c = own_catalog(t);
  while (c->frame_functions.count < t->stacks.frames.count) {
    checkpoint();
    uint32_t frame_id = (uint32_t)c->frame_functions.count;
    uint32_t id = function_id(t, c, frame_id, frame_function(t, frame_id));
    vec_push(&c->frame_functions, id);
  }
}

static void extend_chain(catalog *c, place p) {
  uint64_t owner = (uint64_t)string_id(p.file) << 32 | p.function;
  uint32_t *slot = map_slot(&c->places_by_line, owner, (uint64_t)p.line);
  if (*slot == NO_ID) {
    vec_push(&c->places, p);
    *slot = vec_last_id(&c->places);
  }
  vec_push(&c->chain_places, *slot);
  vec_push(&c->chain_functions, p.function);
}

static void add_chain(trace *t, catalog *c, uint32_t frame_id) {
  const char *enclosing = frame_function(t, frame_id);
  uint32_t set = frame_symbol_set(t, frame_id);
  if (set == NO_ID) extend_chain(c, (place){NULL, NO_VALUE, c->frame_functions.items[frame_id]});
  const symbol_row *rows = t->symbol_sets.rows.items;
  size_t count = t->symbol_sets.rows.count;
  for (size_t i = set; i < count && rows[i].set == set; i++) {
    // The outermost keeps the name that profile_function gives it, so that the two can be joined.
    bool outermost = i + 1 == count || rows[i + 1].set != set;
    const source_line *at = &rows[i].source;
    const char *name = outermost && enclosing ? enclosing : at->function;
    extend_chain(c, (place){at->file, at->line, function_id(t, c, frame_id, name)});
  }
  vec_push(&c->chain_starts, (uint32_t)c->chain_places.count);
}

void catalog_add_lines(trace *t) {
  catalog_add_functions(t);
  catalog *c = own_catalog(t);
  vec_fill_to(&c->chain_starts, 1, 0);
  while (c->chain_starts.count <= c->frame_functions.count) {
    checkpoint();
    add_chain(t, c, vec_last_id(&c->chain_starts));
  }
}
