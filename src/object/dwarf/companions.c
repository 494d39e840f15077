#include "object/dwarf/companions.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>

#include "object/dwarf/numbers.h"

typedef struct split_file {
  unit_list units;
  // For a .dwo: the ids of the units read so far, to their index in `units.places`.
  map by_id;
  size_t read;
} split_file;

// ---- The common file ---------------------------------------------------------------------------

// A relative name counts from where the file really is, not from a .build-id link to it.
static const char *beside(strings *pool, const char *near, const char *name) {
  char real[PATH_MAX];
  if (name[0] == '/' || !realpath(near, real)) return name;
  char *joined = mem_printf("%.*s%s", (int)(base_name(real) - real), real, name);
  const char *pooled = intern_raw(pool, joined, strlen(joined));
  mem_free(joined);
  return pooled;
}

unit_list *find_alternate(const dwarf_files *own, strings *pool, debug_file *f) {
  enum { SUP_HEADER_SIZE = 3 };  // A version, and whether this is itself the common file.
  reader link = section_bytes(f, GNU_DEBUGALTLINK);
  bool has_build_id = link.left;
  if (!has_build_id) link = reader_from(section_bytes(f, DEBUG_SUP), SUP_HEADER_SIZE);
  span name = read_string(&link);
  if (!name.size) return NULL;
  const char *build_id = has_build_id ? intern_hex(pool, link.at, link.left) : NULL;
  const char *near = f->found.path;
  const char *path = own->find(own->context, pool, beside(pool, near, name.at), build_id, near);
  if (!path) return NULL;
  unit_list *list = mem_alloc(1, sizeof *list);
  list->file = debug_file_open_path(path, false);
  return list;
}

// ---- Split units -------------------------------------------------------------------------------

// Takes over `wanted`, a block of the region. Never NULL: a file that is not found has no units.
static split_file *open_split_file(const dwarf_files *own, strings *pool, split_files *files,
                                   char *wanted, const char *near) {
  const char *name = intern_raw(pool, wanted, strlen(wanted));
  mem_free(wanted);
  uint32_t id = map_get(&files->by_path, (uintptr_t)name, 0);
  if (id != NO_ID) return files->all.items[id];
  const char *path = own->find(own->context, pool, name, NULL, near);
  split_file *added = mem_alloc(1, sizeof *added);
  added->units.file = debug_file_open_path(path, true);
  vec_push(&files->all, added);
  map_put(&files->by_path, (uintptr_t)name, 0, vec_last_id(&files->all));
  return added;
}

static unit *find_in_dwo(split_file *dwo, uint64_t id) {
  unit_list *list = &dwo->units;
  for (units_list(list); dwo->read < list->places.count; dwo->read++) {
    checkpoint();
    unit *u = unit_at(list, list->places.items[dwo->read].key);
    if (unit_read_root(u)) map_put(&dwo->by_id, u->split_id, 0, (uint32_t)dwo->read);
  }
  uint32_t index = map_get(&dwo->by_id, id, 0);
  return index == NO_ID ? NULL : list->units.items[index];
}

// A package's index is a hash table of ids, then the row of each, counted from 1. Returns 0 if the
// id is absent.
static uint32_t package_row(debug_file *f, reader *r, uint32_t slots, uint64_t id) {
  const uint8_t *ids = read_array(r, slots, sizeof(uint64_t));
  const uint8_t *rows = read_array(r, slots, sizeof(uint32_t));
  for (uint64_t probe = 0; !r->overrun && probe < slots; probe++) {
    debug_file_spend(f, 1);
    size_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
    uint32_t row = load_u32(rows + slot * sizeof(uint32_t), r->swap);
    if (row == 0 || load_u64(ids + slot * sizeof(uint64_t), r->swap) == id) return row;
  }
  return 0;
}

// The rows follow a heading that names each column's section, and say where a unit's part starts.
static unit *find_in_package(unit_list *list, uint64_t id) {
  enum { INFO = 1, ABBREV = 3, STR_OFFSETS = 6, RNGLISTS = 8, MAX_COLUMNS = 16 };
  reader r = section_bytes(list->file, DEBUG_CU_INDEX);
  read_u32(&r);  // The version: 2 and 5 number the columns that DWARF 4 needs alike.
  uint32_t columns = read_u32(&r), rows = read_u32(&r), slots = read_u32(&r);
  uint32_t row = package_row(list->file, &r, slots, id);
  if (row == 0 || row > rows || columns > MAX_COLUMNS) return NULL;
  reader cells = reader_from(r, (uint64_t)row * columns * sizeof(uint32_t));
  uint32_t starts[MAX_COLUMNS] = {0};
  for (uint32_t i = 0; i < columns; i++) {
    uint32_t heading = read_u32(&r), start = read_u32(&cells);
    if (heading < MAX_COLUMNS) starts[heading] = start;
  }
  unit *u = cells.overrun ? NULL : unit_at(list, starts[INFO]);
  if (!u) return NULL;
  u->abbreviation_start = starts[ABBREV];
  u->string_start = starts[STR_OFFSETS];
  u->range_list_start = starts[RNGLISTS];
  return unit_read_root(u) && u->split_id == id ? u : NULL;
}

unit *find_split_unit(const dwarf_files *own, strings *pool, split_files *files,
                      const unit *skeleton) {
  const char *name = unit_string(skeleton, entry_attribute(&skeleton->root, AT_SPLIT_NAME));
  if (!name) return NULL;
  const char *folder = unit_string(skeleton, entry_attribute(&skeleton->root, AT_FOLDER));
  const char *near = own->debug->path;
  const char *owners[] = {own->image->path, near, own->recorded_path};
  unit *found = NULL;
  for (size_t i = 0; !found && i < COUNT_OF(owners); i++) {
    if (!owners[i]) continue;
    split_file *package = open_split_file(own, pool, files, mem_printf("%s.dwp", owners[i]), near);
    found = find_in_package(&package->units, skeleton->split_id);
  }
  if (!found) {
    char *path =
        folder && name[0] != '/' ? mem_printf("%s/%s", folder, name) : mem_printf("%s", name);
    found = find_in_dwo(open_split_file(own, pool, files, path, near), skeleton->split_id);
  }
  if (found) found->skeleton = skeleton;
  return found;
}
