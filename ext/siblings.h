// The tables that a `profimport` table creates beside itself. `arguments` are its own, in their
// parentheses. Both return SQLite's codes.
#ifndef EXT_SIBLINGS_H
#define EXT_SIBLINGS_H

#include "sqlite.h"

// Creates all of them or none.
int siblings_create(sqlite3 *db, const char *schema, const char *arguments, char **error);

// Drops those that remain, renamed or not, and no other table.
int siblings_drop(sqlite3 *db, const char *schema, const char *arguments);

#endif
