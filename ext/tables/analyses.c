// The profile_* tables, each computed from the whole trace or from a sample set.
#include "analysis/call_tree.h"
#include "analysis/export.h"
#include "analysis/folded.h"
#include "analysis/totals.h"
#include "table.h"

static span set_argument(value v) {
  if (v.type == TYPE_NULL) return (span){0};
  if (v.type != TYPE_BLOB) {
    fail(FAIL_USAGE,
         "malformed sample set: give NULL or (SELECT sample_set(callsite_id) FROM ...)");
  }
  return v.blob.at ? v.blob : (span){"", 0};
}

// A web form's parameters arrive as text.
static bool inlined_argument(const trace *t, value v) {
  if (v.type == TYPE_NULL) return t->profile.shows_inlined;
  if (v.type == TYPE_INTEGER && (v.integer == 0 || v.integer == 1)) return v.integer == 1;
  if (v.type == TYPE_TEXT && (!strcmp(v.text, "0") || !strcmp(v.text, "1"))) return *v.text == '1';
  fail(FAIL_USAGE, "inlined must be 0 or 1");
}

static question asked(const trace *t, const value *arguments) {
  return (question){.set = set_argument(arguments[0]),
                    .inlined = inlined_argument(t, arguments[1])};
}

static question with_lines(const trace *t, const value *arguments) {
  return (question){.set = asked(t, arguments).set, .inlined = true};
}

// Defines the `prepare` and `compute` of a table from its analysis and the question put to that.
#define ANALYSIS(analysis, row_vec, make_question)                   \
  static void prepare_##analysis(trace *t, const value *arguments) { \
    question q = make_question;                                      \
    trace_prepare(t, &q);                                            \
  }                                                                  \
  static rows compute_##analysis(trace *t, const value *arguments) { \
    question q = make_question;                                      \
    row_vec result = analysis(&t->catalog, &q);                      \
    return ROWS_OF(&result);                                         \
  }

ANALYSIS(function_totals, total_rows, asked(t, arguments))
ANALYSIS(line_totals, total_rows, with_lines(t, arguments))
ANALYSIS(call_totals, total_rows, asked(t, arguments))
ANALYSIS(call_tree_rows, tree_rows, asked(t, arguments))
ANALYSIS(folded_stacks, folded_rows, asked(t, arguments))
ANALYSIS(flame_graphs, documents, asked(t, arguments))
ANALYSIS(pprof_profiles, documents, asked(t, arguments))

#define COMPUTED_BY(analysis) .prepare = prepare_##analysis, .compute = compute_##analysis

// clang-format off
#define EVENT(row_type)                                                                          \
  {"event", "What was counted. NULL for a sample set.", FIELD(row_type, event),                  \
   .flags = COLUMN_FEW_VALUES}
#define FUNCTION(row_type)                                                                       \
  {"name", "The function. Unnamed frames are merged as [file name] or [unknown].",               \
   FIELD(row_type, name)},                                                                       \
  {"mapping_name", "The binary that holds it.", FIELD(row_type, mapping_name),                   \
   .flags = COLUMN_FEW_VALUES}
#define SELF(row_type)                                                                           \
  {"self_samples", "Samples whose stack ends here.", FIELD(row_type, self.samples)},             \
  {"self_weight", "Their period, bytes or value.", FIELD(row_type, self.weight)}
#define TOTAL(row_type)                                                                          \
  {"total_samples", "Samples whose stack passes or ends here, each counted once.",               \
   FIELD(row_type, total.samples)},                                                              \
  {"total_weight", "Their period, bytes or value.", FIELD(row_type, total.weight)}
#define ARGUMENTS(inlined_doc)                                                                   \
  {"sample_set", "First argument: the result of sample_set(), or NULL for the whole trace.",     \
   TYPE_BLOB, .flags = COLUMN_ARGUMENT},                                                         \
  {"inlined", "Second argument: " inlined_doc, TYPE_INTEGER, .flags = COLUMN_ARGUMENT}
// clang-format on
#define SHOWS_INLINED                                                                            \
  "1 gives inlined functions frames of their own, and 0 does not. The default is 1 for a pprof " \
  "file, else 0."

static value percent(const total_row *totals, int64_t weight) {
  if (totals->event_weight == 0) return null_value();
  return real_value(100.0 * (double)weight / (double)totals->event_weight);
}

static value self_percent(const row *r) {
  const total_row *totals = r->data;
  return percent(totals, totals->self.weight);
}

static value total_percent(const row *r) {
  const total_row *totals = r->data;
  return percent(totals, totals->total.weight);
}

static const column FUNCTION_COLUMNS[] = {
    EVENT(total_row),
    FUNCTION(total_row),
    SELF(total_row),
    {"self_percent",
     "self_weight as a share of the event's or the set's weight. NULL if that is 0.",
     READ_BY(TYPE_REAL, self_percent)},
    TOTAL(total_row),
    {"total_percent", "total_weight as such a share.", READ_BY(TYPE_REAL, total_percent)},
    ARGUMENTS(SHOWS_INLINED),
};

