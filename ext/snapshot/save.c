#include "save.h"

#include "sample_rows.h"
#include "shared_text.h"

typedef struct {
  sqlite3 *db;
  connection *connection;
  const char *from, *to;
  bool has_begun;
  statement *any_write;
} saving;

// Results that are small, and worth having without the extension. Nothing reads them back.
static const char *const ANALYSES[] = {"profile_function", "profile_line", "profile_call"};

static bool has_our_table(sqlite3 *db, const char *schema, const char *name) {
  return statement_run(db,
                       "SELECT 1 FROM \"%w\".sqlite_master WHERE name = %Q AND rootpage = 0 AND "
                       "sql LIKE '%%USING %s %%'",
                       schema, name, name);
}

// The one in which a query would find the tables.
static const char *schema_of_trace(sqlite3 *db) {
  statement *schemas =
      statement_prepare(db, "SELECT name FROM pragma_database_list ORDER BY seq != 1, seq");
  while (statement_step(schemas)) {
    if (!has_our_table(db, statement_text(schemas, 0), "stack_sample")) continue;
    const char *found = mem_printf("%s", statement_text(schemas, 0));
    mem_free(schemas);
    return found;
  }
  fail(FAIL_USAGE, "there is no trace to save: CREATE VIRTUAL TABLE one first");
}

static void check_schemas(const saving *s) {
  for (size_t i = 0; table_at(i); i++) {
    if (!layout_keeps_table(table_at(i)) || has_our_table(s->db, s->from, table_at(i)->name))
      continue;
    fail(FAIL_USAGE, "%.200s lacks the trace's table %s: open the trace anew, in an empty schema",
         s->from, table_at(i)->name);
  }
  if (sqlite3_stricmp(s->to, "temp") == 0 || sqlite3_db_readonly(s->db, s->to) < 0) {
    fail(FAIL_USAGE, "no database is attached as %.200s: ATTACH a new file first", s->to);
  }
  if (statement_run(s->db, "SELECT 1 FROM \"%w\".sqlite_master", s->to)) {
    fail(FAIL_USAGE, "%.200s is not empty: ATTACH a new file", s->to);
  }
}

static bool is_plain(const table *t) {
  return layout_keeps_table(t) && !layout_sample_view(t->name);
}

// The real table behind a name.
static const char *holder_of(const table *t) {
  return layout_shares_text(t->name) ? mem_printf("snapshot_%s", t->name) : t->name;
}

// `insert` is NULL if `select` does all the work.
typedef struct {
  statement *select, *insert;
} copy;

// A copy of a stored table takes the file's id.
static copy create_table(const saving *s, const table *t) {
  bool shares_text = layout_shares_text(t->name);
  text declared = {0}, values = {0}, marks = {0};
  for (const column *c = t->columns; c < t->columns + t->column_count; c++) {
    if (c->flags & COLUMN_ARGUMENT) continue;
    const char *comma = declared.count ? ", " : "";
    bool is_shared = shares_text && c->type == TYPE_TEXT;
    text_printf(&declared, "%s\"%s%s\" %s%s", comma, c->name, is_shared ? TEXT_ID_SUFFIX : "",
                is_shared ? "INTEGER" : column_type_name(c),
                c == t->columns && c->stored == STORED_ID ? " PRIMARY KEY" : "");
    text_printf(&values, layout_keeps_values(c) ? "%s\"%s\"" : "%sNULL", comma, c->name);
    text_printf(&marks, "%s?", comma);
  }
  if (table_is_by_file(t)) {
    text_puts(&declared, ", " FILE_COLUMN_NAME " INTEGER");
    text_puts(&values, ", " FILE_COLUMN_NAME);
    text_puts(&marks, ", ?");
  }
  const char *filter = t->compute            ? ""
                       : table_is_by_file(t) ? "WHERE " FILE_COLUMN_NAME " IS ?"
                                             : "WHERE id = ?";
  statement_run(s->db, "CREATE TABLE \"%w\".%s (%s)", s->to, holder_of(t), declared.items);
  if (!shares_text) {
    return (copy){statement_prepare(s->db, "INSERT INTO \"%w\".%s SELECT %s FROM \"%w\".%s %s",
                                    s->to, t->name, values.items, s->from, t->name, filter),
                  NULL};
  }
  layout_create_text_view(s->db, s->to, t->name);
  return (copy){statement_prepare(s->db, "SELECT %s FROM \"%w\".%s %s", values.items, s->from,
                                  t->name, filter),
                statement_prepare(s->db, "INSERT INTO \"%w\".%s VALUES (%s)", s->to, holder_of(t),
                                  marks.items)};
}

