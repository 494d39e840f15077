#include "choice.h"

#include <regex.h>

#include "page.h"
#include "units.h"

enum { MOST_LISTED = 12 };

// The name that the analyses give the unnamed frames of a mapping. rtrim() strips the base name
// from the path, and so tells where it starts.
#define PLACEHOLDER(path)                                                        \
  "'[' || coalesce(nullif(substr(" path ", length(rtrim(" path ", replace(" path \
  ", '/', '')))"                                                                 \
  " + 1), ''), 'unknown') || ']'"

// ---- Events ----

// Asking for `self_samples > 0` lets the table look at leaves alone, which would be work done twice
// before a question about totals.
static const char *totals_query(const request *r, const char *from) {
  return sql(
      "SELECT event, unit, sum(self_samples) AS samples, sum(self_weight) AS weight,\n"
      "  total(self_weight) FILTER (WHERE name GLOB '[[]*]' AND name IN ('[unknown]',\n"
      "    " PLACEHOLDER("mapping_name") ")) AS unnamed_weight,\n"
      "  count(*) AS functions\n"
      "FROM %s %s GROUP BY event, unit ORDER BY min(rowid)",
      from, r->self ? "self_samples > 0" : "(self_samples OR self_weight)");
}

const char *inlined_argument(const request *r) {
  return r->inlined == NO_VALUE ? "" : r->inlined ? ", 1" : ", 0";
}

const char *events_query(const request *r) {
  if (r->inlined == NO_VALUE) return totals_query(r, "profile_function WHERE");
  return totals_query(r, sql("profile_function(NULL%s) WHERE", inlined_argument(r)));
}

static const char *label_of(record event) { return text_or(event, "event", ""); }

// The event's rows of profile_sample. Where two units share a name, the analyses add the unit to
// it.
static const char *event_test(const choice *c) {
  if (!c->unit || !ends_with(c->event, mem_printf(" (%s)", c->unit)))
    return sql("event = %Q", c->event);
  return sql("%Q IN (event, event || ' (' || unit || ')')", c->event);
}

static const char *as_is(const char *name) { return name; }

static const char *listed(const word_list *names, const char *(*show)(const char *)) {
  text out = {0};
  for (size_t i = 0; i < min_u64(names->count, MOST_LISTED); i++) {
    text_printf(&out, "%s%s", i ? ", " : "", show(names->items[i]));
  }
  if (names->count > MOST_LISTED) text_printf(&out, " and %zu more", names->count - MOST_LISTED);
  return out.count ? out.items : "none";
}

static word_list labels_but(const result *events, size_t left_out) {
  word_list labels = {0};
  for (size_t i = 0; i < events->count; i++) {
    if (i != left_out) vec_push(&labels, label_of(row_of(events, i)));
  }
  return labels;
}

// By its name, or by a part of just one name: "cycles" for "cycles:u".
static size_t find_event(const result *events, const char *wanted) {
  word_list labels = labels_but(events, SIZE_MAX);
  size_t found = 0, matches = 0;
  for (size_t i = 0; i < labels.count; i++) {
    if (strcmp(labels.items[i], wanted) == 0) return i;
    if (strcasestr(labels.items[i], wanted)) found = i, matches++;
  }
  if (matches == 1) return found;
  fail(FAIL_USAGE, "--event %.200s: %s; the events are %s", wanted,
       matches ? "more than one event has that in its name" : "no such event",
       listed(&labels, as_is));
}

choice choose_event(const request *r) {
  const result *events = database_ask(events_query(r));
  record whole = row_of(events, r->event && events->count ? find_event(events, r->event) : 0);
  return (choice){r, events, whole, whole, text_of(whole, "event"), text_of(whole, "unit"), false};
}

const char *why_no_samples(void) {
  static const char *const OTHER_TABLES[] = {"etm_v4_trace", "spe_record", "jit_code",   "sched",
                                             "event_record", "counter",    "perf_sample"};
  for (size_t i = 0; i < COUNT_OF(OTHER_TABLES); i++) {
    const char *table = OTHER_TABLES[i];
    if (!database_ask(sql("SELECT 1 FROM %s LIMIT 1", table))->count) continue;
    return mem_printf("no samples with stacks, but rows in %s: try sql %s", table,
                      i == 0 ? "-q etm_functions" : sql("-c 'SELECT * FROM %s'", table));
  }
  return "no samples: the program may have been idle, or have ended before the first";
}

// ---- Processes and threads ----

typedef struct {
  const char *table, *id, *number;
} task_kind;

static const task_kind PROCESSES = {"process", "upid", "pid"}, THREADS = {"thread", "utid", "tid"};

