#include "analysis/summary/functions.h"

#include <inttypes.h>

#include "analysis/stable_name.h"
#include "base/sort.h"

// ---- Identity ----

static bool is_placeholder(const char *name, const char *base) {
  size_t size = strlen(base);
  return strcmp(name, "[unknown]") == 0 ||
         (*name == '[' && strncmp(name + 1, base, size) == 0 && strcmp(name + 1 + size, "]") == 0);
}

// V8 has the place in the name of its generated code.
static void take_place_from_name(code_table *t, function *f) {
  span file;
  if (f->defined_in || !v8_code_place(f->name, &file, &f->start_line, &f->start_column)) return;
  f->defined_in = intern_span(&t->pool, file);
}

function function_as_known(code_table *t, function given) {
  function f = {intern_string(&t->pool, given.name && *given.name ? given.name : NULL),
                intern_string(&t->pool, given.mapping_name),
                intern_string(&t->pool, given.defined_in),
                given.defined_in ? given.start_line : 0,
                given.defined_in ? given.start_column : 0,
                .kind = given.kind,
                .rank = NO_ID};
  const char *base = base_name(f.mapping_name ? f.mapping_name : "");
  if (!f.name) {
    bool is_known = *base && strcmp(base, "[unknown]") != 0;
    f.name = intern_printf(&t->pool, "[%s]", is_known ? base : "unknown");
  }
  f.is_unnamed = given.is_unnamed || is_placeholder(f.name, base);
  f.stem = f.label = f.name;
  f.binary = f.mapping_name;
  if (t->is_across_builds) {
    stable_binary(&t->scratch, base);
    f.binary = intern_string(&t->pool, t->scratch.items);
    take_place_from_name(t, &f);
    stable_name(&t->scratch, f.name);
    f.stem = f.is_unnamed && *base ? intern_printf(&t->pool, "[%s]", f.binary)
                                   : intern_string(&t->pool, t->scratch.items);
  }
  if (f.start_line) f.stem = intern(&t->pool, f.stem, size_without_line(f.stem));
  return f;
}

static id_search search_for(code_table *t, const function *f, uint32_t *found) {
  uint64_t hash = hash_pair((uintptr_t)f->stem, (uintptr_t)f->binary);
  if (f->defined_in) {
    hash = hash_pair(hash_pair(hash, (uintptr_t)f->defined_in) + (uint64_t)f->start_line,
                     (uint64_t)f->start_column);
  }
  id_search search = id_table_search(&t->functions_by_hash, hash);
  while ((*found = id_search_next(&search)) != NO_ID) {
    const function *known = &t->functions.items[*found];
    if (known->stem == f->stem && known->binary == f->binary &&
        known->defined_in == f->defined_in && known->start_line == f->start_line &&
        known->start_column == f->start_column) {
      break;
    }
  }
  return search;
}

uint32_t function_find(code_table *t, const function *f) {
  uint32_t id;
  search_for(t, f, &id);
  return id;
}

uint32_t function_add(code_table *t, const function *f) {
  uint32_t id;
  id_search search = search_for(t, f, &id);
  if (id == NO_ID) {
    vec_push(&t->functions, *f);
    return id_search_add(&search, vec_last_id(&t->functions));
  }
  // Several spellings are shown by what they have in common.
  function *known = &t->functions.items[id];
  if (known->name != f->name && t->is_across_builds) {
    stable_name(&t->scratch, f->name);
    known->name = f->is_unnamed ? f->stem : intern_string(&t->pool, t->scratch.items);
  }
  return id;
}

uint32_t function_add_unordered(code_table *t, const function *f) {
  uint32_t id = function_add(t, f);
  function *known = &t->functions.items[id];
  if (f->kind < known->kind) known->kind = f->kind;
  if (f->mapping_name != known->mapping_name && f->mapping_name &&
      (!known->mapping_name || strcmp(f->mapping_name, known->mapping_name) < 0)) {
    known->mapping_name = f->mapping_name;
  }
  return id;
}

uint32_t place_add(code_table *t, code_place given) {
  size_t size = offsetof(code_place, start_line);
  given.file = intern_string(&t->pool, given.file);
  id_search search = id_table_search(&t->places_by_hash, hash_bytes(&given, size));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    if (memcmp(&t->places.items[id], &given, size) == 0) return id;
  }
  vec_push(&t->places, given);
  return id_search_add(&search, vec_last_id(&t->places));
}

