// `profimport export`: a flame graph, a page, a file for another tool, or a snapshot.
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/export/folded.h"
#include "commands.h"
#include "files.h"
#include "import/folded/syntax.h"
#include "terminal.h"
#include "warnings.h"

typedef enum { PICTURE, PAGE, FOLDED, PPROF, GECKO, SNAPSHOT } export_kind;

static const struct {
  const char *name, *endings[3];
} KINDS[] = {[PICTURE] = {"svg", {".svg"}},
             [PAGE] = {"html", {".html"}},
             [FOLDED] = {"folded", {".folded", ".collapsed"}},
             [PPROF] = {"pprof", {".pb.gz", ".pprof"}},
             [GECKO] = {"firefox", {".gecko.json"}},
             [SNAPSHOT] = {"db", {".db", ".sqlite"}}};

static bool has_ending_of(const request *r, export_kind kind) {
  for (const char *const *ending = KINDS[kind].endings; *ending; ending++) {
    if (ends_with(r->output, *ending)) return true;
  }
  return false;
}

static export_kind kind_of(const request *r) {
  for (export_kind k = 0; k < COUNT_OF(KINDS); k++) {
    if (r->kind ? strcmp(r->kind, KINDS[k].name) == 0 : has_ending_of(r, k)) return k;
  }
  if (r->kind)
    fail(FAIL_USAGE, "--as takes svg, html, folded, pprof, firefox or db, not '%.200s'", r->kind);
  fail(FAIL_USAGE,
       "%.200s: end the name in .svg, .html, .folded, .pb.gz, .gecko.json or .db, or say which "
       "with --as",
       r->output);
}

static bool has_privacy(const request *r, const char *word) {
  return r->privacy && strcmp(r->privacy, word) == 0;
}

static output_file begin(const request *r, export_kind kind) {
  return output_begin_as(r, (export_target){.is_database = kind == SNAPSHOT,
                                            .is_folded = kind == FOLDED,
                                            .has_usual_ending = has_ending_of(r, kind)});
}

// ---- Saying what it was made from ----

static const char *origin_mark(void) {
  enum { MOST_FILES = 64 };
  const result *files = database_ask("SELECT id FROM trace_file");
  text mark = {0};
  text_puts(&mark, EXPORT_MARK);
  for (size_t i = 0, named = min_u64(files->count, MOST_FILES); i < named; i++) {
    long long id = integer_of(row_of(files, i * files->count / named), "id");
    const result *one = database_ask(sql("SELECT fingerprint FROM trace_file WHERE id = %lld", id));
    const char *fingerprint = text_of(row_of(one, 0), "fingerprint");
    if (fingerprint) text_printf(&mark, " %s", fingerprint);
  }
  return mark.items;
}

static const char *real_folder(const char *path, size_t size) {
  while (size && path[size - 1] != '/') size--;
  const char *real = realpath(mem_printf("%.*s.", (int)size, path), mem_alloc(PATH_MAX, 1));
  return real ? mem_printf("%s/", real) : NULL;
}

// Whether the same command could take it for a trace next time.
static bool lies_among_inputs(const request *r, const char *output) {
  const char *outputs_folder = output ? real_folder(output, strlen(output)) : NULL;
  for (size_t i = 0; outputs_folder && i < r->paths.count; i++) {
    const char *path = r->paths.items[i];
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists ? !S_ISDIR(status.st_mode) : !strpbrk(path, "*?[")) continue;
    const char *folder = exists ? real_folder(mem_printf("%s/", path), strlen(path) + 1)
                                : real_folder(path, strcspn(path, "*?["));
    if (folder && starts_with(outputs_folder, folder)) return true;
  }
  return false;
}

// ---- Stacks ----

