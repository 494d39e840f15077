#include "vtab.h"

#include "cursor.h"
#include "table_family.h"

typedef struct {
  connection *connection;
  const table *table;
  vtab_role role;
} module_data;

typedef struct {
  sqlite3_vtab base;
  sqlite3 *db;
  const table *table;
  vtab_role role;
  handle *handle;  // NULL for a catalog.
  char *schema, *arguments;
} vtab;

static int declare(sqlite3 *db, const table *described) {
  sqlite3_str *ddl = sqlite3_str_new(db);
  for (size_t i = 0; i < described->column_count; i++) {
    const column *c = &described->columns[i];
    sqlite3_str_appendf(ddl, "%s\"%s\" %s%s%s", i ? ", " : "CREATE TABLE x(", c->name,
                        column_type_name(c), c->flags & COLUMN_ARGUMENT ? " HIDDEN" : "",
                        i == 0 && c->stored == STORED_ID ? " PRIMARY KEY" : "");
  }
  sqlite3_str_appendall(ddl, ")");
  char *statement = sqlite3_str_finish(ddl);
  int result = statement ? sqlite3_declare_vtab(db, statement) : SQLITE_NOMEM;
  sqlite3_free(statement);
  return result;
}

static int disconnect(sqlite3_vtab *base) {
  vtab *v = (vtab *)base;
  handle_close(v->handle);
  sqlite3_free(v->schema);
  sqlite3_free(v->arguments);
  sqlite3_free(v);
  return SQLITE_OK;
}

static char *join_arguments(int argc, const char *const *argv) {
  char *joined = sqlite3_mprintf("(");
  for (int i = 3; joined && i < argc; i++) {
    joined = sqlite3_mprintf("%z%s%s", joined, i > 3 ? ", " : "", argv[i]);
  }
  return joined ? sqlite3_mprintf("%z)", joined) : NULL;
}

// Only CREATE checks the file: a table whose xConnect fails can never be dropped.
static int check_and_create(vtab *v, char **error) {
  failure why;
  snapshot *checked = snapshot_take(v->handle, &why);
  if (!checked) return handle_report(v->handle, &why, error);
  int result = v->role == VTAB_UMBRELLA ? table_family_create(v->db, v->schema, v->arguments, error)
                                        : SQLITE_OK;
  snapshot_drop(checked);
  return result;
}

// The tables are not marked innocuous: they read files, so a stranger's schema must not reach them.
static int open_table(sqlite3 *db, const module_data *module, int argc, const char *const *argv,
                      sqlite3_vtab **out, char **error, bool creating) {
  vtab *v = sqlite3_malloc(sizeof *v);
  if (!v) return SQLITE_NOMEM;
  *v = (vtab){.db = db, .table = module->table, .role = module->role};
  int result = declare(db, v->table);
  if (result == SQLITE_OK && v->role != VTAB_CATALOG) {
    v->handle = handle_open(module->connection, argc, argv, creating);
    v->schema = sqlite3_mprintf("%s", argv[1]);
    v->arguments = join_arguments(argc, argv);
    if (!v->handle || !v->schema || !v->arguments) result = SQLITE_NOMEM;
  }
  if (result == SQLITE_OK && creating) result = check_and_create(v, error);
  if (result == SQLITE_OK) {
    *out = &v->base;
  } else {
    disconnect(&v->base);
  }
  return result;
}

static int create_table(sqlite3 *db, void *module, int argc, const char *const *argv,
                        sqlite3_vtab **out, char **error) {
  return open_table(db, module, argc, argv, out, error, true);
}

static int connect_table(sqlite3 *db, void *module, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **error) {
  return open_table(db, module, argc, argv, out, error, false);
}

static int destroy(sqlite3_vtab *base) {
  vtab *v = (vtab *)base;
  int result =
      v->role == VTAB_UMBRELLA ? table_family_drop(v->db, v->schema, v->arguments) : SQLITE_OK;
  return result == SQLITE_OK ? disconnect(base) : result;
}

