// `profimport diff`: what grew or shrank between two sets of runs.
#include <math.h>

#include "analysis/compare/floor.h"
#include "changes.h"
#include "commands.h"
#include "files.h"
#include "names.h"
#include "page.h"
#include "records.h"
#include "units.h"
#include "warnings.h"

enum { USUAL_ROWS = 20, ROWS_OF_NOISE = 5, MOST_REASONS = 3 };

#define SIDES "(SELECT samples FROM before), (SELECT samples FROM after)"

static const char *const SIDE_NAMES[] = {"before", "after"};

// Both sides are one set of files, so that their ids agree. Listing each again tells them apart.
static void make_side(const choice *c, size_t side) {
  const char *name = SIDE_NAMES[side];
  database_run(sql("CREATE VIRTUAL TABLE temp.%s_file USING trace_file(%s)", name,
                   database_arguments(side)));
  const char *more = sql("'event', %Q, 'files', (SELECT json_group_array(path) FROM %s_file)",
                         request_key(c->request, "samples") ? NULL : c->event, name);
  database_run(sql("CREATE TEMP TABLE %s AS\nSELECT %s AS samples", name,
                   selection_with(c->request, "event", more)));
}

typedef struct {
  const char *query;
  const result *rows;
} asking;

static void ask(void *context) {
  asking *a = context;
  a->rows = database_ask(a->query);
}

// The table does not know the sides by their paths.
static const result *ask_for_changes(const choice *c, const char *query) {
  asking a = {query, NULL};
  failure why;
  if (tolerate(ask, &a, &why)) return a.rows;
  for (size_t side = 0; side < COUNT_OF(SIDE_NAMES); side++) {
    const char *any =
        sql("SELECT 1 FROM profile_event((SELECT samples FROM %s))", SIDE_NAMES[side]);
    if (database_ask(any)->count) continue;
    fail(FAIL_INPUT, "%s: no sample of %.200s to compare", c->request->paths.items[side], c->event);
  }
  fail_again(&why);
}

// ---- The queries ----

static const char *compared(const request *r, const char *table) {
  return sql("%s(" SIDES ", %Q%s)", table, r->by ? r->by : "function", r->shares ? ", 1" : "");
}

static const char *judged(const request *r) { return r->total ? "total" : "self"; }

static const char *diff_query(const choice *c) {
  const request *r = c->request;
  return sql(
      "SELECT %Q AS event, name, mapping_name, caller, source_file, line_number,\n"
      "  before_self, after_self, before_total, after_total, self_change, total_change,\n"
      "  self_change_percent, p_value, verdict, total_change_percent, total_p_value, "
      "total_verdict,\n"
      "  before_line_number, before_runs, after_runs, unit, %s AS label,"
      " caller_%s AS caller_label,\n"
      "  self_estimate_percent, self_low_percent, self_high_percent,\n"
      "  total_estimate_percent, total_low_percent, total_high_percent%s\n"
      "FROM %s%s%s",
      c->event, label_column(r), label_column(r), is_for_script(r) ? "" : ", is_idle",
      compared(r, "profile_diff"), r->total ? " ORDER BY total_change DESC, rowid" : "",
      is_for_script(r) ? limit_clause(r, INT64_MAX) : "");
}

static const char *reasons_query(const request *r) {
  return sql("SELECT coalesce(%s, name) AS label, change_percent\nFROM profile_regression(" SIDES
             ", %.15g, %s, %d, %d)",
             label_column(r), r->fail_over, r->floor < 0 ? "NULL" : sql("%.15g", r->floor),
             r->total, r->shares);
}

static const char *drawing_query(const request *r) {
  if (ends_with(r->output, ".html")) {
    return sql("SELECT html AS drawn FROM profile_diff_html(" SIDES ", NULL, %d, NULL, %Q)",
               r->shares, names_of_paths(r, " \xe2\x86\x92 "));
  }
  return sql("SELECT svg AS drawn FROM profile_diff_flamegraph(" SIDES "%s)",
             r->shares ? ", NULL, 1" : "");
}

// ---- For a person ----

// Of the cost that is judged. "*" in the column's name stands for that.
static const char *column_of(const request *r, const char *pattern) {
  const char *star = strchr(pattern, '*');
  return mem_printf("%.*s%s%s", (int)(star - pattern), pattern, judged(r), star + 1);
}

