#include "sample_rows.h"

// The places in a query of a table. The columns of its kinds follow.
enum { ID, TS, CALLSITE, WEIGHT, FIRST_OF_KIND };

typedef struct {
  statement *rows, *add_kind;
  bool has_row;
} view_writer;

struct sample_writer {
  view_writer views[SAMPLE_VIEW_COUNT];
  statement *add_sample;
  int64_t kind_count;
};

// The kinds of one file, numbered after those of the files before it.
typedef struct {
  sample_writer *writer;
  int64_t first;
  strings keys;
  VEC(int64_t) usual_weights;
  text key;
} kinds;

static void open_view(view_writer *w, const table *t, sqlite3 *db, const char *from,
                      const char *to) {
  const char *weight = layout_sample_view(t->name)->weight;
  text shown = {0}, names = {0}, declared = {0}, marks = {0};
  bool has_id = strcmp(t->columns[0].name, "id") == 0;
  for (size_t i = 0; i < t->column_count; i++) {
    const char *name = t->columns[i].name;
    if (strcmp(name, weight) == 0) {
      text_printf(&shown, "coalesce(s.weight, usual_weight) AS %s, ", name);
    } else if (!strcmp(name, "id") || !strcmp(name, "ts") || !strcmp(name, "callsite_id")) {
      text_printf(&shown, "s.%s, ", name);
    } else {
      text_printf(&shown, "k.%s, ", name);
      text_printf(&names, "%s, ", name);
      text_printf(&declared, "%s %s, ", name, column_type_name(&t->columns[i]));
      text_puts(&marks, "?, ");
    }
  }
  statement_run(db,
                "CREATE TABLE \"%w\".snapshot_%s_kind (kind INTEGER PRIMARY KEY, usual_weight "
                "INTEGER, %s" FILE_COLUMN_NAME " INTEGER)",
                to, t->name, declared.items);
  statement_run(db,
                "CREATE VIEW \"%w\".%s AS SELECT %s" FILE_COLUMN_NAME
                " FROM snapshot_sample s JOIN snapshot_%s_kind k USING (kind)",
                to, t->name, shown.items, t->name);
  w->rows = statement_prepare(db,
                              "SELECT %s, ts, callsite_id, %s, %s" FILE_COLUMN_NAME
                              " FROM \"%w\".%s WHERE " FILE_COLUMN_NAME " = ?",
                              has_id ? "id" : "rowid", weight, names.items, from, t->name);
  w->add_kind = statement_prepare(db, "INSERT INTO \"%w\".snapshot_%s_kind VALUES (?, ?, %s?)", to,
                                  t->name, marks.items);
}

sample_writer *sample_writer_open(sqlite3 *db, const char *from, const char *to) {
  sample_writer *w = mem_alloc(1, sizeof *w);
  statement_run(db,
                "CREATE TABLE \"%w\".snapshot_sample (id INTEGER, kind INTEGER, ts INTEGER, "
                "callsite_id INTEGER, weight INTEGER, PRIMARY KEY (id, kind)) WITHOUT ROWID",
                to);
  w->add_sample =
      statement_prepare(db, "INSERT INTO \"%w\".snapshot_sample VALUES (?, ?, ?, ?, ?)", to);
  for (size_t i = 0; table_at(i); i++) {
    const sample_view *view = layout_sample_view(table_at(i)->name);
    if (view) open_view(&w->views[view - SAMPLE_VIEWS], table_at(i), db, from, to);
  }
  return w;
}

static int64_t number_at(const view_writer *v, int place) {
  sqlite3_stmt *query = v->rows->handle;
  return sqlite3_column_type(query, place) == SQLITE_NULL ? NO_VALUE
                                                          : sqlite3_column_int64(query, place);
}

static void bind_number(statement *s, int place, int64_t number) {
  if (number == NO_VALUE) {
    sqlite3_bind_null(s->handle, place);
  } else {
    sqlite3_bind_int64(s->handle, place, number);
  }
}

