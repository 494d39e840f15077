// `profimport slices`: how long slices took, and what ran in them.
#include "commands.h"
#include "names.h"
#include "page.h"
#include "ready.h"
#include "records.h"
#include "units.h"
#include "warnings.h"

enum { USUAL_NAMES = 15, USUAL_SLICES = 5, USUAL_FUNCTIONS = 10 };

enum { NAME_PART, SLICE_PART, FUNCTION_PART, PARTS };

static const char *const PART_NAMES[] = {"name", "slice", "function"};

// ---- The queries ----

static const char *functions_in(const choice *c, const char *selection) {
  choice other = *c;
  other.selection = selection;
  return choice_from(&other, "profile_function", "", inlined_argument(c->request));
}

// The column `hottest_functions`, for the slices that an expression names.
static const char *hottest_in(const choice *c, const char *slice) {
  const request *r = c->request;
  return sql(
      "iif(%s ISNULL, NULL, (SELECT group_concat(printf('%%s %%.0f%%%%', label, self_percent), ', "
      "') FROM (\n"
      "  SELECT %s AS label, self_percent FROM %s AND self_weight > 0 LIMIT 3\n"
      "))) AS hottest_functions",
      slice, label_column(r),
      functions_in(c, sql("selection('samples', %s, 'slice', %s)", c->selection, slice)));
}

static const char *names_query(const choice *c) {
  return sql(
      "SELECT s.name, count, sum_dur, median_dur, p99_dur, max_dur, names, slices, %s FROM (\n"
      "  SELECT *, pattern, count(*) OVER () AS names, sum(count) OVER () AS slices\n"
      "  FROM %s ORDER BY sum_dur DESC, name%s\n"
      ") s",
      hottest_in(c, "s.pattern"), choice_table(c, "profile_slice_name", "", ""),
      limit_clause(c->request, USUAL_NAMES));
}

static const char *slowest_query(const choice *c) {
  return sql(
      "SELECT s.slice_id AS id, s.name, s.ts, s.ts - start_ts AS since_start, s.dur, args, %s,\n"
      "  is_unfinished FROM (\n"
      "  SELECT *, is_unfinished FROM %s ORDER BY is_unfinished, dur DESC, slice_id%s\n"
      ") s CROSS JOIN slice ON slice.id = s.slice_id\n"
      "CROSS JOIN trace_bounds b ON b.trace_file_id = s.trace_file_id",
      hottest_in(c, "s.slice_id"), choice_table(c, "profile_slice", "", ""),
      limit_clause(c->request, USUAL_SLICES));
}

static const char *functions_query(const choice *c) {
  return sql(
      "SELECT event, name, mapping_name, unit, %s AS label, self_weight, self_percent,\n"
      "  total_percent, 1.0 * self_weight / (SELECT count(*) FROM %s) AS weight_each\n"
      "FROM %s AND self_weight != 0%s",
      label_column(c->request), choice_table(c, "profile_slice", "", ""),
      functions_in(c, c->selection), limit_clause(c->request, USUAL_FUNCTIONS));
}

static const char *contrast_source(const choice *c) {
  const request *r = c->request;
  const char *values[] = {":selection", selection_with(r, "slower", NULL),
                          ":slice",     "NULL",
                          ":slower",    sql("%Q", request_key(r, "slower")),
                          ":inlined",   r->inlined == NO_VALUE ? "NULL" : r->inlined ? "1" : "0",
                          NULL};
  return sql("%s\nWHERE event IS %Q AND fast_slices > 0", ready_subquery("slow_and_fast", values),
             c->event);
}

static const char *contrast_query(const choice *c) {
  return sql(
      "SELECT event, name, mapping_name, unit, %s AS label, slow_weight AS self_weight,\n"
      "  self_slow AS weight_each, self_fast AS faster_weight_each, slice\n"
      "FROM %s AND self_beyond > 0 ORDER BY self_beyond DESC, name%s",
      strcmp(label_column(c->request), "label") == 0 ? "name" : "short_name", contrast_source(c),
      limit_clause(c->request, USUAL_FUNCTIONS));
}

// ---- For a person ----

static const char *duration(record row, const char *column) {
  return text_of(row, column) ? amount(real_of(row, column), "nanoseconds") : NULL;
}

static void print_names(const result *names) {
  static const char *const DURATIONS[][2] = {
      {"Sum", "sum_dur"}, {"Median", "median_dur"}, {"p99", "p99_dur"}, {"Slowest", "max_dur"}};
  record first = row_of(names, 0);
  bool has_functions = any_has(names, "hottest_functions");
  page_heading("%s with %s", counted(integer_of(first, "slices"), "slice"),
               counted(integer_of(first, "names"), "name"));
  grid g = {0};
  grid_add_column(&g, "Count", NUMBER);
  for (size_t i = 0; i < COUNT_OF(DURATIONS); i++) grid_add_column(&g, DURATIONS[i][0], NUMBER);
  grid_add_column(&g, "Slice", NAME);
  if (has_functions) grid_add_column(&g, "What ran", CODE);
  for (size_t i = 0; i < names->count; i++) {
    record row = row_of(names, i);
    grid_add(&g, PLAIN, grouped(integer_of(row, "count")));
    for (size_t d = 0; d < COUNT_OF(DURATIONS); d++)
      grid_add(&g, PLAIN, duration(row, DURATIONS[d][1]));
    grid_add(&g, PLAIN, text_of(row, "name"));
    if (has_functions) grid_add(&g, DIM, text_of(row, "hottest_functions"));
  }
  grid_print(&g);
  int64_t rest = integer_of(first, "names") - (int64_t)names->count;
  if (rest) page_say(DIM, "And %s; -n 0 lists all.", counted(rest, "more name"));
}