static void run_copy(copy c, shared_text *texts) {
  if (c.insert) {
    shared_text_copy(texts, c.select, c.insert);
  } else {
    statement_step(c.select);
  }
}

// A file at a time, so that a set parses each once.
static void copy_rows(const saving *s) {
  shared_text *texts = shared_text_open(s->db, s->to);
  VEC(copy) copies = {0};
  for (size_t i = 0; table_at(i); i++) {
    if (is_plain(table_at(i))) vec_push(&copies, create_table(s, table_at(i)));
  }
  sample_writer *writer = sample_writer_open(s->db, s->from, s->to);
  statement *files = statement_prepare(s->db, "SELECT id FROM \"%w\".trace_file", s->from);
  while (statement_step(files)) {
    int64_t id = sqlite3_column_int64(files->handle, 0);
    sample_writer_copy(writer, id);
    for (size_t i = 0; i < copies.count; i++) {
      sqlite3_bind_int64(copies.items[i].select->handle, 1, id);
      run_copy(copies.items[i], texts);
    }
  }
  statement_run(s->db,
                "INSERT INTO \"%w\".stats SELECT *, NULL FROM \"%w\".stats WHERE " FILE_COLUMN_NAME
                " ISNULL",
                s->to, s->from);
  for (size_t i = 0; i < COUNT_OF(ANALYSES); i++) {
    run_copy(create_table(s, table_named((span){ANALYSES[i], strlen(ANALYSES[i])})), texts);
  }
}

static void add_callsite_frames(const saving *s) {
  statement_run(
      s->db,
      "CREATE VIEW \"%w\".callsite_frame AS SELECT c.id AS callsite_id, within.depth, "
      "within.frame_id, f.name, m.name AS mapping_name, c." FILE_COLUMN_NAME
      " FROM stack_profile_callsite c JOIN stack_profile_callsite within ON within.id IN ("
      "WITH RECURSIVE up(id) AS (SELECT c.id UNION ALL SELECT parent_id FROM up "
      "JOIN stack_profile_callsite USING (id)) SELECT id FROM up) "
      "CROSS JOIN stack_profile_frame f ON f.id = within.frame_id "
      "LEFT JOIN stack_profile_mapping m ON m.id = f.mapping",
      s->to);
}

static void add_index(const saving *s, const char *name, const char *first, const char *rest) {
  statement_run(s->db, "CREATE INDEX \"%w\".%s_by_%s ON %s (%s%s)", s->to, name, first, name, first,
                rest);
}

static bool has_rows(const saving *s, const char *name, int more_than) {
  return statement_run(s->db, "SELECT 1 FROM \"%w\".%s LIMIT 1 OFFSET %d", s->to, name, more_than);
}

// Every reference has one, then by time. Those of very many samples, callsites or frames would
// double the file.
static void add_indexes(const saving *s) {
  enum { MANY_ROWS = 50000 };
  for (size_t i = 0; table_at(i); i++) {
    const table *t = table_at(i);
    if (!is_plain(t) || !has_rows(s, t->name, 0)) continue;
    if (table_is_by_file(t) && has_rows(s, "trace_file", 1))
      add_index(s, holder_of(t), FILE_COLUMN_NAME, "");
    bool is_of_stacks =
        ends_with(t->name, "_profile_callsite") || ends_with(t->name, "_profile_frame");
    if (is_of_stacks && has_rows(s, t->name, MANY_ROWS)) continue;
    for (const column *c = t->columns; c < t->columns + t->column_count; c++) {
      if (!c->references || c->stored == STORED_ID) continue;
      add_index(s, holder_of(t), c->name, column_index(t, "ts") >= 0 ? ", ts" : "");
    }
  }
  if (!has_rows(s, "snapshot_sample", MANY_ROWS)) {
    add_index(s, "snapshot_sample", "kind", ", ts");
    add_index(s, "snapshot_sample", "callsite_id", "");
  }
  statement_run(s->db, "ANALYZE \"%w\"", s->to);
}

