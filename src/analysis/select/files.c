#include "analysis/select/files.h"

#include <fnmatch.h>

#include "analysis/select/nearest.h"

span path_tag(const char *path, const char *name) {
  span value = {0};
  size_t size = strlen(name);
  for (const char *at = path, *end; (end = strchr(at, '/')); at = end + 1) {
    if (strncmp(at, name, size) != 0 || at + size >= end || at[size] != '=') continue;
    value = (span){at + size + 1, (size_t)(end - at) - size - 1};
  }
  return value;
}

typedef struct {
  const char *const *paths;
  size_t count;
  size_t shared;  // The length of the folder that all are in, which alone would choose them all.
  strings exact;  // The paths, so that a term which is one of them needs no search.
} file_list;

// A pattern is for the end of a path, or for a folder on it.
static bool path_matches(const file_list *files, const char *pattern, const char *path) {
  size_t size = strlen(pattern);
  for (size_t at = 0; path[at]; at++) {
    if (at && path[at - 1] != '/') continue;
    bool may_be_folder = at >= files->shared || strchr(pattern, '/');
    const char *rest = path + at;
    if (starts_with(rest, pattern) && (!rest[size] || (rest[size] == '/' && may_be_folder))) {
      return true;
    }
    if (fnmatch(pattern, rest, FNM_PATHNAME | (may_be_folder ? FNM_LEADING_DIR : 0)) == 0) {
      return true;
    }
  }
  return false;
}

static bool term_matches(const file_list *files, const term *t, const char *path) {
  if (t->subject != TERM_TAG) return path_matches(files, t->written, path);
  span value = path_tag(path, t->name);
  return value.at && (!t->value || span_is(value, t->value));
}

static _Noreturn void fail_unmatched(const file_list *files, const term *t) {
  strings known = {0};
  bool is_tag = t->subject == TERM_TAG;
  for (size_t i = 0; i < files->count; i++) {
    const char *path = files->paths[i];
    if (!is_tag) intern_string(&known, path + files->shared);
    for (const char *end; is_tag && (end = strchr(path, '/')); path = end + 1) {
      const char *sign = memchr(path, '=', (size_t)(end - path));
      if (sign) intern(&known, path, (size_t)((t->value ? end : sign) - path));
    }
  }
  fail(FAIL_USAGE, "%s '%.200s' matches no %s in trace_file%s", term_key_name(t->key), t->written,
       is_tag ? "tag" : "path", nearest_names(term_wanted(t), &known));
}

// Raises `passed` for the files that the term keeps, from `group` to the next.
static void apply_term(file_list *files, const term *t, uint32_t group, uint32_t *passed) {
  uint32_t exact = t->key != TERM_TAG ? string_id(intern_string(&files->exact, t->written)) : NO_ID;
  size_t first = exact < files->count ? exact : 0,
         end = exact < files->count ? exact + 1 : files->count;
  if (t->key == TERM_PATH && exact >= files->count) fail_unmatched(files, t);
  bool is_found = false;
  for (size_t i = first; i < end; i++) {
    checkpoint();
    if (!term_matches(files, t, files->paths[i])) continue;
    is_found = true;
    if (passed[i] == group) passed[i]++;
  }
  if (!is_found) fail_unmatched(files, t);
}

static void require_tag(const file_list *files, const term *t) {
  for (size_t i = 0; i < files->count; i++) {
    checkpoint_at(i);
    if (term_matches(files, t, files->paths[i])) return;
  }
  fail_unmatched(files, t);
}

id_vec files_chosen(const selection *s, const char *const *paths, size_t count) {
  file_list files = {.paths = paths, .count = count};
  for (size_t at = 0; paths[0][at] && paths[0][at] == paths[count - 1][at]; at++) {
    if (paths[0][at] == '/') files.shared = at + 1;
  }
  // A path that is there twice gets a stand-in, so that each has its own number.
  for (size_t i = 0; s->keys & TERMS_OF_FILES && i < count; i++) {
    if (string_id(intern_string(&files.exact, paths[i])) < i)
      intern_printf(&files.exact, "\1%zu", i);
  }
  uint32_t *passed = mem_alloc(count, sizeof *passed), groups = 0;
  for (uint32_t first = 0; first < s->terms.count; first++) {
    const term *t = &s->terms.items[first];
    if (t->key == TERM_BY && t->subject == TERM_TAG) require_tag(&files, t);
    if (!(TERMS_OF_FILES >> t->key & 1) || t->is_alternative) continue;
    for (uint32_t at = first; at != NO_ID; at = s->terms.items[at].next) {
      apply_term(&files, &s->terms.items[at], groups, passed);
    }
    groups++;
  }
  id_vec chosen = {0};
  for (uint32_t i = 0; i < count; i++) {
    if (passed[i] == groups) vec_push(&chosen, i);
  }
  return chosen;
}
