// What the programs that host the extension under faults share. They read their statements from
// standard input, one a line, and exit with 1 if anything was wrong.
#ifndef FAULTS_HOST_H
#define FAULTS_HOST_H

#include <sqlite3.h>

#include "base/types.h"

enum { MAX_STATEMENTS = 1024 };

typedef struct {
  const char *lines[MAX_STATEMENTS];
  int count;
} script;

// Lines that start with CREATE go to `creates`, if that is given.
void read_script(script *statements, script *creates);

// A connection with the extension loaded.
sqlite3 *connect_to(const char *extension);

// Steps through at most `limit` rows and resets. Returns SQLITE_OK or the error.
int digest_rows(sqlite3_stmt *statement, int limit, uint64_t *digest);
int digest_query(sqlite3 *db, const char *sql, int limit, uint64_t *digest);

// Changes the file's status and not its content, so that the next statement parses it afresh.
void touch(const char *path);

_Noreturn void give_up(const char *pattern, ...) PRINTF_LIKE(1, 2);

#endif