static bool have_one_sample(const view_writer *a, const view_writer *b) {
  for (int place = ID; place < FIRST_OF_KIND; place++) {
    if (number_at(a, place) != number_at(b, place)) return false;
  }
  return true;
}

static void append_kind(text *key, const statement *query) {
  for (int i = FIRST_OF_KIND; i < sqlite3_column_count(query->handle); i++) {
    char type = (char)sqlite3_column_type(query->handle, i);
    text_append(key, &type, 1);
    if (type == SQLITE_INTEGER) {
      int64_t number = sqlite3_column_int64(query->handle, i);
      text_append(key, &number, sizeof number);
    } else if (type != SQLITE_NULL) {
      const char *shown = statement_text(query, i);
      text_append(key, shown, strlen(shown) + 1);
    }
  }
}

static void add_kind(view_writer *v, int64_t kind, int64_t weight) {
  bind_number(v->add_kind, 1, kind);
  bind_number(v->add_kind, 2, weight);
  for (int i = FIRST_OF_KIND; i < sqlite3_column_count(v->rows->handle); i++) {
    int result = sqlite3_bind_value(v->add_kind->handle, i - FIRST_OF_KIND + 3,
                                    sqlite3_column_value(v->rows->handle, i));
    statement_check(sqlite3_db_handle(v->rows->handle), result);
  }
  statement_step(v->add_kind);
}

// One row for the tables in the mask, which are all at the sample of `first`.
static void add_sample(kinds *all, const view_writer *first, unsigned mask) {
  sample_writer *w = all->writer;
  int64_t weight = number_at(first, WEIGHT);
  all->key.count = 0;
  text_append(&all->key, (char[]){(char)mask, (char)(weight == NO_VALUE)}, 2);
  for (size_t i = 0; i < SAMPLE_VIEW_COUNT; i++) {
    if (mask >> i & 1) append_kind(&all->key, w->views[i].rows);
  }
  uint32_t kind = string_id(intern_raw(&all->keys, all->key.items, all->key.count));
  if (kind == all->usual_weights.count) {
    vec_push(&all->usual_weights, weight);
    for (size_t i = 0; i < SAMPLE_VIEW_COUNT; i++) {
      if (mask >> i & 1) add_kind(&w->views[i], all->first + kind, weight);
    }
  }
  int64_t cells[] = {number_at(first, ID), all->first + kind, number_at(first, TS),
                     number_at(first, CALLSITE),
                     weight == all->usual_weights.items[kind] ? NO_VALUE : weight};
  for (size_t i = 0; i < COUNT_OF(cells); i++) bind_number(w->add_sample, (int)i + 1, cells[i]);
  statement_step(w->add_sample);
}

static void copy_samples(void *context) {
  kinds *all = context;
  view_writer *views = all->writer->views;
  for (;;) {
    const view_writer *first = NULL;
    for (const view_writer *v = views; v < views + SAMPLE_VIEW_COUNT; v++) {
      if (v->has_row && (!first || number_at(v, ID) < number_at(first, ID))) first = v;
    }
    if (!first) return;
    unsigned mask = 0;
    for (size_t i = 0; i < SAMPLE_VIEW_COUNT; i++) {
      if (views[i].has_row && have_one_sample(first, &views[i])) mask |= 1U << i;
    }
    add_sample(all, first, mask);
    for (size_t i = 0; i < SAMPLE_VIEW_COUNT; i++) {
      if (mask >> i & 1) views[i].has_row = statement_step(views[i].rows);
    }
  }
}

void sample_writer_copy(sample_writer *w, int64_t file_id) {
  for (view_writer *v = w->views; v < w->views + SAMPLE_VIEW_COUNT; v++) {
    sqlite3_bind_int64(v->rows->handle, 1, file_id);
    v->has_row = statement_step(v->rows);
  }
  kinds all = {w, .first = w->kind_count};
  region *memory = region_create_child();
  failure why;
  if (!attempt(memory, copy_samples, &all, &why)) fail_again(&why);
  w->kind_count += (int64_t)all.usual_weights.count;
  region_destroy(memory);
}