// The table that has the export, with what follows the selection among its arguments.
static analysis content_of(const request *r, export_kind kind) {
  const char *inlined = inlined_argument(r);
  const char *before_more = *inlined ? inlined : ", NULL";
  const char *kept = has_privacy(r, "keep") ? sql("%s, 'keep'", before_more) : inlined;
  if (kind == PPROF) return (analysis){"profile_pprof", kept};
  if (kind == GECKO) return (analysis){"profile_gecko", kept};
  if (kind == FOLDED) return (analysis){"profile_folded", inlined};
  if (kind == PICTURE)
    return (analysis){"profile_flamegraph", r->inverted ? sql("%s, 1", before_more) : inlined};
  // A path may be that of a folder, which --scrub drops.
  const char *title = has_privacy(r, "scrub") ? NULL : names_of_paths(r, ", ");
  return (analysis){"profile_html", sql("%s, %Q", before_more, title)};
}

static const char *content_query(const choice *c, export_kind kind, analysis content) {
  const char *all = choice_table(c, content.table, "", content.arguments);
  const char *chosen = choice_from(c, content.table, "", content.arguments);
  if (kind == PPROF) return sql("SELECT data FROM %s", chosen);
  if (kind == GECKO) return sql("SELECT json, error FROM %s", all);
  if (kind == PAGE) return sql("SELECT html FROM %s", all);
  if (kind == FOLDED) return sql("SELECT stack || ' ' || weight FROM %s AND weight != 0", chosen);
  return sql("SELECT svg FROM %s", chosen);
}

static span first_column(sqlite3_stmt *statement) {
  const char *bytes = sqlite3_column_blob(statement, 0);
  if (!bytes) fail_memory();
  return (span){bytes, (size_t)sqlite3_column_bytes(statement, 0)};
}

static bool has_name_that_needs_mark(const choice *c) {
  const result *functions = database_ask(sql(
      "SELECT name FROM %s", choice_from(c, "profile_function", "", inlined_argument(c->request))));
  text name = {0};
  for (size_t i = 0; i < functions->count; i++) {
    folded_name(&name, text_or(row_of(functions, i), "name", ""));
    if (folded_name_needs_mark((span){name.items, name.count})) return true;
  }
  return false;
}

// They may run to gigabytes, so they are written as they come. Some readers choke on a comment, so
// there is one only where it is needed.
static void write_folded(const output_file *f, const choice *c, sqlite3_stmt *lines,
                         const char *mark) {
  enum { BUFFER_BYTES = 1 << 20 };
  text buffer = {0};
  if (mark) text_printf(&buffer, "# %s.\n", mark);
  bool is_literal = has_name_that_needs_mark(c);
  if (is_literal) text_puts(&buffer, FOLDED_MARK "\n");
  for (bool is_first = true; database_step(lines); is_first = false) {
    span line = first_column(lines);
    span stack = {line.at, (size_t)((const char *)memrchr(line.at, ' ', line.size) - line.at)};
    if (!is_literal && (is_literal = folded_line_needs_mark(stack, is_first))) {
      text_puts(&buffer, FOLDED_MARK "\n");
    }
    text_append(&buffer, line.at, line.size);
    text_puts(&buffer, "\n");
    if (buffer.count < BUFFER_BYTES) continue;
    output_write(f, buffer.items, buffer.count);
    buffer.count = 0;
  }
  output_write(f, buffer.items, buffer.count);
}

// The mark is an extra field of the gzip header (RFC 1952). Go refuses a long comment there.
static void write_pprof(const output_file *f, span gzip, const char *mark) {
  enum { HEADER_BYTES = 10, FLAGS_AT = 3, HAS_EXTRA = 4, FIELD_HEAD = 4 };
  size_t size = strlen(mark) + 1, whole = FIELD_HEAD + size;
  uint8_t head[] = {(uint8_t)whole, (uint8_t)(whole >> 8), 'P', 'I',
                    (uint8_t)size,  (uint8_t)(size >> 8)};
  text start = {0};
  text_append(&start, gzip.at, HEADER_BYTES);
  start.items[FLAGS_AT] |= HAS_EXTRA;
  text_append(&start, head, sizeof head);
  text_append(&start, mark, size);
  output_write(f, start.items, start.count);
  output_write(f, gzip.at + HEADER_BYTES, gzip.size - HEADER_BYTES);
}

// The table has written the mark's first words.
static void write_gecko(const output_file *f, span json, const char *mark) {
  size_t start =
             (size_t)((const char *)memmem(json.at, json.size, EXPORT_MARK, strlen(EXPORT_MARK)) -
                      json.at),
         end = start + strlen(EXPORT_MARK);
  output_write(f, json.at, start);
  output_write(f, mark, strlen(mark));
  output_write(f, json.at + end, json.size - end);
}

