#include "base/time_text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"
#define SECOND INT64_C(1000000000)

static const char *after_spaces(const char *text) { return text + strspn(text, " "); }

// ---- Durations ----

int64_t time_unit_ns(const char *name) {
  static const struct {
    const char *names[7];
    int64_t ns;
  } UNITS[] = {
      {{"ns", "nsec", "nanos", "nanosecond", "nanoseconds"}, 1},
      {{"us", "\u00b5s", "\u03bcs", "usec", "micros", "microsecond", "microseconds"}, 1000},
      {{"ms", "msec", "msecs", "millis", "millisecond", "milliseconds"}, 1000000},
      {{"s", "sec", "secs", "second", "seconds"}, SECOND},
      {{"m", "min", "minute", "minutes"}, 60 * SECOND},
      {{"h", "hour", "hours"}, 3600 * SECOND},
  };
  for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
    for (size_t j = 0; j < COUNT_OF(UNITS->names) && UNITS[i].names[j]; j++) {
      if (strcasecmp(name, UNITS[i].names[j]) == 0) return UNITS[i].ns;
    }
  }
  return 0;
}

// The digits after a decimal mark, in that unit.
static int64_t read_fraction(const char **at, int64_t unit_ns) {
  size_t count = strspn(*at, DIGITS);
  double fraction = 0;
  for (size_t i = count; i--;) fraction = (fraction + ((*at)[i] - '0')) / 10;
  *at += count;
  return (int64_t)(fraction * (double)unit_ns + 0.5);
}

// Scripts print short durations as 5e-05.
static const char *read_exponent(const char *at, int *exponent) {
  enum { MOST_DIGITS = 2 };
  if (*at != 'e' && *at != 'E') return at;
  const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
  size_t count = strspn(digits, DIGITS);
  if (!count || count > MOST_DIGITS) return at;
  *exponent = (int)strtol(at + 1, NULL, 10);
  return digits + count;
}

bool duration_parse_in(const char *text, int64_t unit_ns, int64_t *ns) {
  size_t whole = strspn(text, DIGITS);
  const char *fraction = text + whole + (text[whole] == '.');
  size_t decimals = strspn(fraction, DIGITS);
  int exponent = 0;
  const char *unit = after_spaces(read_exponent(fraction + decimals, &exponent));
  if (*unit) unit_ns = time_unit_ns(unit);
  if (whole + decimals == 0 || !unit_ns) return false;
  // Its 64 bits hold a Unix time in nanoseconds, which a double would round.
  long double number = 0, scale = (long double)unit_ns;
  for (; exponent > 0; exponent--) scale *= 10;
  for (; exponent < 0; exponent++) scale /= 10;
  for (size_t i = 0; i < whole; i++) number = number * 10 + (text[i] - '0');
  number *= scale;
  if (number >= 0x1p62L || scale >= 0x1p62L) return false;
  long double part = 0;
  for (size_t i = decimals; i--;) part = (part + (fraction[i] - '0')) / 10;
  int64_t floor = (int64_t)number;
  *ns = floor + (int64_t)(number - (long double)floor + part * scale + 0.5L);
  return true;
}

bool duration_parse(const char *text, int64_t *ns) { return duration_parse_in(text, SECOND, ns); }

static bool read_clock_duration(const char *text, int64_t *ns) {
  struct tm parts = {0};
  const char *rest = strptime(text, "%H:%M:%S", &parts);
  if (!rest) return false;
  *ns = ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * SECOND;
  if (*rest == '.' || *rest == ',') rest++, *ns += read_fraction(&rest, SECOND);
  return !*rest;
}

// Each has a smaller unit than the one before.
static bool add_up_parts(const char *at, int64_t *ns) {
  *ns = 0;
  for (int64_t last_unit = INT64_MAX, part; *at;) {
    char word[64];
    size_t number = strspn(at, DIGITS ". "), size = number + strcspn(at + number, DIGITS " ");
    if (size >= sizeof word) return false;
    *(char *)mempcpy(word, at, size) = 0;
    int64_t unit = time_unit_ns(word + number);
    if (unit >= last_unit || !duration_parse_in(word, 0, &part)) return false;
    if ((*ns += part) >= INT64_C(1) << 62) return false;
    last_unit = unit;
    at = after_spaces(at + size);
  }
  return true;
}

