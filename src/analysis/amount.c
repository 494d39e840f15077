#include "analysis/amount.h"

#include <math.h>
#include <stdlib.h>

void put_count(text *out, int64_t number) {
  if (number <= -1000 || number >= 1000) {
    put_count(out, number / 1000);
    text_printf(out, ",%03d", abs((int)(number % 1000)));
  } else {
    text_printf(out, "%d", (int)number);
  }
}

void put_decimal(text *out, double number, int decimals) {
  long long unit = llround(pow(10, decimals)), scaled = llround(fabs(number) * (double)unit);
  text_printf(out, "%s%lld.%0*lld", number < 0 ? "-" : "", scaled / unit, decimals, scaled % unit);
}

void put_amount(text *out, double weight, const char *unit) {
  static const struct {
    const char *unit;
    double step;
    const char *names[7];
  } SCALES[] = {{"nanoseconds", 1000, {"ns", "\xc2\xb5s", "ms", "s"}},
                {"microseconds", 1000, {"\xc2\xb5s", "ms", "s"}},
                {"milliseconds", 1000, {"ms", "s"}},
                {"bytes", 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"}}};
  size_t steps = 0;
  for (size_t i = 0; unit && i < COUNT_OF(SCALES); i++) {
    if (strcmp(unit, SCALES[i].unit) != 0) continue;
    for (; fabs(weight) >= SCALES[i].step && SCALES[i].names[steps + 1]; steps++) {
      weight /= SCALES[i].step;
    }
    unit = SCALES[i].names[steps];
    break;
  }
  if (fabs(weight) < 100 && (steps || weight != floor(weight))) {
    put_decimal(out, weight, fabs(weight) < 10 ? 2 : 1);
  } else {
    put_count(out, weight >= 0x1p63 ? INT64_MAX : llround(weight));
  }
  if (unit) text_printf(out, " %s", unit);
}