static _Noreturn void fail_no_task(const task_kind *kind, const char *wanted) {
  const result *known = database_ask(sql(
      "SELECT coalesce(t.name, t.%s) AS name FROM (SELECT %s, sum(samples) AS samples "
      "FROM profile_sample GROUP BY 1) JOIN %s t USING (%s) WHERE coalesce(t.name, t.%s) NOTNULL "
      "GROUP BY 1 ORDER BY sum(samples) DESC",
      kind->number, kind->id, kind->table, kind->id, kind->number));
  word_list names = {0};
  for (size_t i = 0; i < known->count; i++) vec_push(&names, text_of(row_of(known, i), "name"));
  fail(FAIL_USAGE, "--%s %.200s: no such %s; those with samples are: %s", kind->table, wanted,
       kind->table, listed(&names, as_is));
}

static void add_tasks(text *where, const task_kind *kind, const word_list *wanted) {
  if (!wanted->count) return;
  text_printf(where, "\n  AND %s IN (SELECT %s FROM %s WHERE ", kind->id, kind->id, kind->table);
  for (size_t i = 0; i < wanted->count; i++) {
    const char *word = wanted->items[i], *test = sql("name = %Q", word);
    if (strpbrk(word, "*?")) test = sql("%s OR name GLOB %Q", test, word);
    if (!word[strspn(word, "0123456789")]) test = sql("%s = %s OR %s", kind->number, word, test);
    if (!database_ask(sql("SELECT 1 FROM %s WHERE %s LIMIT 1", kind->table, test))->count) {
      fail_no_task(kind, word);
    }
    text_printf(where, "%s%s", i ? " OR " : "", test);
  }
  text_puts(where, ")");
}

// ---- Time ----

static void add_moment(text *where, const char *comparison, moment m) {
  if (!m.written) return;
  text_printf(where, "\n  AND ts %s %s %lld",
              m.is_time_of_day
                  ? "+ (SELECT wall_offset FROM trace_file WHERE id = s.trace_file_id)"
                  : "- (SELECT start_ts FROM trace_bounds WHERE trace_file_id = s.trace_file_id)",
              comparison, (long long)m.ns);
}

// ---- Stacks ----

// A name that was copied from a table is also found as it is, so "[unknown]" and "operator[]" are
// not read as expressions.
static bool is_expression(const char *pattern) {
  regex_t compiled;
  bool is_placeholder = *pattern == '[' && ends_with(pattern, "]") && !strstr(pattern, "][");
  if (is_placeholder || !strpbrk(pattern, ".[]()*+?{}|^$\\")) return false;
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0) return false;
  regfree(&compiled);
  return true;
}

static const char *name_test(const char *pattern) {
  const char *test = sql("instr(name, %Q) OR instr(short_name(name), %Q)", pattern, pattern);
  return is_expression(pattern) ? sql("%s OR name REGEXP %Q", test, pattern) : test;
}

// Lines are dear to read from DWARF, so inlined functions count only where they are shown.
static bool shows_inlined(const request *r) {
  if (r->inlined != NO_VALUE) return r->inlined;
  return database_ask("SELECT 1 FROM trace_file WHERE shows_inlined LIMIT 1")->count;
}

// Makes a table of the callsites whose stack holds a matching function, and returns its name.
static const char *find_stacks(const request *r, const char *flag, size_t number,
                               const char *pattern) {
  const char *table =
      number ? mem_printf("%s_stacks_%zu", flag, number + 1) : mem_printf("%s_stacks", flag);
  const char *inlined = "";
  if (shows_inlined(r)) {
    inlined =
        sql("\n  OR symbol_set_id IN (SELECT symbol_set_id FROM stack_profile_symbol WHERE %s)",
            name_test(pattern));
  }
  // clang-format off
  database_run(sql(
      "CREATE TEMP TABLE IF NOT EXISTS %s AS\n"
      "WITH RECURSIVE frames AS (\n"
      "  SELECT f.id, %scoalesce(f.deobfuscated_name, nullif(f.name, ''),\n"
      "    " PLACEHOLDER("m.name") ") AS name\n"
      "  FROM stack_profile_frame f LEFT JOIN stack_profile_mapping m ON m.id = f.mapping\n"
      "), below(id) AS (\n"
      "  SELECT id FROM stack_profile_callsite\n"
      "  WHERE frame_id IN (SELECT id FROM frames WHERE %s%s)\n"
      "  UNION SELECT c.id FROM below JOIN stack_profile_callsite c ON c.parent_id = below.id\n"
      ")\n"
      "SELECT id FROM below",
      table, *inlined ? "f.symbol_set_id, " : "", name_test(pattern), inlined));
  // clang-format on
  if (database_ask(sql("SELECT 1 FROM %s LIMIT 1", table))->count) return table;
  if (strcmp(flag, "focus") == 0) fail(FAIL_USAGE, "--focus %.200s: no function matches", pattern);
  warn("--ignore %.200s: no function matches", pattern);
  return table;
}