static void add_checksums(const saving *s) {
  statement_run(s->db,
                "CREATE TABLE \"%w\".snapshot_checksum (name TEXT, " FILE_COLUMN_NAME
                " INTEGER, "
                "checksum INTEGER, PRIMARY KEY (" FILE_COLUMN_NAME ", name)) WITHOUT ROWID",
                s->to);
  statement *files = statement_prepare(s->db, "SELECT id FROM \"%w\".trace_file", s->to);
  statement *add =
      statement_prepare(s->db, "INSERT INTO \"%w\".snapshot_checksum VALUES (?, ?, ?)", s->to);
  for (size_t i = 0; table_at(i); i++) {
    if (!layout_keeps_table(table_at(i))) continue;
    statement *stored = layout_select(s->db, s->to, table_at(i)->name);
    while (statement_step(files)) {
      int64_t id = sqlite3_column_int64(files->handle, 0), sum = 0;
      for (layout_bind(stored, id); statement_step(stored);) sum = layout_checksum(sum, stored);
      if (!sum) continue;
      sqlite3_bind_text(add->handle, 1, table_at(i)->name, -1, SQLITE_STATIC);
      sqlite3_bind_int64(add->handle, 2, id);
      sqlite3_bind_int64(add->handle, 3, sum);
      statement_step(add);
    }
    mem_free(stored);
  }
}

static void fill(void *context) {
  const saving *s = context;
  copy_rows(s);
  add_callsite_frames(s);
  add_indexes(s);
  add_checksums(s);
  statement_run(s->db, "PRAGMA \"%w\".user_version = %d", s->to, SNAPSHOT_VERSION);
  statement_run(s->db, "PRAGMA \"%w\".application_id = %d", s->to, SNAPSHOT_APPLICATION_ID);
}

static void save(void *context) {
  saving *s = context;
  if (!s->from) s->from = schema_of_trace(s->db);
  check_schemas(s);
  // From here on every statement sees the files as this one has found them.
  statement_run(s->db, "SELECT 1 FROM \"%w\".trace_file", s->from);
  connection_hold_files(s->connection, true);
  s->any_write = statement_prepare(s->db, "PRAGMA \"%w\".application_id = 0", s->to);
  statement_run(s->db, "SAVEPOINT profimport_snapshot");
  s->has_begun = true;
  region *memory = region_create_child();
  failure why;
  bool is_filled = attempt(memory, fill, s, &why);
  region_destroy(memory);
  if (!is_filled) fail_again(&why);
  statement_run(s->db, "RELEASE profimport_snapshot");
}

static void undo(const saving *s) {
  const char *sql = "ROLLBACK TO profimport_snapshot; RELEASE profimport_snapshot";
  // After sqlite3_interrupt() nothing runs, but a write that it stops ends the transaction.
  if (sqlite3_exec(s->db, sql, NULL, NULL, NULL) != SQLITE_OK && !sqlite3_get_autocommit(s->db)) {
    sqlite3_step(s->any_write->handle);
  }
}

static void call(sqlite3_context *context, int count, sqlite3_value **arguments) {
  saving s = {sqlite3_context_db_handle(context), sqlite3_user_data(context),
              .from = count > 1 ? (const char *)sqlite3_value_text(arguments[1]) : NULL,
              .to = (const char *)sqlite3_value_text(arguments[0])};
  if (!s.to) s.to = "NULL";
  region *memory = region_create();
  failure why = {FAIL_MEMORY, ""};
  bool is_saved = memory && attempt(memory, save, &s, &why);
  connection_hold_files(s.connection, false);
  if (!is_saved && s.has_begun) undo(&s);
  region_destroy(memory);
  if (!is_saved) function_fail(context, "profimport_snapshot", &why);
}

int snapshot_register(sqlite3 *db, connection *c) {
  int result = SQLITE_OK;
  for (int count = 1; count <= 2 && result == SQLITE_OK; count++) {
    result =
        sqlite3_create_function(db, "profimport_snapshot", count, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                c, c ? call : NULL, NULL, NULL);
  }
  return result;
}