static const char *verdict_in(const request *r, record row) {
  return text_of(row, r->total ? "total_verdict" : "verdict");
}

static const char *cost(const choice *c, double value) {
  return c->request->shares ? percent(value) : amount(value, c->unit);
}

// Returns whether the change that was judged is not the one that was recorded.
static bool add_change(grid *g, const choice *c, record row) {
  const request *r = c->request;
  const char *verdict = verdict_in(r, row), *recorded = column_of(r, "*_change_percent");
  bool is_moved = strcmp(verdict, "moved") == 0;
  const char *growth = is_moved ? recorded : column_of(r, "*_estimate_percent");
  double change = real_of(row, column_of(r, "*_change"));
  colour tone = integer_of(row, "is_idle") ? DIM : tone_of(verdict);
  grid_add(g, tone, verdict);
  grid_add(g, PLAIN, cost(c, real_of(row, column_of(r, "before_*"))));
  grid_add(g, PLAIN, cost(c, real_of(row, column_of(r, "after_*"))));
  grid_add(g, tone, signed_as(change, cost(c, fabs(change))));
  grid_add(g, tone, growth_in(row, growth));
  grid_add(g, DIM, is_moved ? NULL : interval_in(row, column_of(r, "*_")));
  grid_add(g, PLAIN, text_of(row, "label"));
  if (r->by && strcmp(r->by, "call") == 0) {
    grid_add(g, PLAIN, text_of(row, "caller_label"));
  } else if (r->by && strcmp(r->by, "line") == 0) {
    const char *file = file_label(r, text_of(row, "source_file"));
    grid_add(g, PLAIN,
             file ? mem_printf("%s:%s", file, text_or(row, "line_number", "?"))
                  : text_of(row, "line_number"));
  } else {
    grid_add(g, DIM, file_label(r, text_of(row, "mapping_name")));
  }
  return lround(real_of(row, growth) - real_of(row, recorded)) != 0;
}

static grid change_columns(const request *r) {
  static const char *const NUMBERS[] = {"Before", "After", "Change", "Change%", "95% interval"};
  grid g = {0};
  grid_add_column(&g, "Verdict", WORD);
  for (size_t i = 0; i < COUNT_OF(NUMBERS); i++) grid_add_column(&g, NUMBERS[i], NUMBER);
  grid_add_column(&g, label_title(r), NAME);
  bool by_function = !r->by || strcmp(r->by, "function") == 0;
  grid_add_column(&g,
                  by_function                  ? "Binary"
                  : strcmp(r->by, "call") == 0 ? "Caller"
                                               : "Line",
                  by_function ? ASIDE : NAME);
  return g;
}

// The rows come by growth, so the greatest changes are at the two ends. Takes up to `most` that are
// significant, or that are not, and returns how many there were.
static size_t print_changes(const choice *c, const result *rows, bool significant, size_t most) {
  const char *change = column_of(c->request, "*_change");
  VEC(record) matching = {0};
  for (size_t i = 0; i < rows->count; i++) {
    record row = row_of(rows, i);
    bool is_changed = strcmp(verdict_in(c->request, row), "same") != 0;
    if (is_changed == significant && real_of(row, change) != 0) vec_push(&matching, row);
  }
  size_t head = 0, tail = matching.count;
  for (size_t taken = 0; taken < most && head < tail; taken++) {
    double first = real_of(matching.items[head], change);
    // Growth that is no noise is what a reader came for.
    bool from_head =
        (significant && first > 0) || first >= -real_of(matching.items[tail - 1], change);
    from_head ? head++ : tail--;
  }
  grid g = change_columns(c->request);
  bool is_adjusted = false;
  for (size_t i = 0; i < head; i++) is_adjusted |= add_change(&g, c, matching.items[i]);
  for (size_t i = matching.count; i > tail; i--)
    is_adjusted |= add_change(&g, c, matching.items[i - 1]);
  if (g.cells.count) grid_print(&g);
  if (is_adjusted)
    page_say(DIM, "Change%% leaves out what the machine's speed or a move explains.");
  return matching.count;
}