// ---- All together ----

static const char *conditions(const request *r) {
  static text where;  // Worked out once, as diff asks for each side.
  if (where.items) return where.items;
  text_puts(&where, "");
  add_tasks(&where, &PROCESSES, &r->processes);
  add_tasks(&where, &THREADS, &r->threads);
  add_moment(&where, ">=", r->from);
  add_moment(&where, "<", r->to);
  // The plus keeps SQLite from looking up the samples of each callsite in turn.
  for (size_t i = 0; i < r->focus.count; i++) {
    text_printf(&where, "\n  AND +callsite_id IN %s",
                find_stacks(r, "focus", i, r->focus.items[i]));
  }
  for (size_t i = 0; i < r->ignore.count; i++) {
    text_printf(&where, "\n  AND callsite_id NOT IN %s",
                find_stacks(r, "ignore", i, r->ignore.items[i]));
  }
  return where.items;
}

const char *choice_set_query(const choice *c, const char *more) {
  return sql(
      "SELECT sample_set(callsite_id, weight, samples, unit) AS samples, count(*) AS costs\n"
      "FROM profile_sample s WHERE %s%s%s",
      event_test(c), conditions(c->request), more ? sql("\n  AND %s", more) : "");
}

static _Noreturn void fail_nothing_chosen(const choice *c) {
  const request *r = c->request;
  const char *why = "";
  if (r->from.written || r->to.written) {
    record times =
        row_of(database_ask(sql(
                   "SELECT (SELECT max(end_ts - start_ts) FROM trace_bounds) AS length,"
                   " (SELECT min(start_time) FROM trace_file WHERE wall_offset NOTNULL) AS start,"
                   " EXISTS (SELECT 1 FROM profile_sample WHERE %s AND ts NOTNULL) AS is_timed",
                   event_test(c))),
               0);
    if (!integer_of(times, "is_timed")) {
      why = ": its samples have no times";
    } else if (!r->from.is_time_of_day && !r->to.is_time_of_day) {
      why = mem_printf("; the trace lasts %s", amount(real_of(times, "length"), "nanoseconds"));
    } else if (text_of(times, "start")) {
      why = mem_printf("; the trace starts at %s", text_of(times, "start"));
    } else {
      why = ": the trace does not tell the time of day; record with perf record -k mono";
    }
  }
  fail(FAIL_USAGE, "the options leave no sample of %.200s%s", c->event, why);
}

choice choose_samples(const request *r) {
  choice c = choose_event(r);
  c.is_set = c.events->count && *conditions(r);
  if (!c.is_set) return c;
  database_run(sql("CREATE TEMP TABLE chosen AS\n%s", choice_set_query(&c, NULL)));
  const char *from = choice_from(&c, "profile_function", "", inlined_argument(r));
  c.part = row_of(database_ask(totals_query(r, sql("%s AND", from))), 0);
  if (!c.part.of->count) fail_nothing_chosen(&c);
  return c;
}

const char *choice_from(const choice *c, const char *table, const char *before, const char *after) {
  if (c->is_set) {
    return sql("%s(%s(SELECT samples FROM chosen)%s)\nWHERE event IS NULL", table, before, after);
  }
  if (*after) table = sql("%s(%sNULL%s)", table, before, after);
  if (*before && !*after) table = sql("%s(%sNULL)", table, before);
  return sql("%s\nWHERE event = %Q", table, c->event);
}

const char *choice_event_column(const choice *c) {
  return c->is_set ? sql("%Q AS event", c->event) : "event";
}

void choice_print_heading(const choice *c) {
  int64_t samples = integer_of(c->part, "samples"), all = integer_of(c->whole, "samples");
  double weight = real_of(c->part, "weight"), whole = real_of(c->whole, "weight");
  text line = {0};
  text_printf(&line, "%s: ", quoted(label_of(c->whole)));
  if (weight != (double)samples) text_printf(&line, "%s in ", amount_with_unit(weight, c->unit));
  text_puts(&line, counted(samples, "sample"));
  if (samples != all && whole > 0) {
    text_printf(&line, ", chosen from %s (%s)",
                whole == (double)all ? grouped(all) : amount(whole, c->unit),
                percent(100 * weight / whole));
  }
  page_heading("%s", line.items);
}

void choice_tell_others(const choice *c) {
  word_list others = labels_but(c->events, c->whole.index);
  if (!others.count || c->request->event) return;
  if (is_for_script(c->request) || c->request->command == EXPORT) {
    warn("this is %s alone; also recorded, for --event: %s", label_of(c->whole),
         listed(&others, as_is));
  } else {
    page_say(DIM, "Also recorded, for --event: %s.", listed(&others, quoted));
  }
}