static void print_slowest(const result *slices) {
  bool has_functions = any_has(slices, "hottest_functions"), has_args = false;
  for (size_t i = 0; i < slices->count; i++) {
    has_args |= strcmp(text_or(row_of(slices, i), "args", "{}"), "{}") != 0;
  }
  page_heading("The slowest");
  grid g = {0};
  grid_add_column(&g, "Took", NUMBER);
  grid_add_column(&g, "At", NUMBER);
  grid_add_column(&g, "Id", NUMBER);
  grid_add_column(&g, "Slice", NAME);
  if (has_functions) grid_add_column(&g, "What ran", CODE);
  if (has_args) grid_add_column(&g, "Arguments", ASIDE);
  for (size_t i = 0; i < slices->count; i++) {
    record row = row_of(slices, i);
    grid_add(
        &g, PLAIN,
        mem_printf("%s%s", integer_of(row, "is_unfinished") ? "over " : "", duration(row, "dur")));
    grid_add(&g, DIM, duration(row, "since_start"));
    grid_add(&g, DIM, text_of(row, "id"));
    grid_add(&g, PLAIN, text_of(row, "name"));
    if (has_functions) grid_add(&g, PLAIN, text_of(row, "hottest_functions"));
    if (has_args) grid_add(&g, DIM, text_of(row, "args"));
  }
  grid_print(&g);
}

// `contrast` tells what they are set against, if anything.
static void print_functions(const choice *c, const result *functions, record contrast) {
  const char *event = quoted(c->event ? c->event : ""), *only = text_of(contrast, "slice");
  int64_t faster = integer_of(contrast, "fast_slices");
  if (faster) {
    page_heading("%s in each %s, beyond that in each of %s", event,
                 only ? mem_printf("slow %s", quoted(only)) : "of these",
                 counted(faster, "faster slice"));
  } else {
    page_heading("%s in these slices", event);
  }
  if (!functions->count) {
    page_say(DIM, "%s", faster ? "No function costs more." : "They have no samples.");
    return;
  }
  bool has_binaries = any_has(functions, "mapping_name");
  grid g = {0};
  grid_add_column(&g, faster ? "Beyond" : "Self%", NUMBER);
  grid_add_column(&g, faster ? "Slow" : "Self", NUMBER);
  grid_add_column(&g, faster ? "Fast" : "Each", NUMBER);
  grid_add_column(&g, label_title(c->request), NAME);
  if (has_binaries) grid_add_column(&g, "Binary", ASIDE);
  for (size_t i = 0; i < functions->count; i++) {
    record row = row_of(functions, i);
    double each = real_of(row, "weight_each"), fast = real_of(row, "faster_weight_each"),
           share = real_of(row, "self_percent");
    grid_add(&g, heat_of(share),
             faster ? mem_printf("+%s", amount(each - fast, c->unit)) : percent(share));
    grid_add(&g, DIM, amount(faster ? each : real_of(row, "self_weight"), c->unit));
    grid_add(&g, DIM, amount(faster ? fast : each, c->unit));
    grid_add(&g, PLAIN, text_of(row, "label"));
    if (has_binaries) grid_add(&g, DIM, file_label(c->request, text_of(row, "mapping_name")));
  }
  grid_print(&g);
}

// ---- The command ----

static int64_t count_slices(const char *selection) {
  const char *query = sql("SELECT count(*) AS slices FROM profile_slice(%s)", selection);
  return integer_of(row_of(database_ask(query), 0), "slices");
}

static void tell_of_none(const request *r) {
  if (r->narrows) fail(FAIL_USAGE, "the options leave no slice");
  warn("%s: no slices; for a log of requests, add --slices FILE.csv", r->paths.items[0]);
}

int run_slices(const request *r) {
  choice whole = choose_event(r), c = whole;
  c.selection = selection_with(r, NULL, NULL);
  refuse_bad_files(r);
  bool has_slices = count_slices(c.selection);
  const result *contrast =
      request_key(r, "slower")
          ? database_ask(sql("SELECT fast_slices, slice FROM %s LIMIT 1", contrast_source(&c)))
          : &(result){0};
  const char *queries[PARTS] = {names_query(&c), slowest_query(&c),
                                contrast->count ? contrast_query(&c) : functions_query(&c)};
  // The functions of all slices together say little, unless they are of one kind.
  bool is_picked = request_key(r, "slice") || request_key(r, "slower") || request_key(r, "faster");
  size_t count = is_picked ? PARTS : FUNCTION_PART;
  if (!has_slices) tell_of_none(r);
  for (size_t i = 0; i < count; i++) database_show(queries[i]);
  if (r->show_sql) return 0;
  const result *parts[PARTS] = {database_ask(queries[NAME_PART]), database_ask(queries[SLICE_PART]),
                                is_picked ? database_ask(queries[FUNCTION_PART]) : NULL};
  if (is_for_script(r)) {
    records_print_sections(r, count, PART_NAMES, parts);
  } else if (has_slices) {
    print_names(parts[NAME_PART]);
    print_slowest(parts[SLICE_PART]);
    if (is_picked) print_functions(&c, parts[FUNCTION_PART], row_of(contrast, 0));
  }
  if (has_slices) choice_tell_others(&c);
  warn_of_problems(&whole);
  return 0;
}
