#include "import/folded/count.h"

#include <math.h>

#include "io/lines.h"

enum { BASE = 10, MAX_EXPONENT = 300 };

static bool take_sign(const char **at, const char *end) {
  bool negative = *at < end && **at == '-';
  *at += negative || (*at < end && **at == '+');
  return negative;
}

static bool take_exponent(const char *at, const char *end, int *exponent) {
  if ((*at++ | ' ') != 'e') return false;
  bool negative = take_sign(&at, end);
  if (at == end) return false;
  int size = 0;
  for (; at < end && is_digit(*at) && size <= MAX_EXPONENT; at++) size = size * BASE + (*at - '0');
  *exponent += negative ? -size : size;
  return at == end;
}

bool count_parse(span word, folded_count *count) {
  const char *at = word.at, *end = at + word.size;
  bool negative = take_sign(&at, end), in_fraction = false, has_digit = false;
  folded_count c = {0};
  for (; at < end && (is_digit(*at) || (*at == '.' && !in_fraction)); at++) {
    if (*at == '.') {
      in_fraction = true;
      continue;
    }
    has_digit = true;
    bool fits = c.digits <= (INT64_MAX - (BASE - 1)) / BASE;
    if (fits) c.digits = c.digits * BASE + (*at - '0');
    c.exponent += !fits - in_fraction;
  }
  if (!has_digit || (at < end && !take_exponent(at, end, &c.exponent))) return false;
  if (!c.digits) c.exponent = 0;
  for (; c.exponent < 0 && c.digits % BASE == 0; c.exponent++) c.digits /= BASE;
  *count = (folded_count){negative ? -c.digits : c.digits, c.exponent};
  return c.exponent >= -MAX_EXPONENT && c.exponent <= MAX_EXPONENT;
}

int64_t count_scaled(folded_count count, int decimals) {
  int64_t value = count.digits, dropped = 0;
  int shift = count.exponent + decimals;
  for (; shift > 0; shift--) value *= BASE;
  for (; shift < 0; shift++) dropped = value % BASE, value /= BASE;
  return value + dropped / (BASE / 2);
}

double count_size(folded_count count) {
  return fabs((double)count.digits) * (count.exponent ? pow(BASE, count.exponent) : 1);
}
