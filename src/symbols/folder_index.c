#include "symbols/folder_index.h"

#include <inttypes.h>
#include <stdlib.h>

// A folder may be a whole root file system. Nearer files come first.
enum { MAX_ENTRIES = 20000 };

// Files of /proc and /sys, which can block or act when read, claim this size or none.
enum { SYSFS_FILE_SIZE = 4096 };

typedef struct {
  const char *path, *build_id;
} entry;

typedef struct {
  strings build_ids;
  VEC(entry) entries;
  size_t visited;
} folder_index;

static int by_name(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list_folder(folder_index *index, const char *path) {
  file_names names = {0};
  folder_names(path, &names);
  if (names.count) qsort((void *)names.items, names.count, sizeof *names.items, by_name);
  for (size_t i = 0; i < names.count && index->entries.count < MAX_ENTRIES; i++) {
    if (names.items[i][0] == '.' && strcmp(names.items[i], ".debug") != 0) continue;
    const char *child = mem_printf("%s/%s", path, names.items[i]);
    vec_push(&index->entries, (entry){child, NULL});
  }
  file_names_free(&names);
}

static void visit(const symbol_options *o, folder_index *index) {
  const char *path = index->entries.items[index->visited].path;
  bool given = index->visited < o->symbol_folders.count;
  struct stat status;
  // Links to folders are not followed. A given folder may be an archive.
  if (given || (path_status(path, false, &status) == 0 && S_ISDIR(status.st_mode))) {
    if (index->entries.count < MAX_ENTRIES) list_folder(index, path);
  } else if (path_status(path, true, &status) == 0 && status.st_size &&
             status.st_size != SYSFS_FILE_SIZE) {
    elf_identify(path, &index->build_ids, &index->entries.items[index->visited].build_id);
  }
  index->visited++;
}

void folder_index_hold(const recording *r) {
  if (r->binaries->folder_index || !r->options->symbol_folders.count) return;
  text key = {0};
  text_printf(&key, "folders %" PRIu64, r->binaries->scope);
  key_add_folders(&key, r->options);
  r->binaries->folder_index = cache_hold(&key, sizeof(folder_index));
}

typedef struct {
  const recording *recording;
  const char *build_id, *found;
  size_t position;
} query;

static void find_next(void *state, void *context) {
  folder_index *index = state;
  query *q = context;
  const symbol_options *o = q->recording->options;
  for (size_t i = index->entries.count; i < o->symbol_folders.count; i++) {
    const char *folder = mem_printf("%s", o->symbol_folders.items[i]);
    vec_push(&index->entries, (entry){folder, NULL});
  }
  for (size_t i = 0; !q->found && i < index->entries.count; i++) {
    if (i == index->visited) {
      checkpoint();
      visit(o, index);
    }
    if (i < q->position || !build_ids_match(index->entries.items[i].build_id, q->build_id))
      continue;
    q->found = index->entries.items[i].path;
    q->position = i + 1;
  }
}

static void copy_path(void *state, void *context) {
  (void)state;
  query *q = context;
  if (q->found) q->found = intern_raw(q->recording->strings, q->found, strlen(q->found));
}

const char *folder_index_next(const recording *r, const char *build_id, size_t *position) {
  query q = {r, build_id, NULL, *position};
  if (r->binaries->folder_index) cache_use(r->binaries->folder_index, find_next, copy_path, &q);
  *position = q.position;
  return q.found;
}
