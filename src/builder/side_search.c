// Where the JIT files of a process are looked for.
#include <errno.h>
#include <stdio.h>

#include "builder/side_log.h"
#include "io/file.h"

static bool exists(char path[PATH_MAX], const char *folder, const char *name) {
  struct stat status;
  return snprintf(path, PATH_MAX, "%s/%s", folder, name + (*name == '/')) < PATH_MAX &&
         path_status(path, true, &status) == 0;
}

bool side_file_search(const builder *b, const char *recorded, char path[PATH_MAX]) {
  const symbol_options *o = b->profile->options;
  if (o->no_symbols) return false;
  for (size_t i = 0; i <= o->symbol_folders.count; i++) {
    bool is_given = i < o->symbol_folders.count;
    const char *folder = is_given ? o->symbol_folders.items[i] : o->folder;
    if (is_given && *recorded == '/' && exists(path, folder, recorded)) return true;
    if (exists(path, folder, base_name(recorded))) return true;
  }
  return *recorded == '/' && exists(path, "", recorded);
}

const char *side_file_usual_name(char name[USUAL_NAME_SIZE], bool is_dump, int64_t pid) {
  snprintf(name, USUAL_NAME_SIZE, is_dump ? "jit-%lld.dump" : "/tmp/perf-%lld.map", (long long)pid);
  return name;
}

// Returns false if the folder may have files that it has not noted.
static bool note_pids_in(map *pids, const char *folder, const char *below) {
  enum { LARGE_FOLDER = 1 << 18 };  // Bytes, of its own entries.
  char *path = mem_printf("%s%s", folder, below);
  struct stat status;
  file_names names = {0};
  int cause = path_status(path, true, &status);
  if (!cause) cause = status.st_size < LARGE_FOLDER ? folder_names(path, &names) : EFBIG;
  for (size_t i = 0; i < names.count; i++) {
    map_put(pids, (uint64_t)pid_in_name(names.items[i], "jit-", ".dump"), 0, 0);
    map_put(pids, (uint64_t)pid_in_name(names.items[i], "perf-", ".map"), 0, 0);
  }
  file_names_free(&names);
  mem_free(path);
  return !cause || cause == ENOENT;
}

bool side_file_may_exist(builder *b, int64_t pid) {
  enum { MANY_SEARCHES = 256 };
  side_listing *l = &b->side_files.listing;
  const symbol_options *o = b->profile->options;
  if (o->no_symbols) return false;
  if (++l->searches == MANY_SEARCHES) {
    bool is_whole = note_pids_in(&l->pids, o->folder, "/") && note_pids_in(&l->pids, "", "/tmp");
    for (size_t i = 0; is_whole && i < o->symbol_folders.count; i++) {
      is_whole = note_pids_in(&l->pids, o->symbol_folders.items[i], "/") &&
                 note_pids_in(&l->pids, o->symbol_folders.items[i], "/tmp");
    }
    l->is_whole = is_whole;
  }
  return !l->is_whole || map_get(&l->pids, (uint64_t)pid, 0) != NO_ID;
}
