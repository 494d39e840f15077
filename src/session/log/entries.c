// How a column writes numbers and dates may show only in a later line, so there are two passes.
#include "session/log/entries.h"

#include <strings.h>

#include "base/map.h"
#include "base/time_text.h"
#include "io/csv_rows.h"
#include "io/lines.h"
#include "session/log/header.h"
#include "session/log/numbers.h"

#define DIGITS "0123456789"

typedef struct {
  log_entries *entries;
  log_header header;
  number_style styles[LOG_ROLES];
  bool has_order[2];  // By date_order: some date can only be in that.
  bool has_numeric_tid;
  const char *first_fault;
  text joined, plain, json;
} log_reader;

static const char *cell_of(const log_reader *r, const csv_row *row, log_role role) {
  return r->header.places[role] < row->count ? row->cells[r->header.places[role]] : "";
}

static const char *column_of(const log_reader *r, log_role role) {
  return r->header.names.items[r->header.places[role]];
}

static _Noreturn void refuse(const log_reader *r, log_role role, const char *cell,
                             const char *why) {
  fail(FAIL_INPUT, "'%.100s' in the column %.100s %s", cell, column_of(r, role), why);
}

// Returns false, for a line that is skipped.
static bool skip(log_reader *r, log_role role, const char *cell, const char *why) {
  if (!r->first_fault) {
    r->first_fault = mem_printf("'%.100s' in the column %.100s %s", cell, column_of(r, role), why);
  }
  return false;
}

// With the day of another column, if it has only a time.
static const char *moment_of(log_reader *r, const csv_row *row, log_role role) {
  const char *cell = cell_of(r, row, role), *day = cell_of(r, row, LOG_DATE);
  if (!*day || cell[strspn(cell, DIGITS)] != ':') return cell;
  r->joined.count = 0;
  text_printf(&r->joined, "%s %s", day, cell);
  return r->joined.items;
}

// ---- The first pass ----

static void survey_row(const csv_row *row, void *context) {
  log_reader *r = context;
  for (log_role role = 0; role < LOG_ROLES; role++) {
    number_style_note(&r->styles[role], cell_of(r, row, role));
  }
  const char *start = moment_of(r, row, LOG_START);
  int64_t unused;
  if (strspn(start, DIGITS) <= 2) {
    bool by_day = time_of_day_parse_as(start, DAY_FIRST, &unused);
    bool by_month = time_of_day_parse_as(start, MONTH_FIRST, &unused);
    if (by_day != by_month) r->has_order[by_day ? DAY_FIRST : MONTH_FIRST] = true;
  }
  r->has_numeric_tid |= is_digit(*cell_of(r, row, LOG_TID));
}

// ---- Cells ----

static bool make_plain(log_reader *r, log_role role, const char *cell) {
  number_reading reading = number_make_plain(&r->styles[role], cell, &r->plain);
  if (reading == NUMBER_AMBIGUOUS) {
    refuse(r, role, cell, "may have decimals or thousands: write a decimal point, and no groups");
  }
  return reading == NUMBER_PLAIN;
}

// Of these units, only one puts a number between 2001 and 2116.
static bool read_unix_time(const char *number, int64_t *ns) {
  for (int64_t unit_ns = 1; unit_ns <= 1000000000; unit_ns *= 1000) {
    if (duration_parse_in(number, unit_ns, ns) && *ns >= FIRST_UNIX_NS) return true;
  }
  return false;
}

static bool read_moment(log_reader *r, const csv_row *row, log_role role, int64_t *ns) {
  const char *cell = moment_of(r, row, role);
  if (time_of_day_parse(cell, ns)) return true;
  date_order order = r->has_order[DAY_FIRST] ? DAY_FIRST : MONTH_FIRST;
  if (time_of_day_parse_as(cell, order, ns)) {
    if (r->has_order[DAY_FIRST] != r->has_order[MONTH_FIRST]) return true;
    refuse(r, role, cell, "may begin with the day or the month: write it as 2024-05-06 07:08:09");
  }
  if (!make_plain(r, role, cell) || !duration_parse_in(r->plain.items, 1, ns)) {
    return skip(r, role, cell, "is no time such as 2024-05-06T07:08:09.5Z or 1714979289.5");
  }
  const char *number = r->plain.items, *rest = number + strspn(number, DIGITS ".");
  if (*rest == 'e' || *rest == 'E') refuse(r, role, cell, "has been rounded: save all its digits");
  int64_t unit_ns = r->header.unit_ns[role];
  if (*rest || unit_ns) {
    return duration_parse_in(number, unit_ns, ns) ||
           skip(r, role, cell, "is too large for its unit");
  }
  if (read_unix_time(number, ns)) return true;
  return skip(r, role, cell,
              "is no Unix time: for the trace's own clock, give the column a unit, as in start_ns");
}

static bool read_duration(log_reader *r, const csv_row *row, log_entry *e) {
  if (r->header.places[LOG_END] != NO_ID) {
    int64_t end;
    if (!read_moment(r, row, LOG_END, &end)) return false;
    e->dur = end - e->start;
    return e->dur >= 0 || skip(r, LOG_END, cell_of(r, row, LOG_END), "is before the start");
  }
  const char *cell = cell_of(r, row, LOG_DURATION);
  if (make_plain(r, LOG_DURATION, cell)) {
    if (duration_parse_in(r->plain.items, r->header.unit_ns[LOG_DURATION], &e->dur)) return true;
    if (!r->header.unit_ns[LOG_DURATION] && duration_parse_in(r->plain.items, 1, &e->dur)) {
      refuse(r, LOG_DURATION, cell, "has no unit: put one in the header, as in duration_ms");
    }
  }
  // Under that name, 12:00:00 is more likely a time of day.
  bool allows_clock = strcasecmp(column_of(r, LOG_DURATION), "time") != 0;
  return duration_parse_in_parts(cell, allows_clock, &e->dur) ||
         skip(r, LOG_DURATION, cell, "is no duration");
}

