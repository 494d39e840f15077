#include "host.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// OpenCSD 1.3 never frees the object behind this callback. The dynamic linker's blocks look lost
// when the program has a malloc() of its own.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:ocsd_dt_set_gen_elem_outfn\nleak:ld-linux";
}

void give_up(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  vfprintf(stderr, pattern, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  _exit(1);
}

void read_script(script *statements, script *creates) {
  static char all[1 << 18];
  if (fread(all, 1, sizeof all, stdin) == sizeof all) give_up("the script is too long");
  char *rest = NULL;
  for (char *line = strtok_r(all, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    script *into = creates && strstr(line, "CREATE") == line ? creates : statements;
    if (into->count == MAX_STATEMENTS) give_up("the script has too many lines");
    into->lines[into->count++] = line;
  }
}

sqlite3 *connect_to(const char *extension) {
  sqlite3 *db;
  char *error = NULL;
  if (sqlite3_open(":memory:", &db) || sqlite3_enable_load_extension(db, 1) ||
      sqlite3_load_extension(db, extension, NULL, &error)) {
    give_up("cannot load %s: %s", extension, error ? error : sqlite3_errmsg(db));
  }
  return db;
}

static uint64_t digest_value(sqlite3_value *value, uint64_t digest) {
  int type = sqlite3_value_type(value);
  digest = (digest + (uint64_t)type) * 0x9e3779b97f4a7c15U;
  if (type == SQLITE_INTEGER) return digest + (uint64_t)sqlite3_value_int64(value);
  if (type == SQLITE_FLOAT) return digest + (uint64_t)(int64_t)(sqlite3_value_double(value) * 1e6);
  const Bytef *bytes = sqlite3_value_blob(value);
  return digest + crc32(0, bytes, (uInt)sqlite3_value_bytes(value));
}

int digest_rows(sqlite3_stmt *statement, int limit, uint64_t *digest) {
  *digest = 0;
  while (limit-- && sqlite3_step(statement) == SQLITE_ROW) {
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
      *digest = digest_value(sqlite3_column_value(statement, i), *digest);
    }
  }
  return sqlite3_reset(statement);
}

int digest_query(sqlite3 *db, const char *sql, int limit, uint64_t *digest) {
  sqlite3_stmt *statement;
  int result = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  if (result == SQLITE_OK) result = digest_rows(statement, limit, digest);
  sqlite3_finalize(statement);
  return result;
}

// The clock of file times is coarse, so this may have to wait for its next tick.
void touch(const char *path) {
  struct stat before, after;
  if (stat(path, &before) != 0) give_up("%s is missing", path);
  do {
    if (chmod(path, before.st_mode) != 0 || stat(path, &after) != 0)
      give_up("cannot touch %s", path);
  } while (memcmp(&before.st_ctim, &after.st_ctim, sizeof before.st_ctim) == 0 && !usleep(500));
}