static int rename_table(sqlite3_vtab *base, const char *name) {
  vtab *v = (vtab *)base;
  return handle_rename(v->handle, v->schema, name) ? SQLITE_OK : SQLITE_NOMEM;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
  const vtab *v = (vtab *)base;
  return plan_choose(v->table, v->handle ? handle_file_size(v->handle) : 0, info);
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
  vtab *v = (vtab *)base;
  cursor *c = sqlite3_malloc(sizeof *c);
  if (!c) return SQLITE_NOMEM;
  *c = (cursor){.table = v->table, .at_end = true};
  if (v->handle) {
    failure why;
    c->snapshot = snapshot_take(v->handle, &why);
    if (!c->snapshot) {
      sqlite3_free(c);
      return handle_report(v->handle, &why, &base->zErrMsg);
    }
    c->trace = shared_get(c->snapshot->parse);
  }
  *out = &c->base;
  return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  if (c->memory) shared_clean_up(c->snapshot->parse, &c->memory->freeing);
  snapshot_drop(c->snapshot);
  sqlite3_free(c);
  return SQLITE_OK;
}

static int run_locked(cursor *c, work_fn *work) {
  failure why;
  if (snapshot_run(c->snapshot, work, c, &why)) return SQLITE_OK;
  c->at_end = true;
  return handle_report(c->snapshot->owner, &why, &c->base.pVtab->zErrMsg);
}

static int filter(sqlite3_vtab_cursor *base, int number, const char *steps, int count,
                  sqlite3_value **values) {
  (void)count;
  cursor *c = (cursor *)base;
  int result = plan_select(c->table, number, steps, values, &c->selected);
  if (result != SQLITE_OK) return result;
  if (c->table->streamed) return run_locked(c, stream_start_locked);
  return cursor_start(c) ? SQLITE_OK : run_locked(c, cursor_start_locked);
}

static int next(sqlite3_vtab_cursor *base) {
  cursor *c = (cursor *)base;
  if (c->table->streamed) return stream_step(c) ? SQLITE_OK : run_locked(c, stream_step_locked);
  return cursor_step(c) ? SQLITE_OK : run_locked(c, cursor_step_locked);
}

static int at_end(sqlite3_vtab_cursor *base) { return ((cursor *)base)->at_end; }

// Text is copied, since SQLite can keep a value longer than the cursor keeps the trace.
static void give(sqlite3_context *context, const value *v) {
  switch (v->type) {
    case TYPE_INTEGER:
      sqlite3_result_int64(context, v->integer);
      break;
    case TYPE_REAL:
      sqlite3_result_double(context, v->real);
      break;
    case TYPE_TEXT:
      sqlite3_result_text(context, v->text, -1, SQLITE_TRANSIENT);
      break;
    case TYPE_BLOB:
      sqlite3_result_blob64(context, v->blob.size ? v->blob.at : "", v->blob.size,
                            SQLITE_TRANSIENT);
      break;
    case TYPE_NULL:
      break;
  }
}

static int read_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int index) {
  cursor *c = (cursor *)base;
  c->wanted_column = index;
  int result = SQLITE_OK;
  if (!(c->table->streamed ? stream_read(c) : cursor_read(c)))
    result = run_locked(c, c->table->streamed ? stream_read_locked : cursor_read_locked);
  if (result == SQLITE_OK) give(context, &c->cell);
  return result;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  *rowid = (sqlite3_int64)((cursor *)base)->id;
  return SQLITE_OK;
}

#define READING_METHODS                                                                           \
  .xConnect = connect_table, .xBestIndex = best_index, .xDisconnect = disconnect,                 \
  .xOpen = open_cursor, .xClose = close_cursor, .xFilter = filter, .xNext = next, .xEof = at_end, \
  .xColumn = read_cell, .xRowid = read_rowid

// With an xCreate of its own a module cannot be called as a function, so only a schema names files.
static const sqlite3_module TRACE_MODULE = {READING_METHODS, .xCreate = create_table,
                                            .xDestroy = destroy, .xRename = rename_table};
static const sqlite3_module CATALOG_MODULE = {READING_METHODS};

static void free_module(void *module) {
  connection_release(((module_data *)module)->connection);
  sqlite3_free(module);
}

int vtab_register(sqlite3 *db, connection *c, const table *described, vtab_role role) {
  module_data *module = sqlite3_malloc(sizeof *module);
  if (!module) return SQLITE_NOMEM;
  *module = (module_data){connection_retain(c), described, role};
  return sqlite3_create_module_v2(db, described->name,
                                  role == VTAB_CATALOG ? &CATALOG_MODULE : &TRACE_MODULE, module,
                                  free_module);
}
