// The tables that compare two groups of runs.
#include "analyses.h"
#include "analysis/compare/gate.h"
#include "analysis/compare/moves.h"
#include "analysis/export/export.h"
#include "sharing.h"

enum { BEFORE, AFTER, DETAIL, SHARES, EVENT_NAME, HEADING, SEARCH };
enum { DIFF_INLINED = EVENT_NAME + 1, TITLE = EVENT_NAME + 1 };
enum { PERCENT = 2, FLOOR, BY_TOTAL, GATE_SHARES, GATE_EVENT };

// ---- The two sides ----

// With neither there are no rows, so that a program can count every table's.
static bool has_sides(const value *arguments) {
  value_type before = arguments[BEFORE].type, after = arguments[AFTER].type;
  if (before != after || before == TYPE_INTEGER || before == TYPE_REAL) {
    fail(FAIL_USAGE,
         "before and after must be two selections or sample sets, or two patterns for the trace's "
         "files");
  }
  return before != TYPE_NULL;
}

static selection side_argument(const value *arguments, int side) {
  selection chosen = {0};
  if (arguments[side].type == TYPE_TEXT) {
    selection_add(&chosen, TERM_FILE, arguments[side].text);
  } else {
    chosen = selection_argument(arguments[side]);
  }
  const char *event = text_argument(arguments[EVENT_NAME], "event");
  if (event && chosen.set.at)
    fail(FAIL_USAGE, "event goes with patterns: a sample set has chosen its own");
  if (event) selection_add(&chosen, TERM_EVENT, event);
  return chosen;
}

static void refuse_common_files(trace *t, const question sides[2]) {
  id_vec before = trace_files_chosen(t, &sides[BEFORE].selection);
  id_vec after = trace_files_chosen(t, &sides[AFTER].selection);
  for (size_t i = 0, j = 0; i < before.count && j < after.count;) {
    if (before.items[i] == after.items[j]) {
      fail(FAIL_USAGE, "%s matches both before and after",
           trace_file_facts(t, before.items[i], KNOWN_BY_NAME)->path);
    }
    before.items[i] < after.items[j] ? i++ : j++;
  }
}

static comparison *compare(trace *t, const value *arguments, question like) {
  comparison *c = mem_alloc(1, sizeof *c);
  c->in_shares = flag_argument(arguments[SHARES], "shares");
  like.by_run = true;
  question sides[] = {like, like};
  for (int side = BEFORE; side <= AFTER; side++)
    sides[side].selection = side_argument(arguments, side);
  if (arguments[BEFORE].type == TYPE_TEXT) refuse_common_files(t, sides);
  for (int side = BEFORE; side <= AFTER; side++) {
    const selection *chosen = &sides[side].selection;
    c->given[side].summary = trace_answer(t, &sides[side]);
    c->given[side].names_event = chosen->set.at || selection_has(chosen, TERM_EVENT);
  }
  comparison_start(c);
  return c;
}

static differences compare_functions(trace *t, const value *arguments, question like,
                                     comparison **c) {
  question keys = {
      .shape = SUM_KEYS, .inlining = like.inlining, .for_total_gate = like.for_total_gate};
  question calls = keys;
  calls.shape = SUM_CALLS;
  differences found = diff_totals(*c = compare(t, arguments, keys), DIFF_BY_FUNCTION);
  find_moves(&found, may_have_moves(&found) ? compare(t, arguments, calls) : NULL);
  return found;
}

// clang-format off
#define SIDES                                                                                    \
  {"before_set", "First argument: a selection, a sample set, or a pattern for some files. "      \
   "Each file is one run.", TYPE_BLOB, .flags = COLUMN_ARGUMENT},                                \
  {"after_set", "Second argument: the same, for the later runs.", TYPE_BLOB,                     \
   .flags = COLUMN_ARGUMENT}
#define SHARES_AND_EVENT                                                                         \
  {"shares", "Fourth argument: 1 turns weights into percentages of their run, for recordings "   \
   "of different lengths.", TYPE_INTEGER, .flags = COLUMN_ARGUMENT},                             \
  {"event", "Fifth argument: the event to compare, in place of the first.",                      \
   TYPE_TEXT, .flags = COLUMN_ARGUMENT}