bool duration_parse_in_parts(const char *text, bool allows_clock, int64_t *ns) {
  static const char *const LEADS[] = {"PT", "P0DT", "0 days "};
  for (size_t i = 0; i < COUNT_OF(LEADS); i++) {
    if (strncmp(text, LEADS[i], strlen(LEADS[i])) == 0) text += strlen(LEADS[i]);
  }
  return *text && (add_up_parts(text, ns) || (allows_clock && read_clock_duration(text, ns)));
}

// ---- Times of day ----

// glibc's strptime() knows the English names in every locale.
static const char *read_date(const char *text, date_order order, struct tm *parts) {
  enum { FIRST_YEAR = 1970 - 1900, LAST_YEAR = 2261 - 1900 };  // That nanoseconds reach.
  const char *slashed = order == DAY_FIRST ? "%d/%m/%Y" : "%m/%d/%Y";
  const char *dashed = order == DAY_FIRST ? "%d-%m-%Y" : "%m-%d-%Y";
  const char *forms[] = {"%Y-%m-%d", "%Y/%m/%d",     "%Y.%m.%d",     "%d.%m.%Y", slashed,
                         dashed,     "%d/%b/%Y",     "%d-%b-%Y",     "%d %b %Y", "%b %d, %Y",
                         "%b %d %Y", "%a, %d %b %Y", "%a, %b %d, %Y"};
  bool is_compact = strspn(text, DIGITS) == sizeof "20240506" - 1;
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    const char *rest = strptime(text, is_compact ? "%Y%m%d" : forms[i], parts);
    if (rest && parts->tm_year >= FIRST_YEAR && parts->tm_year <= LAST_YEAR) return rest;
  }
  return NULL;
}

static const char *read_clock(const char *text, struct tm *parts, int64_t *fraction) {
  bool is_compact = strspn(text, DIGITS) == sizeof "070809" - 1;
  const char *rest = strptime(text, is_compact ? "%H%M%S" : "%H:%M:%S", parts);
  if (!rest) {
    rest = strptime(text, "%H:%M", parts);
  } else if ((*rest == '.' || *rest == ',') && strspn(rest + 1, DIGITS)) {
    rest++;
    *fraction = read_fraction(&rest, SECOND);
  }
  if (!rest) return NULL;
  rest = after_spaces(rest);
  bool is_late = strncasecmp(rest, "PM", 2) == 0;
  if (!is_late && strncasecmp(rest, "AM", 2) != 0) return rest;
  if (parts->tm_hour < 1 || parts->tm_hour > 12) return NULL;
  parts->tm_hour = parts->tm_hour % 12 + (is_late ? 12 : 0);
  return after_spaces(rest + 2);
}

// A name other than UTC's is ambiguous, so it is allowed only after an offset, as Go writes it.
static bool read_zone(const char *text, struct tm *parts) {
  if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0) text += 3;
  if (!*after_spaces(text) || strcmp(text, "z") == 0) return true;
  const char *rest = strptime(text, "%z", parts);
  if (rest && *rest == ' ') rest += strspn(rest, " ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return rest && !*rest;
}

bool time_of_day_parse_as(const char *text, date_order order, int64_t *unix_ns) {
  if (!text[strspn(text, DIGITS ".,")]) return false;  // Sooner than each form would tell.
  struct tm parts = {0};
  int64_t fraction = 0;
  const char *rest = read_date(after_spaces(text), order, &parts);
  size_t gap = rest ? strspn(rest, "Tt ,:@_") : 0;
  if (!gap || !(rest = read_clock(rest + gap, &parts, &fraction))) return false;
  if (!read_zone(rest, &parts)) return false;
  // timegm() would make 30 February a day in March.
  struct tm midnight = {.tm_year = parts.tm_year, .tm_mon = parts.tm_mon, .tm_mday = parts.tm_mday};
  int64_t seconds = timegm(&midnight) - parts.tm_gmtoff;
  if (midnight.tm_mday != parts.tm_mday) return false;
  seconds += (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec;
  *unix_ns = seconds * SECOND + fraction;
  return true;
}

bool time_of_day_parse(const char *text, int64_t *unix_ns) {
  int64_t other;
  if (!time_of_day_parse_as(text, DAY_FIRST, unix_ns)) {
    return time_of_day_parse_as(text, MONTH_FIRST, unix_ns);
  }
  bool has_year_first = strspn(text, DIGITS) > 2;
  return has_year_first || !time_of_day_parse_as(text, MONTH_FIRST, &other) || other == *unix_ns;
}