uint32_t code_mapping_add(code_table *t, code_mapping given) {
  given.mapping.name = intern_string(&t->pool, given.mapping.name);
  given.mapping.binary = NO_ID;
  given.build_id = intern_string(&t->pool, given.build_id);
  id_search search = id_table_search(&t->mappings_by_hash, hash_bytes(&given, sizeof given));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    if (memcmp(&t->mappings.items[id], &given, sizeof given) == 0) return id;
  }
  vec_push(&t->mappings, given);
  return id_search_add(&search, vec_last_id(&t->mappings));
}

// ---- Labels ----

bool function_with_place(text *out, const function *f, bool is_long) {
  if (!f->defined_in || (!*f->defined_in && !f->start_line)) return false;
  out->count = 0;
  text_printf(out, "%s (%s", f->name, is_long ? f->defined_in : base_name(f->defined_in));
  if (f->start_line) text_printf(out, ":%" PRId64, f->start_line);
  if (f->start_line && f->start_column) text_printf(out, ":%" PRId64, f->start_column);
  text_puts(out, ")");
  return true;
}

bool function_is_called(const function *f, const char *name, text *scratch) {
  if (!starts_with(name, f->name)) return false;
  for (int is_long = 0; is_long < 2 && name[strlen(f->name)]; is_long++) {
    if (function_with_place(scratch, f, is_long) && strcmp(scratch->items, name) == 0) return true;
  }
  return !name[strlen(f->name)];
}

void function_key(text *out, const function *f) {
  text binary = {0};
  stable_binary(&binary, base_name(f->mapping_name ? f->mapping_name : ""));
  stable_name(out, f->name);
  out->count = size_without_line(out->items);
  if (f->is_unnamed) out->count = 0;
  text_printf(out, " @%s", binary.items);
  if (f->defined_in && strcmp(base_name(f->defined_in), binary.items) != 0) {
    text_printf(out, " %s", base_name(f->defined_in));
  }
  vec_free(&binary);
}

// By mapping name, place of definition and start.
static void order_namesakes(const function *all, pair *namesakes, size_t count) {
  pair_vec order = {0};
  vec_append(&order, namesakes, count);
  for (int pass = 0; pass < 3; pass++) {
    for (pair *at = order.items; at < vec_end(&order); at++) {
      const function *f = &all[at->value];
      const char *name = pass == 1 ? f->defined_in : f->mapping_name;
      at->key = pass ? (uintptr_t)(name ? name : "")
                     : (uint64_t)f->start_line << 32 | (uint32_t)f->start_column;
    }
    (pass ? sort_pairs_by_text : sort_pairs)(&order, &(sorter){0});
  }
  memcpy(namesakes, order.items, count * sizeof *namesakes);
  vec_free(&order);
}

static pair_vec order_by_name(const code_table *t, const bool *used) {
  const function *all = t->functions.items;
  pair_vec order = {0};
  for (size_t i = 0; i < t->functions.count; i++) {
    if (used[i]) vec_push(&order, (pair){(uintptr_t)all[i].name, i});
  }
  sort_pairs_by_text(&order, &(sorter){0});
  for (size_t first = 0, i = 1; i <= order.count; i++) {
    if (i < order.count && order.items[i].key == order.items[first].key) continue;
    if (i - first > 1) order_namesakes(all, order.items + first, i - first);
    first = i;
  }
  return order;
}

// Namesakes in different binaries have those to tell them apart. Others get their file's base name,
// or its path if that is not enough.
static void label_namesakes(code_table *t, const pair *namesakes, size_t count) {
  map uses = {0};
  for (int is_long = 0; is_long < 2; is_long++) {
    for (size_t i = 0; i < count; i++) {
      checkpoint_at(i);
      function *f = &t->functions.items[namesakes[i].value];
      if (is_long && map_get(&uses, (uintptr_t)f->label, 0) == 0) continue;
      if (!function_with_place(&t->scratch, f, is_long)) continue;
      f->label = intern_string(&t->pool, t->scratch.items);
      uint32_t *slot = map_slot(&uses, (uintptr_t)f->label, 0);
      *slot = *slot != NO_ID;
    }
  }
  map_free(&uses);
}

void functions_finish(code_table *t, const bool *used) {
  function *all = t->functions.items;
  for (size_t i = 0; i < t->functions.count; i++) {
    all[i].rank = NO_ID;
    all[i].label = all[i].name;
  }
  pair_vec order = order_by_name(t, used);
  for (size_t first = 0, i = 0; i < order.count; i++) {
    checkpoint_at(i);
    function *f = &all[order.items[i].value];
    const function *next = i + 1 < order.count ? &all[order.items[i + 1].value] : NULL;
    f->rank = (uint32_t)i;
    if (next && next->name == f->name && next->mapping_name == f->mapping_name) continue;
    if (i > first) label_namesakes(t, order.items + first, i + 1 - first);
    first = i + 1;
  }
  vec_free(&order);
}