static const table FUNCTIONS = {"profile_function",
                                "The cost of each function, by event and then heaviest first. A "
                                "pprof file's default event comes first.",
                                COLUMNS(FUNCTION_COLUMNS), .file_bytes_per_row = 1 << 13,
                                COMPUTED_BY(function_totals)};

static const column LINE_COLUMNS[] = {
    EVENT(total_row),
    FUNCTION(total_row),
    {"source_file", "The file, or NULL without line information.", FIELD(total_row, file)},
    {"line_number", "The line in that file.", FIELD(total_row, line)},
    SELF(total_row),
    TOTAL(total_row),
    {"function", "The real function that holds the code: `name`, or the one it was inlined into.",
     FIELD(total_row, enclosing)},
    ARGUMENTS("no effect, as inlined functions always have their own rows."),
};

static const table LINES = {
    "profile_line",
    "The cost of each source line. Inlined functions have their own rows, and only the innermost "
    "has the self cost.",
    COLUMNS(LINE_COLUMNS), .file_bytes_per_row = 1 << 12, COMPUTED_BY(line_totals)};

static const column CALL_COLUMNS[] = {
    EVENT(total_row),
    {"caller", "The function that calls.", FIELD(total_row, caller)},
    {"caller_mapping_name", "The caller's binary.", FIELD(total_row, caller_mapping_name),
     .flags = COLUMN_FEW_VALUES},
    {"callee", "The function that it calls directly.", FIELD(total_row, name)},
    {"callee_mapping_name", "The callee's binary.", FIELD(total_row, mapping_name),
     .flags = COLUMN_FEW_VALUES},
    {"samples", "Samples whose stack holds this call, each counted once.",
     FIELD(total_row, total.samples)},
    {"weight", "Their period, bytes or value.", FIELD(total_row, total.weight)},
    ARGUMENTS(SHOWS_INLINED),
};

static const table CALLS = {"profile_call", "The cost of each pair of caller and callee.",
                            COLUMNS(CALL_COLUMNS), .file_bytes_per_row = 1 << 12,
                            COMPUTED_BY(call_totals)};

static const column TREE_COLUMNS[] = {
    EVENT(tree_row),
    {"id", "Identifies the node, among those for the same arguments.", ROW_ID},
    {"parent_id", "The caller's node. NULL at depth 0.", FIELD(tree_row, parent),
     .references = "profile_tree"},
    {"depth", "How many nodes are above it.", FIELD(tree_row, depth)},
    FUNCTION(tree_row),
    SELF(tree_row),
    TOTAL(tree_row),
    {"position", "Order by this for an outline: each node, then its subtrees, heaviest first.",
     FIELD(tree_row, position)},
    ARGUMENTS(SHOWS_INLINED),
};

static const table TREE = {
    "profile_tree", "The call tree, with a node for each distinct path of functions.",
    COLUMNS(TREE_COLUMNS), .file_bytes_per_row = 1 << 9, COMPUTED_BY(call_tree_rows)};

static value folded_stack(const row *r) {
  span stack = folded_text(r->data);
  text_append(r->scratch, stack.at, stack.size);
  return text_value(r->scratch->items);
}

static const column FOLDED_COLUMNS[] = {
    EVENT(folded_row),
    {"stack", "root;...;leaf. In a name, a semicolon becomes a colon and a line break a space.",
     READ_BY(TYPE_TEXT, folded_stack), .flags = COLUMN_BULKY},
    {"samples", "Samples with exactly this stack.", FIELD(folded_row, self.samples)},
    {"weight", "Their period, bytes or value.", FIELD(folded_row, self.weight)},
    ARGUMENTS(SHOWS_INLINED),
};

static const table FOLDED = {
    "profile_folded", "Each distinct stack as one line of text, as flame graph tools read.",
    COLUMNS(FOLDED_COLUMNS), .file_bytes_per_row = 1 << 11, COMPUTED_BY(folded_stacks)};

static const column FLAME_GRAPH_COLUMNS[] = {
    EVENT(document),
    {"svg", "A self-contained SVG of under 2 MB, with tooltips, zoom and search.",
     FIELD(document, content.at)},
    ARGUMENTS(SHOWS_INLINED),
};

static const table FLAME_GRAPHS = {"profile_flamegraph", "A flame graph for each event.",
                                   COLUMNS(FLAME_GRAPH_COLUMNS), COMPUTED_BY(flame_graphs)};

static value document_bytes(const row *r) {
  const document *d = r->data;
  return blob_value(d->content.at, d->content.size);
}

static const column PPROF_COLUMNS[] = {
    EVENT(document),
    {"data", "Gzipped profile.proto, with two sample types: samples, and by default the event.",
     READ_BY(TYPE_BLOB, document_bytes), .flags = COLUMN_BULKY},
    ARGUMENTS(
        "1 adds source files, lines and inlined functions, as is the default for a pprof file."),
};

static const table PPROF = {"profile_pprof", "A profile for Go's pprof for each event.",
                            COLUMNS(PPROF_COLUMNS), COMPUTED_BY(pprof_profiles)};

const table *const ANALYSIS_TABLES[] = {&FUNCTIONS, &LINES,        &CALLS, &TREE,
                                        &FOLDED,    &FLAME_GRAPHS, &PPROF, NULL};
