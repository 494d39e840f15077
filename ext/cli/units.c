#include "units.h"

#include <math.h>

#include "analysis/amount.h"
#include "page.h"

const char *grouped(int64_t number) {
  text out = {0};
  put_count(&out, number);
  return out.items;
}

const char *counted(int64_t number, const char *noun) {
  return mem_printf("%s %s%s", grouped(number), noun, number == 1 ? "" : "s");
}

static bool has_scale(const char *unit) {
  return unit && (!strcmp(unit, "bytes") || !strcmp(unit, "nanoseconds") ||
                  !strcmp(unit, "microseconds") || !strcmp(unit, "milliseconds"));
}

// Counts of cycles run to twelve digits, which a column has no room for.
const char *amount(double value, const char *unit) {
  static const char *const MULTIPLES[] = {"", " k", " M", " G", " T", " P", " E"};
  if (value == 0) return "0";
  size_t steps = 0;
  if (!has_scale(unit) && fabs(value) >= 1e6) {
    for (; fabs(value) >= 1000 && steps + 1 < COUNT_OF(MULTIPLES); steps++) value /= 1000;
  }
  text out = {0};
  put_amount(&out, value, has_scale(unit) ? unit : NULL);
  text_puts(&out, MULTIPLES[steps]);
  return out.items;
}

const char *amount_with_unit(double value, const char *unit) {
  bool is_plain = !unit || has_scale(unit) || !strcmp(unit, "count") || !strcmp(unit, "samples");
  return is_plain ? amount(value, unit) : mem_printf("%s %s", amount(value, unit), quoted(unit));
}

const char *percent(double value) {
  if (value == 0) return "0%";
  if (value > 0 && value < 0.005) return "<0.01%";
  return mem_printf("%.*f%%", fabs(value) < 0.095 ? 2 : 1, value);
}
