#include "analysis/merge_binaries.h"

static bool is_free(const merged_binaries *known, uint32_t id) {
  return id != NO_ID && known->all.items[id].last_file != known->files;
}

static void claim(merged_binaries *known, uint32_t id, const mapping *m, const char *path) {
  known->all.items[id].last_file = known->files;
  map_put(&known->by_own_name, (uintptr_t)m->name, 0, id);
  uint32_t *slot = map_slot(&known->by_path, (uintptr_t)path, 0);
  if (*slot == NO_ID) *slot = id;
}

static void remember_first(map *by_text, const char *key, uint32_t id) {
  if (key && map_get(by_text, (uintptr_t)key, 0) == NO_ID) map_put(by_text, (uintptr_t)key, 0, id);
}

static uint32_t find_or_add(merged_binaries *known, strings *pool, const profile *from,
                            const mapping *m, const char *path) {
  const char *build_id = m->binary == NO_ID
                             ? NULL
                             : intern_string(pool, from->binaries.all.items[m->binary]->build_id);
  // Scripts of one name, such as index.js, have nothing in common.
  bool is_binary = *path == '/' && m->pc_kind != PC_RUNTIME;
  const char *file_name = is_binary ? intern_string(pool, base_name(path)) : NULL;
  uint32_t id = map_get(&known->by_build_id, (uintptr_t)build_id, 0);
  if (is_free(known, id)) return id;
  id = map_get(&known->by_file_name, (uintptr_t)file_name, 0);
  if (is_free(known, id) && !(build_id && known->all.items[id].build_id)) return id;
  vec_push(&known->all, (merged_binary){path, build_id, 0, {NO_ID, NO_ID, NO_ID}});
  remember_first(&known->by_build_id, build_id, vec_last_id(&known->all));
  remember_first(&known->by_file_name, file_name, vec_last_id(&known->all));
  return vec_last_id(&known->all);
}

// Known paths go first, so that no other takes their binary.
void merged_binaries_enter(merged_binaries *known, profile *merged, const profile *from) {
  known->files++;
  map_free(&known->by_own_name);
  for (int is_rest = 0; is_rest < 2; is_rest++) {
    for (size_t i = 0; i < from->stacks.mappings.count; i++) {
      const mapping *m = &from->stacks.mappings.items[i];
      if (!m->name || map_get(&known->by_own_name, (uintptr_t)m->name, 0) != NO_ID) continue;
      const char *path = intern_string(&merged->strings, m->name);
      uint32_t id = map_get(&known->by_path, (uintptr_t)path, 0);
      if (is_rest && id == NO_ID) id = find_or_add(known, &merged->strings, from, m, path);
      if (id != NO_ID) claim(known, id, m, path);
    }
  }
}

// It has no file, since every frame comes with its names.
static uint32_t add_binary(profile *merged, const merged_binary *b, code_kind kind) {
  binary *added = mem_alloc(1, sizeof *added);
  *added = (binary){b->name, b->name, b->build_id,
                    kind == CODE_KERNEL ? BINARY_KERNEL : BINARY_USER, .located = true};
  vec_push(&merged->binaries.all, added);
  return vec_last_id(&merged->binaries.all);
}

uint32_t merged_mapping(merged_binaries *known, profile *merged, const function *f) {
  if (!f->mapping_name) return NO_ID;
  merged_binary *b = &known->all.items[map_get(&known->by_own_name, (uintptr_t)f->mapping_name, 0)];
  if (b->mappings[f->kind] == NO_ID) {
    mapping added = {.name = b->name, .binary = NO_ID, .pc_kind = PC_RUNTIME};
    if (f->kind != CODE_JIT)
      added.binary = add_binary(merged, b, f->kind), added.pc_kind = PC_FILE_OFFSET;
    vec_push(&merged->stacks.mappings, added);
    b->mappings[f->kind] = vec_last_id(&merged->stacks.mappings);
  }
  return b->mappings[f->kind];
}