// clang-format on

// Defines readers for a cost_change in a row.
#define CHANGE_READERS(name, row_type, member)                                                    \
  static const cost_change *name##_of(const row *r) {                                             \
    return &((const row_type *)r->data)->member;                                                  \
  }                                                                                               \
  static value name##_estimate(const row *r) {                                                    \
    return number_value(percent_change(name##_of(r)->found.before, name##_of(r)->found.after));   \
  }                                                                                               \
  static value name##_low(const row *r) {                                                         \
    return number_value(percent_change(name##_of(r)->found.before, name##_of(r)->found.low));     \
  }                                                                                               \
  static value name##_high(const row *r) {                                                        \
    return number_value(percent_change(name##_of(r)->found.before, name##_of(r)->found.high));    \
  }                                                                                               \
  static value name##_p_value(const row *r) { return number_value(name##_of(r)->found.p_value); } \
  static value name##_verdict(const row *r) {                                                     \
    return text_value(verdict_name(name##_of(r)->verdict));                                       \
  }

// clang-format off
#define ESTIMATE(column_name, prefix, name, more)                                                \
  {column_name, "The change that was judged: without what the machine's speed or a move "        \
   "explains. NULL if the cost is new.", READ_BY(TYPE_REAL, name##_estimate), .flags = (more)},  \
  {prefix "low_percent", "The lower end of its 95% interval.", READ_BY(TYPE_REAL, name##_low),   \
   .flags = (more)},                                                                             \
  {prefix "high_percent", "The upper end.", READ_BY(TYPE_REAL, name##_high), .flags = (more)}
// clang-format on

// ---- profile_diff ----

static diff_key key_argument(value v) {
  static const char *const NAMES[] = {
      [DIFF_BY_FUNCTION] = "function", [DIFF_BY_CALL] = "call", [DIFF_BY_LINE] = "line"};
  if (v.type == TYPE_NULL) return DIFF_BY_FUNCTION;
  for (diff_key by = 0; v.type == TYPE_TEXT && by < COUNT_OF(NAMES); by++) {
    if (strcmp(v.text, NAMES[by]) == 0) return by;
  }
  fail(FAIL_USAGE, "by must be 'function', 'call' or 'line'");
}

static rows compute_diff(trace *t, const value *arguments) {
  diff_key by = key_argument(arguments[DETAIL]);
  if (!has_sides(arguments)) return (rows){0};
  question like = {.shape = SUM_CALLS, .inlining = inlining_argument(arguments[DIFF_INLINED])};
  if (by == DIFF_BY_LINE) like = (question){.shape = SUM_KEYS, KEYS_ARE_LINES, INLINED_SHOWN};
  comparison *c;
  differences found = by == DIFF_BY_FUNCTION ? compare_functions(t, arguments, like, &c)
                                             : diff_totals(compare(t, arguments, like), by);
  return ROWS_OF(&found.rows);
}

CHANGE_READERS(self, diff_row, self)
CHANGE_READERS(total, diff_row, total)
static value self_change(const row *r) {
  return real_value(self_of(r)->after - self_of(r)->before);
}
static value total_change(const row *r) {
  return real_value(total_of(r)->after - total_of(r)->before);
}
static value self_percent(const row *r) {
  return number_value(percent_change(self_of(r)->before, self_of(r)->after));
}
static value total_percent(const row *r) {
  return number_value(percent_change(total_of(r)->before, total_of(r)->after));
}

LABEL_READERS(diff, diff_row, function)
LABEL_READERS(caller, diff_row, caller)
static value diff_key_text(const row *r) {
  return key_value(r, &((const diff_row *)r->data)->function);
}

static const column DIFF_COLUMNS[] = {
    {"name",
     "The function, or by call the callee. Clones and JIT tiers are one, under their common name.",
     FIELD(diff_row, function.name)},
    {"mapping_name", "Its binary, as the later side has it.",
     FIELD(diff_row, function.mapping_name), .flags = COLUMN_FEW_VALUES},
    {"caller", "By call: the function that calls it.", FIELD(diff_row, caller.name)},
    {"source_file", "By line: the file.", FIELD(diff_row, file)},
    {"line_number", "By line: its number after, or before if only that side has it.",
     FIELD(diff_row, line)},
    {"before_self", "The mean self weight of a run before.", FIELD(diff_row, self.before)},
    {"after_self", "The same after.", FIELD(diff_row, self.after)},
    {"before_total", "The mean total weight of a run before.", FIELD(diff_row, total.before)},
    {"after_total", "The same after.", FIELD(diff_row, total.after)},
    {"self_change", "after_self - before_self.", READ_BY(TYPE_REAL, self_change)},
    {"total_change", "after_total - before_total.", READ_BY(TYPE_REAL, total_change)},
    {"self_change_percent", "self_change as a share of before_self. NULL if that is 0.",
     READ_BY(TYPE_REAL, self_percent)},
    {"p_value",
     "For no change of self cost, corrected for all rows. NULL if too little was observed.",
     READ_BY(TYPE_REAL, self_p_value)},
    {"verdict", "grew, shrank or moved if p_value is below 0.05, else same.",
     READ_BY(TYPE_TEXT, self_verdict), .flags = COLUMN_FEW_VALUES},
    {"total_change_percent", "As self_change_percent, of the total cost.",
     READ_BY(TYPE_REAL, total_percent)},
    {"total_p_value", "As p_value, of the total cost.", READ_BY(TYPE_REAL, total_p_value)},
    {"total_verdict", "As verdict, of the total cost.", READ_BY(TYPE_TEXT, total_verdict),
     .flags = COLUMN_FEW_VALUES},
    {"before_line_number", "By line: its number before. NULL if that side lacks it.",
     FIELD(diff_row, before_line)},
    {"before_runs", "How many files have the event before.", FIELD(diff_row, before_runs),
     .flags = COLUMN_FEW_VALUES},
    {"after_runs", "The same after.", FIELD(diff_row, after_runs), .flags = COLUMN_FEW_VALUES},
    UNIT(diff_row),
    SIDES,
    {"compared_by", "Third argument: 'function', which is the default, 'call' or 'line'.",
     TYPE_TEXT, .flags = COLUMN_ARGUMENT},
    SHARES_AND_EVENT,
    {"inlined", "Sixth argument, by function or call: " SHOWS_INLINED, TYPE_INTEGER,
     .flags = COLUMN_ARGUMENT},
    LABELS("", diff),
    LABELS("caller_", caller),
    ESTIMATE("self_estimate_percent", "self_", self, COLUMN_HIDDEN),
    ESTIMATE("total_estimate_percent", "total_", total, COLUMN_HIDDEN),
    {"is_idle", "1 if it is idle time, which fails no gate.", FIELD(diff_row, is_idle),
     .flags = COLUMN_HIDDEN | COLUMN_FEW_VALUES},
    {"key", "As in profile_function.", READ_BY(TYPE_TEXT, diff_key_text),
     .flags = COLUMN_HIDDEN | COLUMN_BULKY},
};

const table DIFF_TABLE = {"profile_diff",
                          "What changed between two groups of runs, and whether it is noise. The "
                          "greatest growth of self cost comes first.",
                          COLUMNS(DIFF_COLUMNS), .compute = compute_diff};

// ---- profile_diff_outcome ----

static rows compute_outcome(trace *t, const value *arguments) {
  key_argument(arguments[DETAIL]);
  if (!has_sides(arguments)) return (rows){0};
  comparison *c = compare(t, arguments, (question){.shape = SUM_KEYS});
  differences found = diff_totals(c, DIFF_BY_FUNCTION);
  comparison_outcome *o = mem_alloc(1, sizeof *o);
  *o = outcome_of(c, &found);
  return (rows){o, 1, sizeof *o};
}

CHANGE_READERS(whole, comparison_outcome, whole)
static value hottest_least(const row *r) {
  return number_value(((const comparison_outcome *)r->data)->hottest_least_percent);
}

static const column OUTCOME_COLUMNS[] = {
    {"compared_event", "What was counted. NULL for a sample set.",
     FIELD(comparison_outcome, event)},
    UNIT(comparison_outcome),
    {"before_runs", "How many files have the event before.",
     FIELD(comparison_outcome, before_runs)},
    {"after_runs", "The same after.", FIELD(comparison_outcome, after_runs)},
    {"before_weight", "The mean weight of a run before, without idle time.",
     FIELD(comparison_outcome, whole.before)},
    {"after_weight", "The same after.", FIELD(comparison_outcome, whole.after)},
    ESTIMATE("change_percent", "", whole, 0),
    {"p_value", "For no change of the whole run. NULL for shares, or if too little was observed.",
     READ_BY(TYPE_REAL, whole_p_value)},
    {"verdict", "grew or shrank if p_value is below 0.05, else same.",
     READ_BY(TYPE_TEXT, whole_verdict)},
    {"least_percent",
     "The growth of the hottest function that these runs would show four times in five.",
     READ_BY(TYPE_REAL, hottest_least)},
    {"better_runs", "How many runs a side would show half that.",
     FIELD(comparison_outcome, better_runs)},
    {"reach", "Those two in words, or why nothing can be shown.", FIELD(comparison_outcome, reach)},
    SIDES,
    {"compared_by", "Third argument: no effect, so that the others are as for profile_diff.",
     TYPE_TEXT, .flags = COLUMN_ARGUMENT},
    SHARES_AND_EVENT,
};

const table DIFF_OUTCOME_TABLE = {
    "profile_diff_outcome",
    "One row: how the run as a whole changed, and how small a change the runs could show.",
    COLUMNS(OUTCOME_COLUMNS), .compute = compute_outcome};

// ---- profile_regression ----

typedef struct {
  trace *trace;
  const compared_side *side;
  id_vec files;
} run_check;

// A run that is cut or empty would be averaged in as a fast one.
static void check_runs(void *context) {
  const run_check *c = context;
  for (size_t i = 0, at = 0; i < c->files.count; i++) {
    const file_facts *f = trace_file_facts(c->trace, c->files.items[i], KNOWN_BY_RECORDS);
    bool is_run = at < c->side->runs.count && c->side->runs.items[at]->run == c->files.items[i];
    at += is_run;
    const char *why = f->error ? f->error : f->damage;
    if (!why && !is_run && f->format) why = "it has no sample of the event";
    if (why) fail(FAIL_USAGE, "a gate needs whole runs, and %.400s is none: %s", f->path, why);
  }
}

static rows compute_regressions(trace *t, const value *given) {
  value arguments[] = {given[BEFORE], given[AFTER], null_value(), given[GATE_SHARES],
                       given[GATE_EVENT]};
  gate g = {percent_argument(given[PERCENT], "percent", 0),
            percent_argument(given[FLOOR], "floor", USUAL_FLOOR),
            flag_argument(given[BY_TOTAL], "total")};
  if (!has_sides(arguments)) return (rows){0};
  comparison *c;
  differences found = compare_functions(t, arguments, (question){.for_total_gate = g.by_total}, &c);
  for (int side = BEFORE; side <= AFTER; side++) {
    selection chosen = side_argument(arguments, side);
    run_in(t->memory, check_runs, &(run_check){t, &c->given[side], trace_files_chosen(t, &chosen)});
  }
  regressions reasons = gate_reasons(c, &found, g);
  return ROWS_OF(&reasons);
}

CHANGE_READERS(reason, regression, change)
LABEL_READERS(reason, regression, function)

static const column REGRESSION_COLUMNS[] = {
    {"kind", "run or function.", FIELD(regression, kind), .flags = COLUMN_FEW_VALUES},
    {"name", "The function, or [whole run].", FIELD(regression, function.name)},
    {"mapping_name", "Its binary.", FIELD(regression, function.mapping_name),
     .flags = COLUMN_FEW_VALUES},
    {"before_weight", "Its mean cost in a run before.", FIELD(regression, change.before)},
    {"after_weight", "The same after.", FIELD(regression, change.after)},
    ESTIMATE("change_percent", "", reason, 0),
    {"run_percent", "The growth as a share of a whole run before.", FIELD(regression, run_percent)},
    {"p_value", "As in profile_diff.", READ_BY(TYPE_REAL, reason_p_value)},
    {"verdict", "Always grew.", READ_BY(TYPE_TEXT, reason_verdict), .flags = COLUMN_FEW_VALUES},
    UNIT(regression),
    SIDES,
    {"percent",
     "Third argument: growth must be more than this, of the cost itself. The default is 0.",
     TYPE_REAL, .flags = COLUMN_ARGUMENT},
    {"floor", "Fourth argument: and at least this percentage of the run. The default is 1.",
     TYPE_REAL, .flags = COLUMN_ARGUMENT},
    {"total", "Fifth argument: 1 judges functions by their total cost.", TYPE_INTEGER,
     .flags = COLUMN_ARGUMENT},
    {"shares", "Sixth argument: as for profile_diff.", TYPE_INTEGER, .flags = COLUMN_ARGUMENT},
    {"event", "Seventh argument: likewise.", TYPE_TEXT, .flags = COLUMN_ARGUMENT},
    LABELS("", reason),
};

const table REGRESSION_TABLE = {"profile_regression",
                                "The reasons for which a gate fails, worst first. It passes if "
                                "there are none. A cut, unreadable or empty run is an error.",
                                COLUMNS(REGRESSION_COLUMNS), .compute = compute_regressions};

// ---- profile_diff_flamegraph ----

static rows compute_picture(trace *t, const value *arguments) {
  question like = {.shape = SUM_STACKS, .inlining = inlining_argument(arguments[DETAIL])};
  if (!has_sides(arguments)) return (rows){0};
  document *picture = mem_alloc(1, sizeof *picture);
  picture_words words = {text_argument(arguments[HEADING], "heading"),
                         text_argument(arguments[SEARCH], "search")};
  picture->content = diff_flame_graph(compare(t, arguments, like), &words);
  return (rows){picture, 1, sizeof *picture};
}

static const column PICTURE_COLUMNS[] = {
    {"svg", "A self-contained SVG of under 2 MB, with tooltips, zoom and search.",
     FIELD(document, content.at)},
    SIDES,
    {"inlined", "Third argument: " SHOWS_INLINED, TYPE_INTEGER, .flags = COLUMN_ARGUMENT},
    SHARES_AND_EVENT,
    PICTURE_WORDS("Sixth", "Seventh"),
};

const table DIFF_PICTURE_TABLE = {
    "profile_diff_flamegraph",
    "One flame graph of two groups of runs, coloured by what grew, shrank, appeared and vanished.",
    COLUMNS(PICTURE_COLUMNS), .compute = compute_picture};

// ---- profile_diff_html ----

static rows compute_page(trace *t, const value *arguments) {
  question like = {
      .shape = SUM_STACKS, .inlining = inlining_argument(arguments[DETAIL]), .by_threads = true};
  if (!has_sides(arguments)) return (rows){0};
  selection after = side_argument(arguments, AFTER), before = side_argument(arguments, BEFORE);
  html_page *page = html_open(text_argument(arguments[TITLE], "title"), &after);
  comparison *functions;
  differences found = compare_functions(t, arguments, like, &functions);
  html_add_comparison(page, compare(t, arguments, like), &before, &found,
                      outcome_of(functions, &found).reach);
  return html_row(t, page, NULL);
}

static const column PAGE_COLUMNS[] = {
    HTML_COLUMN,
    SIDES,
    {"inlined", "Third argument: " SHOWS_INLINED, TYPE_INTEGER, .flags = COLUMN_ARGUMENT},
    SHARES_AND_EVENT,
    HTML_TITLE("Sixth"),
};

const table DIFF_HTML_TABLE = {
    "profile_diff_html",
    "As profile_html, of two groups of runs, with the verdicts of profile_diff.",
    COLUMNS(PAGE_COLUMNS), .compute = compute_page};
