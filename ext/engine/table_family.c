#include "table_family.h"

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

// Programs count on these, so their names must be free. Any other sibling gives way to what the
// schema has, since a database that was made without it may well have a `slice` or a `counter`.
static bool is_required(const char *name) {
  static const char NAMES[] =
      " process thread stack_profile_mapping stack_profile_frame stack_profile_callsite"
      " stack_profile_symbol callsite_frame symbol_file trace_bounds stats metadata mmap_record"
      " elf_file perf_session perf_sample perf_event perf_counter perf_branch context_switch"
      " cpu_profile_stack_sample stack_sample heap_profile_allocation clock_snapshot"
      " aggregate_profile aggregate_sample jit_code jit_frame v8_isolate v8_js_script"
      " v8_js_function v8_js_code v8_internal_code v8_wasm_script v8_wasm_code v8_regexp_code"
      " etm_v4_configuration etm_v4_session etm_v4_trace etm_v4_element etm_v4_instruction"
      " etm_v4_block spe_record profile_function profile_line profile_call profile_tree"
      " profile_folded profile_flamegraph profile_pprof ";
  char word[64];
  return strstr(NAMES, sqlite3_snprintf(sizeof word, word, " %s ", name));
}

// Notes the siblings whose names the schema has. `taken` starts as false.
static int check_names(table_list *siblings, sqlite3 *db, const char *schema, bool *taken,
                       char **error) {
  sqlite3_stmt *held = NULL;
  char *query = sqlite3_mprintf(
      "SELECT name, type FROM \"%w\".sqlite_master WHERE type != 'trigger'", schema);
  int result = query ? sqlite3_prepare_v2(db, query, -1, &held, NULL) : SQLITE_NOMEM;
  while (result == SQLITE_OK && (result = sqlite3_step(held)) == SQLITE_ROW) {
    const char *name = (const char *)sqlite3_column_text(held, 0);
    result = sqlite3_errcode(db) == SQLITE_NOMEM ? SQLITE_NOMEM : SQLITE_OK;
    for (size_t i = 0; name && siblings(i); i++) {
      if (sqlite3_stricmp(name, siblings(i)->name) != 0) continue;
      taken[i] = true;
      if (!is_required(siblings(i)->name)) continue;
      *error = sqlite3_mprintf(
          "profimport: %s %s already exists in %s; give each trace a schema of its own, as in "
          "ATTACH ':memory:' AS other",
          sqlite3_column_text(held, 1), siblings(i)->name, schema);
      result = SQLITE_ERROR;
    }
  }
  sqlite3_finalize(held);
  sqlite3_free(query);
  return result == SQLITE_DONE ? SQLITE_OK : result;
}

int table_family_create(table_list *siblings, sqlite3 *db, const char *schema,
                        const char *arguments, char **error) {
  size_t count = 0, next = 0;
  while (siblings(count)) count++;
  bool *taken = sqlite3_malloc64(count * sizeof *taken);
  if (!taken) return SQLITE_NOMEM;
  int result = check_names(siblings, db, schema, memset(taken, 0, count * sizeof *taken), error);
  while (result == SQLITE_OK && next < count) {
    const char *name = siblings(next)->name;
    if (!taken[next]) {
      result = execute(db, sqlite3_mprintf("CREATE VIRTUAL TABLE \"%w\".%s USING %s " MARK " %s",
                                           schema, name, name, arguments));
    }
    next += result == SQLITE_OK;
  }
  if (result != SQLITE_OK && !*error) *error = sqlite3_mprintf("%s", sqlite3_errmsg(db));
  // Inside a transaction SQLite undoes the rows of a failed statement, but not its parsed schema.
  while (result != SQLITE_OK && next-- > 0) {
    if (taken[next]) continue;
    execute(db, sqlite3_mprintf("DROP TABLE \"%w\".%s", schema, siblings(next)->name));
  }
  sqlite3_free(taken);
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
