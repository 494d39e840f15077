#include "choice.h"

#include "page.h"
#include "units.h"

enum { MOST_LISTED = 12 };

// ---- The flags as SQL ----

// The value of `samples` is a query.
static const char *value_of(const char *key, const char *value) {
  if (strcmp(key, "samples") != 0) return sql("%Q", value);
  size_t size = strlen(value);
  while (size && strchr("; \n", value[size - 1])) size--;
  return mem_printf("(%.*s)", (int)size, value);
}

const char *selection_with(const request *r, const char *left_out, const char *more) {
  text list = {0};
  for (size_t i = 0; i < r->selection.count; i += 2) {
    const char *key = r->selection.items[i];
    if (left_out && strcmp(key, left_out) == 0) continue;
    text_printf(&list, "%s'%s', %s", list.count ? ", " : "", key,
                value_of(key, r->selection.items[i + 1]));
  }
  if (more) text_printf(&list, "%s%s", list.count ? ", " : "", more);
  return list.count ? mem_printf("selection(%s)", list.items) : "NULL";
}

static void try_selection(void *context) {
  database_ask(sql("SELECT %s", selection_with(context, "samples", NULL)));
}

void choice_check(const request *r) {
  static const char LEAD[] = "selection: ";
  failure why;
  if (!request_chooses(r) || tolerate(try_selection, (void *)r, &why)) return;
  if (starts_with(why.message, LEAD) && strstr(why.message, " takes ")) {
    fail(FAIL_USAGE, "--%s", why.message + strlen(LEAD));
  }
  fail_again(&why);
}

const char *inlined_argument(const request *r) {
  return r->inlined == NO_VALUE ? "" : r->inlined ? ", 1" : ", 0";
}

const char *choice_table(const choice *c, const char *table, const char *before,
                         const char *after) {
  if (!*before && !*after && strcmp(c->selection, "NULL") == 0) return table;
  return sql("%s(%s%s%s)", table, before, c->selection, after);
}

const char *choice_from(const choice *c, const char *table, const char *before, const char *after) {
  return sql("%s\nWHERE event %s %Q", choice_table(c, table, before, after), c->event ? "=" : "IS",
             c->event);
}

// ---- Events ----

static const char *name_of(record event) { return text_or(event, "name", ""); }

// The names of all but the first.
static const char *listed(const result *events, const char *(*show)(const char *)) {
  text out = {0};
  size_t count = events->count - 1;
  for (size_t i = 1; i <= min_u64(count, MOST_LISTED); i++) {
    text_printf(&out, "%s%s", out.count ? ", " : "", show(name_of(row_of(events, i))));
  }
  if (count > MOST_LISTED) text_printf(&out, " and %zu more", count - MOST_LISTED);
  return out.items;
}

static const result *events_of(const request *r, const char *selection) {
  return database_ask(
      sql("SELECT name, unit, samples, weight, files, counted, has_estimated_stacks\n"
          "FROM profile_event(%s%s)",
          selection, inlined_argument(r)));
}

static const char *only_event(const request *r) {
  const char *event = request_key(r, "event");
  return event ? sql("selection('event', %Q)", event) : "NULL";
}

static void take_event(choice *c, record event) {
  c->whole = c->part = event;
  c->event = text_of(event, "name");
  c->unit = text_of(event, "unit");
}

static void work_out(const choice *c, analysis a) {
  database_ask(sql("SELECT 1 FROM %s LIMIT 1", choice_table(c, a.table, "", a.arguments)));
}

// Every command needs the functions, if only for its warnings. After them the events cost nothing.
static choice choose(const request *r, const char *selection) {
  choice c = {r, selection, .events = NULL};
  work_out(&c, (analysis){"profile_function", inlined_argument(r)});
  c.events = events_of(r, r->narrows ? only_event(r) : selection);
  take_event(&c, row_of(c.events, 0));
  return c;
}

choice choose_event(const request *r) { return choose(r, only_event(r)); }

