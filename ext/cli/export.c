// `profimport export`: a flame graph, folded stacks, a pprof profile or a snapshot.
#include "commands.h"
#include "files.h"
#include "terminal.h"
#include "warnings.h"

typedef enum { PICTURE, FOLDED, PPROF, SNAPSHOT } export_kind;

static const struct {
  const char *name, *endings[3];
} KINDS[] = {[PICTURE] = {"svg", {".svg"}},
             [FOLDED] = {"folded", {".folded", ".collapsed"}},
             [PPROF] = {"pprof", {".pb.gz", ".pprof"}},
             [SNAPSHOT] = {"db", {".db", ".sqlite"}}};

static export_kind kind_of(const request *r) {
  for (export_kind k = 0; k < COUNT_OF(KINDS); k++) {
    if (r->kind && strcmp(r->kind, KINDS[k].name) == 0) return k;
    for (const char *const *ending = KINDS[k].endings; !r->kind && *ending; ending++) {
      if (ends_with(r->output, *ending)) return k;
    }
  }
  if (r->kind) fail(FAIL_USAGE, "--as takes svg, folded, pprof or db, not '%.200s'", r->kind);
  fail(FAIL_USAGE, "%.200s: end the name in .svg, .folded, .pb.gz or .db, or say which with --as",
       r->output);
}

static const char *content_query(const choice *c, export_kind kind) {
  const request *r = c->request;
  const char *inlined = inlined_argument(r);
  if (kind == PPROF)
    return sql("SELECT data FROM %s", choice_from(c, "profile_pprof", "", inlined));
  if (kind == FOLDED) {
    return sql("SELECT stack || ' ' || weight FROM %s AND weight != 0",
               choice_from(c, "profile_folded", "", inlined));
  }
  if (r->inverted) inlined = sql("%s, 1", *inlined ? inlined : ", NULL");
  return sql("SELECT svg FROM %s", choice_from(c, "profile_flamegraph", "", inlined));
}

// Folded stacks may run to gigabytes, so they are written as they come.
static void write_rows(const output_file *f, const char *query, const char *row_end) {
  enum { BUFFER_BYTES = 1 << 20 };
  sqlite3_stmt *statement = *database_prepare(&query);
  text buffer = {0};
  while (database_step(statement)) {
    const void *bytes = sqlite3_column_blob(statement, 0);
    text_append(&buffer, bytes, bytes ? (size_t)sqlite3_column_bytes(statement, 0) : 0);
    text_puts(&buffer, row_end);
    if (buffer.count < BUFFER_BYTES) continue;
    output_write(f, buffer.items, buffer.count);
    buffer.count = 0;
  }
  output_write(f, buffer.items, buffer.count);
}

#define WRITE_SNAPSHOT "SELECT profimport_snapshot('snapshot')"

// A file that fails is thrown away, so it needs no journal, which a signal would leave behind.
static void write_snapshot(void *context) {
  const output_file *f = context;
  database_ask(sql("ATTACH '%s%q' AS snapshot", *f->temporary == '/' ? "" : "./", f->temporary));
  database_ask("PRAGMA snapshot.journal_mode = MEMORY");
  database_ask(WRITE_SNAPSHOT);
  database_ask("DETACH snapshot");
}

static int export_snapshot(const request *r) {
  if (r->event || r->processes.count || r->threads.count || r->from.written || r->to.written ||
      r->focus.count || r->ignore.count || r->inlined != NO_VALUE) {
    fail(FAIL_USAGE, "a snapshot holds the whole trace: choose samples when you read it");
  }
  if (database_show(
          sql("ATTACH %Q AS snapshot;\n" WRITE_SNAPSHOT ";\nDETACH snapshot", r->output))) {
    return 0;
  }
  output_file f = output_begin(r);
  failure why;
  if (!tolerate(write_snapshot, &f, &why)) fail(FAIL_IO, "%s: %s", r->output, why.message);
  choice c = choose_event(r);
  warn_of_bad_files(r);
  output_finish(&f);
  warn_of_problems(&c);
  return 0;
}

int run_export(const request *r) {
  export_kind kind = kind_of(r);
  if (r->inverted && kind != PICTURE) fail(FAIL_USAGE, "--inverted is for a flame graph");
  if (kind == SNAPSHOT) return export_snapshot(r);
  output_file f = r->show_sql ? (output_file){0} : output_begin(r);
  choice c = choose_samples(r);
  require_samples(&c);
  const char *query = content_query(&c, kind);
  if (database_show(query)) return 0;
  warn_of_bad_files(r);
  write_rows(&f, query, kind == FOLDED ? "\n" : "");
  output_finish(&f);
  choice_tell_others(&c);
  warn_of_problems(&c);
  return 0;
}