static void print_heading(const choice *c, record whole) {
  const char *runs =
      mem_printf("%s before, %s after", counted(integer_of(whole, "before_runs"), "run"),
                 grouped(integer_of(whole, "after_runs")));
  if (c->request->shares) {
    page_heading("%s: shares of a run; %s", quoted(c->event), runs);
    return;
  }
  const char *interval = interval_in(whole, "");
  page_heading("%s: from %s to %s a run (%s%s%s: %s); %s", quoted(c->event),
               amount(real_of(whole, "before_weight"), c->unit),
               amount_with_unit(real_of(whole, "after_weight"), c->unit),
               growth_in(whole, "change_percent"), interval ? ", " : "", interval ? interval : "",
               text_of(whole, "verdict"), runs);
}

static void print_comparison(const choice *c, const result *rows, bool has_failed) {
  const request *r = c->request;
  const char *noun = r->by ? r->by : "function";
  size_t most = (size_t)limit_or(r, USUAL_ROWS);
  record whole =
      row_of(database_ask(sql("SELECT * FROM %s", compared(r, "profile_diff_outcome"))), 0);
  print_heading(c, whole);
  size_t changed = print_changes(c, rows, true, most);
  if (changed > most) {
    page_say(DIM, "And %s changed; -n 0 lists all.",
             counted((int64_t)(changed - most), mem_printf("more %s", noun)));
  } else if (!changed) {
    page_say(GREEN, "No %s's %s cost changed by more than noise.", noun, judged(r));
    if (r->style == FOR_PERSON) print_changes(c, rows, false, (size_t)limit_or(r, ROWS_OF_NOISE));
  }
  if (!has_failed && (!changed || r->fail_over >= 0)) page_say(DIM, "%s", text_of(whole, "reach"));
}

// `show` gets what the trace wrote.
static const char *gate_result(const request *r, const result *reasons,
                               const char *(*show)(const char *)) {
  text out = {0};
  text_printf(&out, "%s by more than %g%%", reasons->count ? "grew" : "nothing grew", r->fail_over);
  double least = r->floor < 0 ? USUAL_FLOOR : r->floor;
  if (least > 0) text_printf(&out, " and %g%% of the run", least);
  for (size_t i = 0; i < min_u64(reasons->count, MOST_REASONS); i++) {
    record row = row_of(reasons, i);
    text_printf(&out, "%s %s (%s)", i ? "," : ":", show(text_of(row, "label")),
                growth_in(row, "change_percent"));
  }
  if (reasons->count > MOST_REASONS)
    text_printf(&out, " and %zu more", reasons->count - MOST_REASONS);
  return out.items;
}

int run_diff(const request *r) {
  if (r->output && !ends_with(r->output, ".svg") && !ends_with(r->output, ".html"))
    fail(FAIL_USAGE, "%.200s: diff -o draws a picture, so end the name in .svg or .html",
         r->output);
  output_file picture = r->output && !r->show_sql ? output_begin(r) : (output_file){0};
  choice c = choose_event(r);
  require_samples(&c);
  refuse_bad_files(r);
  make_side(&c, 0);
  make_side(&c, 1);
  bool is_gate = r->fail_over >= 0;
  const char *query = diff_query(&c);
  const char *drawing = r->output ? drawing_query(r) : NULL;
  if (database_show(query)) {
    if (r->output) database_show(drawing);
    if (is_gate) database_show(reasons_query(r));
    return 0;
  }
  const result *rows = ask_for_changes(&c, query);
  const result *reasons = is_gate ? database_ask(reasons_query(r)) : &(result){0};
  if (r->output) {
    span drawn = cell_of(row_of(database_ask(drawing), 0), "drawn")->bytes;
    output_write(&picture, drawn.at, drawn.size);
    output_finish(&picture);
  }
  if (is_gate && !is_for_script(r))
    page_heading("%s: %s", reasons->count ? "FAIL" : "PASS", gate_result(r, reasons, quoted));
  is_for_script(r) ? records_print(r->style, rows) : print_comparison(&c, rows, reasons->count);
  choice_tell_others(&c);
  warn_of_problems(&c);
  if (!reasons->count) return 0;
  complain(gate_result(r, reasons, as_is));
  return EXIT_GREW;
}
