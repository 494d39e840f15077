// `profimport sql`: any statements, ready queries, or a prompt.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "apart.h"
#include "choice.h"
#include "commands.h"
#include "page.h"
#include "ready.h"
#include "records.h"
#include "warnings.h"

// Rows are printed in batches, so that a result of any size takes little memory. The first sets the
// widths of the columns.
enum { BATCH_ROWS = 2000, LONGEST_BLOB_SHOWN = 32 };

// ---- Printing rows ----

typedef struct {
  const request *request;
  sqlite3_stmt *statement;
  grid grid;
  size_t printed;
  bool has_more;
} printing;

static column_kind kind_of(const result *rows, size_t column) {
  for (size_t i = column; i < rows->cells.count; i += rows->names.count) {
    int type = rows->cells.items[i].type;
    if (type == SQLITE_TEXT || type == SQLITE_BLOB) return NAME;
  }
  return NUMBER;
}

static void add_cell(grid *g, const cell *c) {
  if (c->type != SQLITE_BLOB) {
    grid_add_bytes(g, PLAIN, c->bytes);
  } else if (c->bytes.size > LONGEST_BLOB_SHOWN) {
    grid_add(g, DIM, mem_printf("(%zu bytes)", c->bytes.size));
  } else {
    text hex = {0};
    text_append_hex(&hex, c->bytes.at, c->bytes.size);
    grid_add(g, PLAIN, mem_printf("x'%s'", hex.items));
  }
}

static void print_rows(printing *p, const result *rows) {
  if (is_for_script(p->request)) {
    records_print_part(p->request->style, rows, p->printed, !p->has_more);
  } else {
    for (size_t i = 0; i < rows->cells.count; i++) add_cell(&p->grid, &rows->cells.items[i]);
    grid_print(&p->grid);
  }
  p->printed += rows->count;
}

static void print_next_batch(void *context) {
  printing *p = context;
  result rows = {0};
  p->has_more = database_fetch(p->statement, &rows, BATCH_ROWS);
  print_rows(p, &rows);
}

static void print_result(const request *r, sqlite3_stmt *statement) {
  printing p = {.request = r, .statement = statement};
  result first = {0};
  p.has_more = database_fetch(statement, &first, BATCH_ROWS);
  if (!first.names.count) return;
  for (size_t i = 0; i < first.names.count; i++) {
    grid_add_column(&p.grid, first.names.items[i], kind_of(&first, i));
  }
  page_gap();
  print_rows(&p, &first);
  for (failure why; p.has_more;) {
    if (!attempt_apart(print_next_batch, &p, &why)) fail_again(&why);
  }
}

// ---- Running statements ----

typedef struct {
  const request *request;
  word_list parameters;   // As in the request, with -f among them.
  bool *is_used;          // By the place of a parameter's name.
  const cell *selection;  // For :selection, or NULL if no flag chooses.
  bool took_selection;
  bool may_warn;     // It does so once.
  const char *text;  // What is left to run.
} runner;

// A number only if it reads back the same, so that no name or id loses a digit.
static void bind_value(sqlite3_stmt *statement, int place, const char *name, const char *value) {
  long long number = strtoll(value, NULL, 10);
  double real = strtod(value, NULL);
  text as_real = {0};
  text_append_real(&as_real, real);
  bool is_text = strcmp(name, "function") == 0;
  if (!is_text && strcmp(mem_printf("%lld", number), value) == 0) {
    sqlite3_bind_int64(statement, place, number);
  } else if (!is_text && !value[strspn(value, "-.0123456789")] && !strcmp(as_real.items, value)) {
    sqlite3_bind_double(statement, place, real);
  } else {
    sqlite3_bind_text(statement, place, value, -1, SQLITE_STATIC);
  }
}

static void bind_parameters(runner *run, sqlite3_stmt *statement) {
  for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++) {
    const char *name = sqlite3_bind_parameter_name(statement, place);
    if (name && run->selection && strcmp(name + 1, "selection") == 0) {
      span bytes = run->selection->bytes;
      sqlite3_bind_blob64(statement, place, bytes.at, bytes.size, SQLITE_STATIC);
      run->took_selection = true;
    }
    for (size_t i = 0; name && i < run->parameters.count; i += 2) {
      if (strcmp(name + 1, run->parameters.items[i]) != 0) continue;
      bind_value(statement, place, name + 1, run->parameters.items[i + 1]);
      run->is_used[i] = true;
    }
  }
}

static void show_statement(sqlite3_stmt *statement) {
  char *expanded = sqlite3_expanded_sql(statement);
  if (!expanded) fail_memory();
  const char *shown = mem_printf("%s", expanded + strspn(expanded, " \n"));
  sqlite3_free(expanded);
  database_show(shown);
}

static void run_statement(void *context) {
  runner *run = context;
  sqlite3_stmt **statement = database_prepare(&run->text);
  if (!statement) return;
  bind_parameters(run, *statement);
  if (run->request->show_sql) show_statement(*statement);
  // A later statement may need a table that this one makes.
  if (!run->request->show_sql || !sqlite3_column_count(*statement)) {
    print_result(run->request, *statement);
  }
  print_flush();
}

// Finding the problems ranks the whole trace. So it is done only for a log's bad lines, or for a
// file that is cut or damaged, once an answer may have depended on all of it.
static void warn_if_due(void *context) {
  runner *run = context;
  const request *r = run->request;
  if (!request_option(r, "slices")) {
    if (!run->selection && !database_ask("SELECT 1 FROM temp.trace WHERE complete")->count) return;
    if (!database_ask("SELECT 1 FROM temp.trace_file WHERE status != 'ok' LIMIT 1")->count) return;
  }
  run->may_warn = false;
  choice whole = choose_event(r);
  warn_of_problems(&whole);
}

