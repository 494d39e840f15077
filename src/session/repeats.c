#include "session/repeats.h"

#include "analysis/export/mark.h"
#include "base/map.h"
#include "io/lines.h"
#include "io/mount.h"
#include "session/fingerprint.h"
#include "session/importers.h"
#include "session/name_hints.h"

#define OLD ".old"

static bool is_taken(const listed_file *f) { return f && f->role > ROLE_GAP && !f->error; }
static bool may_omit(const listed_file *f) { return is_taken(f) && f->role != ROLE_NAMED; }

static void omit(listed_file *f, const char *reason, const char *repeats) {
  f->role = ROLE_GAP;
  f->omitted = (omission){reason, repeats, false};
}

static listed_file *find_taken(const listed_files *files, span stem, const char *suffix) {
  char *path = mem_printf("%.*s%s", (int)stem.size, stem.at, suffix);
  listed_file *found = listed_files_find(files, path);
  mem_free(path);
  return is_taken(found) ? found : NULL;
}

// ---- Earlier runs ----

// perf renames its output before it records again, be that a file or a folder.
static void omit_if_old(const listed_files *files, listed_file *f) {
  span stem = name_uncompressed(f->path);
  const char *inside = span_ends_with(stem, OLD "/data") ? "/data" : "";
  stem.size -= strlen(inside);
  if (!span_ends_with(stem, OLD)) return;
  stem.size -= strlen(OLD);
  const listed_file *newer = find_taken(files, stem, inside);
  for (const char *const *each = COMPRESSED_SUFFIXES; !newer && *each; each++) {
    newer = find_taken(files, stem, *each);
  }
  if (!newer && (f->role == ROLE_PROMISED || !span_ends_with(stem, ".data"))) return;
  omit(f, "an earlier run, which a newer one replaced",
       newer ? newer->path : mem_printf("%.*s", (int)stem.size, stem.at));
}

// ---- Compressed copies ----

// Compressors hand the time on, to the nanosecond. That spares each statement the reading.
static bool has_time_of(const file_stamp *copy, const file_stamp *original) {
  return copy->modified_ns == original->modified_ns && copy->modified_ns % 1000000000 &&
         copy->changed_ns != copy->modified_ns;
}

static bool is_copy(const listed_file *f, const listed_file *original) {
  if (has_time_of(&f->stamp, &original->stamp)) return true;
  uint64_t start = fingerprint_start(f->path);
  return start && start == fingerprint_start(original->path);
}

static void omit_if_compressed(const listed_files *files, listed_file *f) {
  span stem = name_uncompressed(f->path);
  for (const char *const *each = COMPRESSED_SUFFIXES; strcmp(*each, f->path + stem.size) != 0;
       each++) {
    const listed_file *original = find_taken(files, stem, *each);
    if (!original || !is_copy(f, original)) continue;
    omit(f, "a compressed copy", original->path);
    return;
  }
}

// ---- Links ----

static bool is_symbolic_link(const listed_file *f) {
  struct stat status;
  return path_status(f->path, false, &status) == 0 && S_ISLNK(status.st_mode);
}

// Of two names of one file, whether the later in order of path is the one to keep.
static bool is_better_name(const listed_file *later, const listed_file *kept) {
  if (later->role != kept->role) return later->role > kept->role;
  return is_symbolic_link(kept) && !is_symbolic_link(later);
}

static void omit_links(const listed_files *files) {
  map kept = {0};
  for (uint32_t i = 0; i < files->count; i++) {
    checkpoint_at(i);
    const listed_file *f = &files->items[i];
    if (!is_taken(f)) continue;
    uint32_t *best = map_slot(&kept, f->stamp.device, f->stamp.inode);
    if (*best == NO_ID || is_better_name(f, &files->items[*best])) *best = i;
  }
  for (listed_file *f = files->items; f < vec_end(files); f++) {
    if (!may_omit(f) || !f->stamp.device) continue;  // A link to nothing has none.
    const listed_file *best = &files->items[map_get(&kept, f->stamp.device, f->stamp.inode)];
    if (best != f && file_stamp_equal(&best->stamp, &f->stamp)) omit(f, "a link", best->path);
  }
  map_free(&kept);
}

void omit_copies(listed_files *files) {
  if (!files->count) return;
  for (size_t i = 0; i < files->count; i++) {
    checkpoint();
    if (may_omit(&files->items[i])) omit_if_old(files, &files->items[i]);
    if (may_omit(&files->items[i])) omit_if_compressed(files, &files->items[i]);
  }
  omit_links(files);
}

// ---- Archives beside their files ----

// Where the member lies if the archive was packed or unpacked in place: in the archive's folder, in
// a folder with the archive's name, or in the one above.
static const listed_file *find_unpacked(const listed_files *beside, const char *archive,
                                        const listed_file *member) {
  const char *name = base_name(archive), *inside = member->path + strlen(archive);
  span folder = {archive, (size_t)(name - archive) - 1}, stem = name_uncompressed(archive);
  const char *dot = memrchr(name, '.', stem.size - (size_t)(name - archive));
  const char *above = memrchr(archive, '/', folder.size);
  const char *ends[] = {name - 1, dot, above};
  for (size_t i = 0; i < COUNT_OF(ends); i++) {
    const listed_file *f =
        ends[i] ? find_taken(beside, span_between(archive, ends[i]), inside) : NULL;
    if (f && f->stamp.size == member->stamp.size && is_copy(member, f)) return f;
  }
  return NULL;
}

