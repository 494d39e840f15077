#include "table_family.h"

#include "table.h"

// Tells a sibling's stored statement from one that a user wrote. Stored databases depend on it.
#define MARK "/* part of profimport */"

// Runs and frees a statement from sqlite3_mprintf().
static int execute(sqlite3 *db, char *statement) {
  int result = statement ? sqlite3_exec(db, statement, NULL, NULL, NULL) : SQLITE_NOMEM;
  sqlite3_free(statement);
  return result;
}

// Runs and frees a query, and gives a copy of its first value, or NULL if it has no row.
static int first_value(sqlite3 *db, char *query, char **found) {
  sqlite3_stmt *statement = NULL;
  int result = query ? sqlite3_prepare_v2(db, query, -1, &statement, NULL) : SQLITE_NOMEM;
  if (result == SQLITE_OK) result = sqlite3_step(statement);
  const unsigned char *value_text = result == SQLITE_ROW ? sqlite3_column_text(statement, 0) : NULL;
  *found = value_text ? sqlite3_mprintf("%s", value_text) : NULL;
  if (result == SQLITE_ROW && !*found) result = SQLITE_NOMEM;
  sqlite3_finalize(statement);
  sqlite3_free(query);
  return result == SQLITE_ROW || result == SQLITE_DONE ? SQLITE_OK : result;
}

static int check_name(sqlite3 *db, const char *schema, const char *name, char **error) {
  char *type;
  int result = first_value(db,
                           sqlite3_mprintf("SELECT type FROM \"%w\".sqlite_master "
                                           "WHERE name = %Q COLLATE NOCASE AND type != 'trigger'",
                                           schema, name),
                           &type);
  if (!type) return result;
  *error = sqlite3_mprintf(
      "profimport: %z %s already exists in %s; give each trace a schema of its own, as in "
      "ATTACH ':memory:' AS other",
      type, name, schema);
  return SQLITE_ERROR;
}

int table_family_create(sqlite3 *db, const char *schema, const char *arguments, char **error) {
  int result = SQLITE_OK;
  for (size_t i = 0; result == SQLITE_OK && table_at(i); i++) {
    result = check_name(db, schema, table_at(i)->name, error);
  }
  size_t created = 0;
  while (result == SQLITE_OK && table_at(created)) {
    const char *name = table_at(created)->name;
    result = execute(db, sqlite3_mprintf("CREATE VIRTUAL TABLE \"%w\".%s USING %s " MARK " %s",
                                         schema, name, name, arguments));
    created += result == SQLITE_OK;
  }
  if (result == SQLITE_OK) return result;
  if (!*error) *error = sqlite3_mprintf("%s", sqlite3_errmsg(db));
  // Inside a transaction SQLite undoes the rows of a failed statement, but not its parsed schema.
  while (created-- > 0) {
    execute(db, sqlite3_mprintf("DROP TABLE \"%w\".%s", schema, table_at(created)->name));
  }
  return result;
}

int table_family_drop(sqlite3 *db, const char *schema, const char *arguments) {
  for (;;) {
    char *name;
    int result =
        first_value(db,
                    sqlite3_mprintf("SELECT name FROM \"%w\".sqlite_master WHERE type = 'table' "
                                    "AND rootpage = 0 AND instr(sql, '" MARK " ' || %Q)",
                                    schema, arguments),
                    &name);
    if (!name) return result;
    result = execute(db, sqlite3_mprintf("DROP TABLE \"%w\".\"%w\"", schema, name));
    sqlite3_free(name);
    if (result != SQLITE_OK) return result;
  }
}
