// One value of a JSON document. Numbers are converted here, exactly and whatever the host's locale.
#ifndef IO_JSON_VALUE_H
#define IO_JSON_VALUE_H

#include "base/reader.h"

typedef enum {
  JSON_NULL,
  JSON_BOOLEAN,
  JSON_NUMBER,
  JSON_STRING,
  JSON_OBJECT,
  JSON_ARRAY
} json_type;

typedef struct {
  json_type type;
  span text;  // A string without its escapes, or the token as written.
} json_value;

static inline bool json_is(const json_value *v, const char *string) {
  return v->type == JSON_STRING && span_is(v->text, string);
}

// The number times 10 to the `power`, rounded. Some writers quote numbers, so a string may hold
// it. NO_VALUE for anything else, and for a result that needs more than 63 bits.
int64_t json_scaled(const json_value *v, int power);

// json_scaled(v, 0), with the usual case inline.
static inline int64_t json_integer(const json_value *v) {
  enum { SAFE_DIGITS = 18 };
  if (v->type != JSON_NUMBER || v->text.size > SAFE_DIGITS) return json_scaled(v, 0);
  int64_t number = 0;
  for (size_t i = 0; i < v->text.size; i++) {
    unsigned digit = (unsigned)(v->text.at[i] - '0');
    if (digit > 9) return json_scaled(v, 0);
    number = number * 10 + digit;
  }
  return number;
}

// NO_ID for what is no integer from 0 to 2^32 - 2.
static inline uint32_t json_index(const json_value *v) {
  return (uint32_t)min_u64((uint64_t)json_integer(v), NO_ID);
}

// NAN for what is no number.
double json_real(const json_value *v);

#endif