static void run_statements(void *context) {
  runner *run = context;
  const result *plain = database_ask(sql("SELECT perfetto_sql(%Q) AS text", run->text));
  failure why;
  for (run->text = text_of(row_of(plain, 0), "text"); *run->text;) {
    if (!attempt_apart(run_statement, run, &why)) fail_again(&why);
  }
  // The statements may have dropped the trace's tables.
  if (run->may_warn) tolerate(warn_if_due, run, &why);
}

static bool try_script(runner *run, const char *script_text, failure *why) {
  run->text = script_text;
  return attempt_apart(run_statements, run, why);
}

static void run_script(runner *run, const char *script_text) {
  failure why;
  if (!try_script(run, script_text, &why)) fail_again(&why);
}

// ---- Standard input ----

// Appends a line, and returns false at the end of the input.
static bool read_line(text *pending) {
  int c;
  while ((c = getchar()) != EOF) {
    if (c == '\0') fail(FAIL_USAGE, "standard input holds no SQL; give a trace there the path -");
    text_append(pending, &(char){(char)c}, 1);
    if (c == '\n') return true;
  }
  if (ferror(stdin) && errno != EINTR) fail(FAIL_IO, "standard input: %s", strerror(errno));
  return false;
}

static void run_input(runner *run) {
  text pending = {0};
  text_puts(&pending, "");
  for (size_t start = 0; read_line(&pending); start = pending.count) {
    if (!strchr(pending.items + start, ';') || !sqlite3_complete(pending.items)) continue;
    run_script(run, pending.items);
    pending.items[pending.count = 0] = '\0';
  }
  run_script(run, pending.items);
}

static void interrupt(int number) {
  (void)number;
  database_interrupt();
}

// Here Ctrl-C and an error end one statement, and the trace stays read.
static void run_prompt(runner *run) {
  sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
  fputs(
      "End a statement with a semicolon, and leave with Ctrl-D. For the tables:\n"
      "  SELECT DISTINCT table_name FROM profimport_schema;\n",
      stderr);
  for (text pending = {0}; !feof(stdin);) {
    progress_clear();
    fputs(pending.count ? "...> " : "sql> ", stderr);
    clearerr(stdin);
    failure why;
    if (!read_line(&pending)) {
      fputs("\n", stderr);
    } else if (pending.items[strspn(pending.items, " \t\n")]) {
      if (!sqlite3_complete(pending.items)) continue;
      progress_begin("Running");
      if (!try_script(run, pending.items, &why)) complain(why.message);
    }
    pending.count = 0;
  }
}

// ---- The command ----

static _Noreturn void fail_unchosen(const request *r) {
  fail(FAIL_USAGE, "--%s needs a statement with the parameter :selection", r->selection.items[0]);
}

// Said beforehand where that can be known, so that no answer is printed that ignores the flags.
static void check_scripts(const request *r) {
  bool takes_selection = !r->scripts.count;
  for (size_t i = 0; i < r->scripts.count; i++) {
    const script *s = &r->scripts.items[i];
    bool takes = strstr(s->is_ready ? ready_text(s->text) : s->text, "selection");
    if (s->is_ready && !takes)
      fail(FAIL_USAGE, "-q %.200s chooses no samples, so it has no option --%s", s->text,
           r->selection.items[0]);
    takes_selection |= takes;
  }
  if (!takes_selection) fail_unchosen(r);
}

int run_sql(const request *r) {
  runner run = {.request = r, .may_warn = !r->show_sql};
  vec_append(&run.parameters, r->parameters.items, r->parameters.count);
  if (r->function) vec_push(&run.parameters, "function"), vec_push(&run.parameters, r->function);
  if (request_chooses(r)) {
    check_scripts(r);
    const char *query = sql("SELECT %s AS selection", selection_with(r, NULL, NULL));
    run.selection = cell_of(row_of(database_ask(query), 0), "selection");
  }
  run.is_used = mem_alloc(run.parameters.count + 1, sizeof *run.is_used);
  for (size_t i = 0; i < r->scripts.count; i++) {
    const script *s = &r->scripts.items[i];
    run_script(&run, s->is_ready ? ready_text(s->text) : s->text);
  }
  if (!r->scripts.count) isatty(STDIN_FILENO) ? run_prompt(&run) : run_input(&run);
  for (size_t i = 0; i < run.parameters.count; i += 2) {
    if (run.is_used[i]) continue;
    fail(FAIL_USAGE, "no statement has the parameter :%.200s", run.parameters.items[i]);
  }
  if (run.selection && !run.took_selection) fail_unchosen(r);
  return 0;
}

static const char *parameters_of(const char *query) {
  static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyz_";
  text names = {0};
  text_puts(&names, " ");
  for (const char *at = query; (at = strchr(at, ':')); at++) {
    const char *name = mem_printf(" %.*s ", (int)strspn(at + 1, LETTERS), at + 1);
    if (strchr(" (,\n", at[-1]) && name[1] != ' ' && !strstr(names.items, name)) {
      text_puts(&names, name + 1);
    }
  }
  return mem_printf("%.*s", (int)max_u64(names.count, 2) - 2, names.items + 1);
}

int list_queries(const request *r) {
  text rows = {0};
  for (const ready_query *q = READY_QUERIES; q->name; q++) {
    const char *title = q->text + strspn(q->text, "- ");
    text_puts(&rows, sql("%s(%Q, '%.*q', %Q)", rows.count ? ", " : "", q->name,
                         (int)strcspn(title, "\n"), title, parameters_of(q->text)));
  }
  run_script(
      &(runner){.request = r},
      sql("WITH ready(name, title, parameters) AS (VALUES %s) SELECT * FROM ready", rows.items));
  return 0;
}
