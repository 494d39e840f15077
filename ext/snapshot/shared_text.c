#include "shared_text.h"

shared_text *shared_text_open(sqlite3 *db, const char *schema) {
  shared_text *texts = mem_alloc(1, sizeof *texts);
  statement_run(db, "CREATE TABLE \"%w\".snapshot_text (id INTEGER PRIMARY KEY, text TEXT)",
                schema);
  texts->add = statement_prepare(db, "INSERT INTO \"%w\".snapshot_text VALUES (?, ?)", schema);
  return texts;
}

static uint32_t id_of(shared_text *texts, const char *string) {
  size_t known = texts->pool.all.count;
  const char *pooled = intern_raw(&texts->pool, string, strlen(string));
  if (string_id(pooled) == known) {
    sqlite3_stmt *add = texts->add->handle;
    sqlite3_bind_int64(add, 1, string_id(pooled));
    statement_check(sqlite3_db_handle(add), sqlite3_bind_text(add, 2, pooled, -1, SQLITE_STATIC));
    statement_step(texts->add);
  }
  return string_id(pooled);
}

void shared_text_copy(shared_text *texts, statement *select, statement *insert) {
  while (statement_step(select)) {
    for (int i = 0; i < sqlite3_column_count(select->handle); i++) {
      if (sqlite3_column_type(select->handle, i) == SQLITE_TEXT) {
        sqlite3_bind_int64(insert->handle, i + 1, id_of(texts, statement_text(select, i)));
      } else {
        sqlite3_bind_value(insert->handle, i + 1, sqlite3_column_value(select->handle, i));
      }
    }
    statement_step(insert);
  }
}