static void write_content(const output_file *f, const choice *c, export_kind kind,
                          const char *query, const char *mark) {
  sqlite3_stmt *statement = *database_prepare(&query);
  if (kind == FOLDED) {
    write_folded(f, c, statement, mark);
    return;
  }
  if (!database_step(statement)) fail(FAIL_INPUT, "there is nothing to export");
  const unsigned char *refusal = kind == GECKO ? sqlite3_column_text(statement, 1) : NULL;
  if (refusal) fail(FAIL_INPUT, "%s", refusal);
  do {
    span content = first_column(statement);
    if (kind == PPROF) {
      write_pprof(f, content, mark);
    } else if (kind == GECKO) {
      write_gecko(f, content, mark);
    } else {
      output_write(f, content.at, content.size);
    }
  } while (database_step(statement));
}

// ---- Snapshots ----

static const char *saving_query(const request *r) {
  return r->privacy ? sql("SELECT profimport_snapshot('snapshot', 'temp', %Q)", r->privacy)
                    : "SELECT profimport_snapshot('snapshot')";
}

typedef struct {
  const request *request;
  const char *path;
} new_snapshot;

// A file that fails is thrown away, so it needs no journal, which a signal would leave behind.
static void fill_snapshot(void *context) {
  const new_snapshot *s = context;
  database_ask(sql("ATTACH '%s%q' AS snapshot", *s->path == '/' ? "" : "./", s->path));
  database_ask("PRAGMA snapshot.journal_mode = MEMORY");
  database_ask(saving_query(s->request));
  database_ask("DETACH snapshot");
}

static void write_snapshot(const request *r, const char *path) {
  failure why;
  if (!tolerate(fill_snapshot, &(new_snapshot){r, path}, &why)) {
    fail(FAIL_IO, "%s: %s", r->output, why.message);
  }
}

static int export_snapshot(const request *r) {
  if (request_chooses(r) || r->inlined != NO_VALUE) {
    fail(FAIL_USAGE, "a snapshot holds the whole trace: choose samples when you read it");
  }
  if (database_show(
          sql("ATTACH %Q AS snapshot;\n%s;\nDETACH snapshot", r->output, saving_query(r)))) {
    return 0;
  }
  output_file f = begin(r, SNAPSHOT);
  write_snapshot(r, f.temporary);
  choice c = choose_event(r);
  refuse_bad_files(r);
  output_finish(&f);
  warn_of_problems(&c);
  return 0;
}

// Any other export is then made of that, so that it cannot have what a snapshot would not.
static void go_on_with_scrubbed_snapshot(const request *r) {
  if (r->show_sql) fail(FAIL_USAGE, "with --scrub, --show-sql is only for a snapshot");
  refuse_bad_files(r);
  const char *path = private_file(r->paths.items[0]);
  write_snapshot(r, path);
  database_detach();
  database_ask(sql("CREATE VIRTUAL TABLE temp.trace USING profimport(%Q)", path));
}

int run_export(const request *r) {
  export_kind kind = kind_of(r);
  if (r->inverted && kind != PICTURE) fail(FAIL_USAGE, "--inverted is for an SVG");
  if (kind == SNAPSHOT) return export_snapshot(r);
  output_file f = r->show_sql ? (output_file){0} : begin(r, kind);
  bool is_marked =
      kind == PPROF || kind == GECKO || (kind == FOLDED && lies_among_inputs(r, f.target.path));
  const char *mark = is_marked ? origin_mark() : NULL;
  if (has_privacy(r, "scrub")) go_on_with_scrubbed_snapshot(r);
  analysis content = content_of(r, kind);
  choice c = choose_samples_for(r, content);
  require_samples(&c);
  const char *query = content_query(&c, kind, content);
  if (database_show(query)) return 0;
  refuse_bad_files(r);
  write_content(&f, &c, kind, query, mark);
  output_finish(&f);
  if (kind != PAGE) choice_tell_others(&c);
  warn_of_problems(&c);
  return 0;
}