const char *why_no_samples(void) {
  static const char *const OTHER_TABLES[] = {"etm_v4_trace", "spe_record",  "jit_code", "sched",
                                             "event_record", "perf_sample", "counter"};
  for (size_t i = 0; i < COUNT_OF(OTHER_TABLES); i++) {
    const char *table = OTHER_TABLES[i];
    if (!database_ask(sql("SELECT 1 FROM %s LIMIT 1", table))->count) continue;
    return mem_printf("no samples with stacks, but rows in %s: try sql %s", table,
                      i == 0 ? "-q etm_functions" : sql("-c 'SELECT * FROM %s'", table));
  }
  return "no samples: the program may have been idle, or have ended before the first";
}

// ---- Samples ----

static const char *about_times(void) {
  const char *query =
      "SELECT (SELECT max(end_ts - start_ts) FROM trace_bounds) AS length,"
      " (SELECT min(start_time) FROM trace_file WHERE wall_offset NOTNULL) AS start";
  record times = row_of(database_ask(query), 0);
  return mem_printf("; the trace lasts %s%s%s", amount(real_of(times, "length"), "nanoseconds"),
                    text_of(times, "start") ? " and starts at " : "", text_or(times, "start", ""));
}

choice choose_samples(const request *r) {
  choice c = choose(r, selection_with(r, NULL, NULL));
  if (!r->narrows || !c.events->count) return c;
  const result *left = events_of(r, c.selection);
  if (!left->count) {
    fail(FAIL_USAGE, "the options leave no sample of %.200s%s", name_of(c.whole),
         request_key(r, "from") || request_key(r, "to") ? about_times() : "");
  }
  const char *usual = name_of(c.whole);
  take_event(&c, row_of(left, 0));
  if (strcmp(usual, name_of(c.part)) != 0 && !request_key(r, "file") && !request_key(r, "tag"))
    warn("the options leave no sample of %.200s, so this is %.200s", usual, name_of(c.part));
  for (size_t i = 0; i < c.events->count; i++) {
    record each = row_of(c.events, i);
    if (strcmp(name_of(each), name_of(c.part)) == 0 &&
        strcmp(text_or(each, "unit", ""), text_or(c.part, "unit", "")) == 0) {
      c.whole = each;
    }
  }
  c.events = left;
  return c;
}

choice choose_samples_for(const request *r, analysis of_stacks) {
  if (!r->show_sql) work_out(&(choice){r, .selection = selection_with(r, NULL, NULL)}, of_stacks);
  return choose_samples(r);
}

bool choice_is_call_graph(const choice *c) {
  return c->events && c->events->count && integer_of(c->whole, "has_estimated_stacks");
}

// ---- Telling of it ----

void choice_print_heading(const choice *c) {
  int64_t samples = integer_of(c->part, "samples"), all = integer_of(c->whole, "samples");
  double weight = real_of(c->part, "weight"), whole = real_of(c->whole, "weight");
  text line = {0};
  if (c->event) text_printf(&line, "%s: ", quoted(c->event));
  bool is_unsampled = c->events->count && !text_or(c->whole, "counted", NULL);
  bool is_count = c->unit && strcmp(c->unit, "count") == 0;
  if (is_unsampled) {
    text_puts(&line, is_count ? grouped(samples) : amount_with_unit(weight, c->unit));
  } else {
    if (weight != (double)samples) text_printf(&line, "%s in ", amount_with_unit(weight, c->unit));
    text_puts(&line, counted(samples, text_or(c->part, "counted", "sample")));
  }
  int64_t files = integer_of(c->part, "files");
  if (files > 1) text_printf(&line, " from %s", counted(files, "file"));
  if (c->request->narrows && (samples != all || weight != whole) && whole > 0) {
    text_printf(
        &line, ", chosen from %s (%s)",
        whole == (double)all && (is_count || !is_unsampled) ? grouped(all) : amount(whole, c->unit),
        percent(100 * weight / whole));
  }
  page_heading("%s", line.items);
}

void choice_tell_others(const choice *c) {
  if (c->events->count < 2) return;
  if (is_for_script(c->request) || c->request->command == EXPORT) {
    warn("this is %s alone; also recorded, for --event: %s", name_of(c->whole),
         listed(c->events, as_is));
  } else {
    page_say(DIM, "Also recorded, for --event: %s.", listed(c->events, quoted));
  }
}
