// The command: `profimport [top] PATH` prints the hottest functions.
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#include "version.h"

int sqlite3_profimport_init(sqlite3 *db, char **error, const sqlite3_api_routines *api);

static int print_row(void *unused, int count, char **values, char **names) {
  (void)unused, (void)count, (void)names;
  return puts(values[0]) < 0;
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "--version") == 0) return puts("profimport " VERSION) < 0;
  if (argc != 2 && (argc != 3 || strcmp(argv[1], "top") != 0)) {
    fputs("usage: profimport [top] PATH\n", stderr);
    return 2;
  }
  sqlite3 *db = NULL;
  sqlite3_auto_extension((void (*)(void))sqlite3_profimport_init);
  char *sql = sqlite3_mprintf(
      "CREATE VIRTUAL TABLE temp.trace USING profimport(%Q);"
      "SELECT printf('%%6.2f%%%% %%6.2f%%%%  %%s', self_percent, total_percent, name) "
      "FROM profile_function LIMIT 20",
      argv[argc - 1]);
  int failed = sqlite3_open(":memory:", &db) || sqlite3_exec(db, sql, print_row, NULL, NULL);
  if (failed) fprintf(stderr, "profimport: %s\n", sqlite3_errmsg(db));
  sqlite3_free(sql);
  sqlite3_close(db);
  return failed ? 2 : 0;
}