// A tid is whole, so a mark that is followed by three digits can only group them.
static bool read_tid(log_reader *r, const char *cell, int64_t *tid) {
  *tid = NO_VALUE;
  if (!*cell || strcmp(cell, "-") == 0) return true;
  bool has_point = strchr(cell, '.');
  number_style grouped = {.has_point = !has_point, .has_comma = has_point};
  if (number_make_plain(&grouped, cell, &r->plain) == NUMBER_PLAIN) {
    span whole = {r->plain.items, strcspn(r->plain.items, ".")};
    const char *rest = whole.at + whole.size;
    if (!rest[strspn(rest, ".0")] && parse_number(whole, tid)) return true;
  }
  return skip(r, LOG_TID, cell, "is no thread id");
}

static bool is_json_number(const char *cell) {
  cell += *cell == '-';
  size_t whole = strspn(cell, DIGITS);
  size_t decimals = cell[whole] == '.' ? strspn(cell + whole + 1, DIGITS) : 0;
  enum { EXACT_DIGITS = 15 };
  return whole && whole + decimals <= EXACT_DIGITS && (whole == 1 || *cell != '0') &&
         !cell[whole + (decimals ? decimals + 1 : 0)];
}

static bool is_argument(const log_header *h, size_t place) {
  for (log_role role = 0; role < LOG_ROLES; role++) {
    if (h->places[role] == place) return false;
  }
  return *h->names.items[place];
}

static const char *arguments_of(log_reader *r, const csv_row *row) {
  text *json = &r->json;
  json->count = 0;
  for (size_t i = 0; i < min_u64(row->count, r->header.names.count); i++) {
    const char *name = r->header.names.items[i], *cell = row->cells[i];
    if (!*cell || !is_argument(&r->header, i)) continue;
    text_puts(json, json->count ? "," : "{");
    text_append_json(json, name, strlen(name));
    text_puts(json, ":");
    is_json_number(cell) ? text_puts(json, cell) : text_append_json(json, cell, strlen(cell));
  }
  if (!json->count) return NULL;
  text_puts(json, "}");
  return intern_string(&r->entries->strings, json->items);
}

// ---- The second pass ----

// A separator without quotes shifts the cells after it, and a cut drops them.
static bool has_its_cells(log_reader *r, const csv_row *row) {
  size_t count = row->count, wanted = r->header.names.count;
  while (count > wanted && !*row->cells[count - 1]) count--;
  while (wanted > count && !*r->header.names.items[wanted - 1]) wanted--;
  return count == wanted || (count < wanted && row->is_ended) ||
         skip(r, LOG_START, cell_of(r, row, LOG_START),
              "is in a line with another number of cells than the header");
}

static void read_row(const csv_row *row, void *context) {
  log_reader *r = context;
  log_entries *entries = r->entries;
  // Logs that were joined have their headers still.
  if (ends_with(cell_of(r, row, LOG_START), column_of(r, LOG_START))) return;
  log_entry e = {0};
  if (!has_its_cells(r, row) || !read_moment(r, row, LOG_START, &e.start) ||
      !read_duration(r, row, &e) || !read_tid(r, cell_of(r, row, LOG_TID), &e.tid)) {
    entries->bad_lines++;
    return;
  }
  const char *name = cell_of(r, row, LOG_NAME);
  e.name = intern_string(&entries->strings, *name ? name : "request");
  e.args = arguments_of(r, row);
  if (e.dur > entries->longest) entries->longest = e.dur;
  vec_push(&entries->by_start, (pair){signed_key(e.start), entries->all.count});
  vec_push(&entries->all, e);
}

// Starts in whole seconds were rounded if a thread has the same one twice.
static uint64_t count_misplaced(const log_entries *entries) {
  enum { SECOND = 1000000000 };
  map starts = {0};
  bool is_whole = true;
  uint64_t brief = 0;
  for (size_t i = 0; is_whole && i < entries->all.count; i++) {
    checkpoint_at(i);
    const log_entry *e = &entries->all.items[i];
    is_whole = e->start % SECOND == 0;
    brief += e->dur < SECOND;
    map_put(&starts, (uint64_t)e->start, (uint64_t)e->tid, 0);
  }
  bool is_rounded = is_whole && starts.count < entries->all.count;
  map_free(&starts);
  return is_rounded ? brief : 0;
}

void log_entries_read(log_entries *into, source *input) {
  log_reader r = {into, .header = log_header_find(input)};
  log_header *h = &r.header;
  for (log_role role = 0; role < LOG_ROLES; role++) r.styles[role].is_local = h->separator == ';';
  csv_read_rows(h->rows, h->separator, survey_row, &r);
  if (!r.has_numeric_tid) h->places[LOG_TID] = NO_ID;  // It has the names of threads.
  csv_read_rows(h->rows, h->separator, read_row, &r);
  if (source_damage(input)) into->bad_lines++;
  if (r.first_fault && !into->all.count) fail(FAIL_INPUT, "%s", r.first_fault);
  into->misplaced_lines = count_misplaced(into);
  sort_pairs(&into->by_start, &(sorter){0});
}