void omit_if_unpacked(const listed_files *beside, const char *archive, listed_file *member) {
  const listed_file *f = may_omit(member) ? find_unpacked(beside, archive, member) : NULL;
  if (f) omit(member, "a packed copy", f->path);
}

// ---- Exports ----

// An export, and one of the files that it was made from.
typedef struct {
  listed_file *export;
  fingerprint source;
} claim;

typedef VEC(claim) claims;

// The first snapshots have no fingerprints.
static void claim_saved(claims *all, listed_file *f, const char *path, uint64_t size,
                        const char *written) {
  claim made = {f, fingerprint_by_name(path, size)};
  if (written) fingerprint_take(&written, &made.source);
  vec_push(all, made);
}

static void read_mark(claims *all, listed_file *f) {
  enum { LONGEST_MARK = 4096 };
  char first[LONGEST_MARK + 1] = "";
  file *opened = file_open(f->path, NULL);
  size_t size = opened ? file_read(opened, 0, first, LONGEST_MARK) : 0;
  mem_free(opened);
  const char *at = span_find((span){first, size}, EXPORT_MARK " ");
  if (!at) return;
  at += strlen(EXPORT_MARK " ");
  for (claim made = {.export = f}; fingerprint_take(&at, &made.source);) vec_push(all, made);
}

static void gather_claims(claims *all, listed_file *f, const options *o) {
  if (f->inner != NO_ID) {
    claim_saved(all, f, f->path, f->stamp.size, f->saved_from);
    return;
  }
  file_head head = path_head(f->path);
  span first = {head.bytes, sizeof head.bytes};
  if (span_find(first, EXPORT_WORD)) read_mark(all, f);
  if (!span_starts_with(first, "SQLite format")) return;
  inner_traces saved = importer_list_traces(f->path, o);
  if (saved.count != 1) return;
  claim_saved(all, f, saved.items->path, saved.items->size, saved.items->fingerprint);
}

// The keys of a map in which claims and files meet.
enum { BY_NAME, BY_SIZE, BY_START, BY_NAME_AND_SIZE };

static uint32_t *source_slot(map *m, fingerprint p) {
  return p.start ? map_slot(m, BY_START, p.start)
                 : map_slot(m, BY_NAME_AND_SIZE + (uint64_t)p.name, p.size);
}

// Only a file that has the name or the size of some source is opened.
static void find_sources(map *m, const listed_files *files) {
  const listed_file *before = NULL;
  for (uint32_t i = 0; i < files->count; i++) {
    checkpoint();
    const listed_file *f = &files->items[i];
    bool is_same_file = before && f->inner != NO_ID &&
                        before->container_size == f->container_size &&
                        memcmp(before->path, f->path, f->container_size) == 0;
    if (f->role <= ROLE_GAP || is_same_file) continue;
    before = f;
    char *path = mem_printf("%.*s", (int)f->container_size, f->path);
    fingerprint p = fingerprint_by_name(path, f->stamp.size);
    if (!f->is_export) *source_slot(m, p) = i;
    bool is_likely = map_get(m, BY_NAME, p.name) != NO_ID || map_get(m, BY_SIZE, p.size) != NO_ID;
    p.start = is_likely ? fingerprint_start(path) : 0;
    if (p.start) *source_slot(m, p) = i;
    mem_free(path);
  }
}

static bool is_known_plain(const listed_file *f, const listed_files *previous) {
  const listed_file *old = previous ? listed_files_find(previous, f->path) : NULL;
  return old && old->role == f->role && !old->is_export && file_stamp_equal(&old->stamp, &f->stamp);
}

void omit_exports(listed_files *files, const listed_files *previous, const options *o) {
  claims all = {0};
  for (size_t i = 0; i < files->count; i++) {
    checkpoint();
    listed_file *f = &files->items[i];
    if (f->role <= ROLE_GAP || f->role == ROLE_NAMED || is_known_plain(f, previous)) continue;
    size_t before = all.count;
    gather_claims(&all, f, o);
    f->is_export = all.count > before;
  }
  map m = {0};
  for (size_t i = 0; i < all.count; i++) {
    map_put(&m, BY_NAME, all.items[i].source.name, 0);
    map_put(&m, BY_SIZE, all.items[i].source.size, 0);
  }
  if (all.count) find_sources(&m, files);
  for (size_t i = 0; i < all.count; i++) {
    listed_file *export = all.items[i].export;
    uint32_t found = *source_slot(&m, all.items[i].source);
    if (found == NO_ID || export->role == ROLE_GAP) continue;
    const listed_file *from = &files->items[found];
    char *path = mem_printf("%.*s", (int)from->container_size, from->path);
    if (!span_is((span){export->path, export->container_size}, path))
      omit(export, "an export", path);
  }
  map_free(&m);
  vec_free(&all);
}
