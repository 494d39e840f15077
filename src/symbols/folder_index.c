#include "symbols/folder_index.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

// A folder may be a whole root file system. Nearer files come first.
enum { MAX_ENTRIES = 20000 };

// Files of /proc and /sys, which can block or act when read, claim this size or none.
enum { SYSFS_FILE_SIZE = 4096 };

typedef struct {
  const char *path, *build_id;
} entry;

typedef struct folder_index {
  VEC(entry) entries;
  size_t visited;
} folder_index;

typedef struct {
  struct dirent **names;
  int count;
} listing;

static void free_listing(void *block) {
  listing *l = block;
  for (int i = 0; i < l->count; i++) free(l->names[i]);
  free(l->names);
}

static int by_name(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static void list_folder(folder_index *index, const char *path) {
  listing *l = mem_alloc_owner(sizeof *l, free_listing);
  l->count = scandir(path, &l->names, NULL, by_name);
  if (l->count < 0 && errno == ENOMEM) fail_memory();
  for (int i = 0; i < l->count && index->entries.count < MAX_ENTRIES; i++) {
    if (l->names[i]->d_name[0] == '.' && strcmp(l->names[i]->d_name, ".debug") != 0) continue;
    const char *child = mem_printf("%s/%s", path, l->names[i]->d_name);
    vec_push(&index->entries, (entry){child, NULL});
  }
  mem_free(l);
}

static void visit(profile *p, folder_index *index) {
  const char *path = index->entries.items[index->visited].path;
  bool given = index->visited < p->options->symbol_folders.count;
  struct stat status;
  // Links to folders are not followed.
  if ((given ? stat : lstat)(path, &status) == 0 && S_ISDIR(status.st_mode)) {
    if (index->entries.count < MAX_ENTRIES) list_folder(index, path);
  } else if (stat(path, &status) == 0 && status.st_size && status.st_size != SYSFS_FILE_SIZE) {
    elf_identify(path, &p->strings, &index->entries.items[index->visited].build_id);
  }
  index->visited++;
}

const char *folder_index_next(profile *p, const char *build_id, size_t *position) {
  folder_index *index = mem_on_demand(p->binaries.folder_index);
  for (size_t i = index->entries.count; i < p->options->symbol_folders.count; i++) {
    vec_push(&index->entries, (entry){p->options->symbol_folders.items[i], NULL});
  }
  while (*position < index->entries.count) {
    if (*position == index->visited) {
      checkpoint();
      visit(p, index);
    }
    const entry *candidate = &index->entries.items[(*position)++];
    if (build_ids_match(candidate->build_id, build_id)) return candidate->path;
  }
  return NULL;
}
