// A growable string, and the ways of writing bytes as text. A zeroed one is empty. Every append
// leaves a NUL after the last byte; set `count` to 0 to start again.
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/vec.h"

typedef VEC(char) text;

void text_append(text *t, const void *bytes, size_t size);
void text_puts(text *t, const char *string);
void text_printf(text *t, const char *format, ...) PRINTF_LIKE(2, 3);

// Appends U+FFFD for each byte that is not part of valid UTF-8.
void text_append_utf8(text *t, const void *bytes, size_t size);

// Appends it as UTF-8.
void text_append_code_point(text *t, uint32_t code);

// Appends a quoted JSON string, made valid UTF-8.
void text_append_json(text *t, const void *bytes, size_t size);

// With the fewest digits that give it back, whatever the host's locale. The second adds ".0" to a
// whole number.
void text_append_number(text *t, double value, bool is_float);
void text_append_real(text *t, double value);

void text_append_hex(text *t, const void *bytes, size_t size);
void text_append_base64(text *t, const void *bytes, size_t size);

// How many leading bytes are valid UTF-8.
size_t utf8_prefix(const void *bytes, size_t size);

// Scanners ask this at every byte, and the first mostly tells.
static inline bool starts_with(const char *string, const char *prefix) {
  return (*string == *prefix || !*prefix) && strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool is_among(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(name, names[i]) == 0) return true;
  }
  return false;
}

static inline bool ends_with(const char *string, const char *suffix) {
  size_t size = strlen(string), suffix_size = strlen(suffix);
  return size >= suffix_size && strcmp(string + size - suffix_size, suffix) == 0;
}

// What follows the last slash.
static inline const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

#endif
