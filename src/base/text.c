#include "base/text.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// Counts `size` more bytes and returns where they go.
static char *extend(text *t, size_t size) {
  vec_reserve(t, range_end(t->count + 1, size));
  char *at = vec_end(t);
  t->count += size;
  at[size] = '\0';
  return at;
}

void text_append(text *t, const void *bytes, size_t size) {
  char *at = extend(t, size);
  if (size) memcpy(at, bytes, size);
}

void text_puts(text *t, const char *string) { text_append(t, string, strlen(string)); }

void text_printf(text *t, const char *format, ...) {
  char small[256];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(small, sizeof small, format, arguments);
  va_end(arguments);
  if (length < 0) fail_memory();
  if ((size_t)length < sizeof small) {
    text_append(t, small, (size_t)length);
    return;
  }
  char *at = extend(t, (size_t)length);
  va_start(arguments, format);
  (void)vsnprintf(at, (size_t)length + 1, format, arguments);
  va_end(arguments);
}

// The length of the multi-byte sequence at `at`, or 0 if RFC 3629 does not allow it.
static size_t sequence_length(const uint8_t *at, size_t left) {
  size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
  if (at[0] < 0xc2 || at[0] > 0xf4 || left < length) return 0;
  // These bounds on the second byte exclude overlong forms, surrogates and all past U+10FFFF.
  uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
  uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
    if (at[i] < low || at[i] > high) return 0;
  }
  return length;
}

size_t utf8_prefix(const void *bytes, size_t size) {
  const uint8_t *at = bytes;
  size_t valid = 0;
  for (uint64_t word; size - valid >= sizeof word; valid += sizeof word) {
    memcpy(&word, at + valid, sizeof word);
    if (word & UINT64_C(0x8080808080808080)) break;
  }
  while (valid < size) {
    size_t length = at[valid] < 0x80 ? 1 : sequence_length(at + valid, size - valid);
    if (length == 0) break;
    valid += length;
  }
  return valid;
}

void text_append_code_point(text *t, uint32_t code) {
  static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
  uint8_t bytes[4];
  size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  for (size_t i = more; i > 0; i--, code >>= 6) bytes[i] = 0x80 | (code & 0x3f);
  bytes[0] = (uint8_t)(LEADS[more] | code);
  text_append(t, bytes, more + 1);
}

void text_append_utf8(text *t, const void *bytes, size_t size) {
  for (const char *at = bytes;;) {
    size_t valid = utf8_prefix(at, size);
    text_append(t, at, valid);
    if (valid == size) return;
    text_puts(t, "\xef\xbf\xbd");
    at += valid + 1;
    size -= valid + 1;
  }
}

void text_append_json(text *t, const void *bytes, size_t size) {
  const uint8_t *at = size ? bytes : "";
  size_t plain = 0;
  text_puts(t, "\"");
  for (size_t i = 0; i < size; i++) {
    if (at[i] >= ' ' && at[i] != '"' && at[i] != '\\') continue;
    text_append_utf8(t, at + plain, i - plain);
    text_printf(t, at[i] < ' ' ? "\\u%04x" : "\\%c", at[i]);
    plain = i + 1;
  }
  text_append_utf8(t, at + plain, size - plain);
  text_puts(t, "\"");
}

void text_append_number(text *t, double value, bool is_float) {
  char digits[40];
  for (int count = is_float ? FLT_DIG : DBL_DIG; count <= DBL_DECIMAL_DIG; count++) {
    snprintf(digits, sizeof digits, "%.*g", count, value);
    if (is_float ? strtof(digits, NULL) == (float)value : strtod(digits, NULL) == value) break;
  }
  char *comma = strchr(digits, ',');
  if (comma) *comma = '.';
  text_puts(t, digits);
}

void text_append_real(text *t, double value) {
  size_t start = t->count;
  text_append_number(t, value, false);
  if (start + strspn(t->items + start, "-0123456789") == t->count) text_puts(t, ".0");
}

void text_append_hex(text *t, const void *bytes, size_t size) {
  static const char DIGITS[] = "0123456789abcdef";
  const uint8_t *from = bytes;
  char *at = extend(t, size * 2);
  for (size_t i = 0; i < size; i++) {
    *at++ = DIGITS[from[i] / 16];
    *at++ = DIGITS[from[i] % 16];
  }
}

void text_append_base64(text *t, const void *bytes, size_t size) {
  static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
  enum { PADDING = 64 };
  const uint8_t *from = bytes;
  char *at = extend(t, (size + 2) / 3 * 4);
  for (size_t i = 0; i < size; i += 3) {
    size_t taken = min_u64(size - i, 3);
    uint32_t group = 0;
    for (size_t j = 0; j < 3; j++) group = group << 8 | (j < taken ? from[i + j] : 0);
    for (size_t j = 0; j < 4; j++)
      *at++ = DIGITS[j <= taken ? (group >> (18 - 6 * j)) % 64 : PADDING];
  }
}
