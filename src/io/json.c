#include "io/json.h"

#include <yajl/yajl_parse.h>

#include "io/lines.h"

enum {
  BLOCK_SIZE = 64 << 10,
  SMALL_BLOCK_SIZE = 256,  // At first and after damage, where little more may be needed.
  PLACE_COUNT = 256,
  ESCAPE_SIZE = 6,  // \uXXXX
  LOOKAHEAD = 2 * ESCAPE_SIZE,
};

// The rules that lead on from one place.
typedef struct {
  uint16_t first_key, key_count;
  uint8_t item, other_key;
} exits;

typedef struct {
  const char *key;
  uint32_t size;
  uint8_t place;
} keyed_exit;

typedef struct {
  uint8_t place;
  uint8_t next;  // The place of the next value inside.
  bool is_array;
} level;

struct json_reader {
  level *inner;  // The innermost of `levels`, whose first holds the document.
  const json_grammar *grammar;
  void *context;
  bool has_progress;  // A token has ended in this block.
  json_status status;
  text *capture;
  const level *captured;
  const char *instead;

  yajl_handle parser;
  source *input;
  byte_vec block;
  uint64_t block_start, next, progress;  // Offsets. `progress` is past a block with a token's end.
  size_t block_size;
  bool in_parser;
  const char *number_end;  // Of the last number that YAJL gave.
  bool is_between_items;   // All that has been read ends with a number of an array, and its comma.

  uint8_t record_path[2];  // The places of the marked array and what holds it, outermost first.
  size_t record_depth;
  const char *sought;  // While recovering: what is left to find of RECORD_BOUNDARY.
  text key;
  keyed_exit *keys;
  exits exits[PLACE_COUNT];
  level levels[];
};

// ---- Capturing ----

static void capture_token(json_reader *r, json_type type, span token) {
  text *into = r->capture;
  bool is_first = r->inner < r->captured || strchr("{[:", vec_last(into));
  if (!is_first) text_puts(into, ",");
  if (r->instead) {
    text_append_json(into, r->instead, strlen(r->instead));
    r->instead = NULL;
  } else if (type == JSON_STRING) {
    text_append_json(into, token.at, token.size);
  } else {
    text_append(into, token.at, token.size);
  }
}

void json_capture(json_reader *r, text *into) {
  r->capture = into;
  r->captured = r->inner + 1;
}

void json_capture_instead(json_reader *r, const char *string) {
  if (r->capture) r->instead = string;
}

// ---- What YAJL calls ----

static inline int on_value(json_reader *r, json_type type, const void *bytes, size_t size) {
  json_value value = {type, {bytes, size}};
  r->has_progress = true;
  if (r->inner->next) r->grammar->take(r->context, r->inner->next, &value);
  if (r->capture) capture_token(r, type, value.text);
  return r->status == JSON_READING;
}

static int on_null(void *r) { return on_value(r, JSON_NULL, "null", 4); }

static int on_boolean(void *r, int is_true) {
  return on_value(r, JSON_BOOLEAN, is_true ? "true" : "false", is_true ? 4 : 5);
}

static int on_number(void *context, const char *digits, size_t size) {
  json_reader *r = context;
  r->number_end = digits + size;
  return on_value(r, JSON_NUMBER, digits, size);
}

static int on_string(void *r, const unsigned char *bytes, size_t size) {
  return on_value(r, JSON_STRING, bytes, size);
}

static inline int on_opening(json_reader *r, json_type type, const char *bracket) {
  if (json_depth(r) == JSON_MAX_DEPTH) {
    fail(FAIL_INPUT, "the JSON is nested deeper than the limit of %d levels", JSON_MAX_DEPTH);
  }
  int go_on = on_value(r, type, bracket, 1);
  uint8_t place = r->inner->next;
  *++r->inner = (level){place, type == JSON_ARRAY ? r->exits[place].item : 0, type == JSON_ARRAY};
  return go_on;
}

static int on_object(void *r) { return on_opening(r, JSON_OBJECT, "{"); }
static int on_array(void *r) { return on_opening(r, JSON_ARRAY, "["); }

static int on_key(void *context, const unsigned char *bytes, size_t size) {
  json_reader *r = context;
  r->has_progress = true;
  if (r->capture) {
    capture_token(r, JSON_STRING, (span){(const char *)bytes, size});
    text_puts(r->capture, ":");
  }
  const exits *from = &r->exits[r->inner->place];
  for (const keyed_exit *e = r->keys + from->first_key, *end = e + from->key_count; e < end; e++) {
    if (e->size != size || e->key[0] != (char)bytes[0] || memcmp(e->key, bytes, size) != 0)
      continue;
    r->inner->next = e->place;
    return true;
  }
  r->inner->next = from->other_key;
  if (from->other_key) {
    r->key.count = 0;
    text_append(&r->key, bytes, size);
  }
  return true;
}

static inline unsigned on_closing(json_reader *r, const char *bracket) {
  r->has_progress = true;
  if (r->capture) {
    text_puts(r->capture, bracket);
    if (r->inner == r->captured) r->capture = NULL;
  }
  return (r->inner--)->place;
}

static int on_object_end(void *context) {
  json_reader *r = context;
  unsigned place = on_closing(r, "}");
  if (place && r->grammar->leave) r->grammar->leave(r->context, place);
  return r->status == JSON_READING;
}

static int on_array_end(void *r) {
  on_closing(r, "]");
  return true;
}

// YAJL checks no allocation, and these never return NULL.
static void *resize_for_library(void *memory, void *block, size_t size) {
  (void)memory;
  return mem_resize(block, size, 1);
}

static void *allocate_for_library(void *memory, size_t size) {
  return resize_for_library(memory, NULL, size);
}

static void free_for_library(void *memory, void *block) {
  (void)memory;
  mem_free(block);
}

// ---- Feeding it ----

static void start_parser(json_reader *r) {
  static const yajl_callbacks CALLBACKS = {.yajl_null = on_null,
                                           .yajl_boolean = on_boolean,
                                           .yajl_number = on_number,
                                           .yajl_string = on_string,
                                           .yajl_start_map = on_object,
                                           .yajl_map_key = on_key,
                                           .yajl_end_map = on_object_end,
                                           .yajl_start_array = on_array,
                                           .yajl_end_array = on_array_end};
  yajl_alloc_funcs memory = {allocate_for_library, resize_for_library, free_for_library, NULL};
  if (r->parser) yajl_free(r->parser);
  r->parser = yajl_alloc(&CALLBACKS, &memory, r);
  yajl_config(r->parser, yajl_dont_validate_strings, 1);  // intern() mends them.
  r->inner = r->levels;
  *r->inner = (level){.next = JSON_TOP};
  r->capture = NULL;
  r->instead = NULL;
  r->status = JSON_READING;
}

static void index_rules(json_reader *r) {
  const json_rule *rules = r->grammar->rules, *end = rules + r->grammar->rule_count;
  r->keys = mem_alloc(r->grammar->rule_count, sizeof *r->keys);
  for (const json_rule *rule = rules; rule < end; rule++) r->exits[rule->parent].key_count++;
  uint16_t used = 0;
  for (size_t place = 0; place < PLACE_COUNT; place++) {
    r->exits[place].first_key = used;
    used += r->exits[place].key_count;
    r->exits[place].key_count = 0;
  }
  for (const json_rule *rule = rules; rule < end; rule++) {
    exits *from = &r->exits[rule->parent];
    if (strcmp(rule->key, JSON_ITEM) == 0) {
      from->item = rule->place;
    } else if (strcmp(rule->key, JSON_ANY_KEY) == 0) {
      from->other_key = rule->place;
    } else {
      r->keys[from->first_key + from->key_count++] =
          (keyed_exit){rule->key, (uint32_t)strlen(rule->key), rule->place};
    }
  }
}

json_reader *json_open(source *input, const json_grammar *grammar, void *context) {
  json_reader *r = mem_alloc(1, sizeof *r + (JSON_MAX_DEPTH + 1) * sizeof(level));
  r->input = input;
  r->grammar = grammar;
  r->context = context;
  if (input) r->next = r->progress = text_start(input);
  r->block_size = SMALL_BLOCK_SIZE;
  index_rules(r);
  start_parser(r);
  return r;
}

void json_close(json_reader *r) {
  if (!r) return;
  yajl_free(r->parser);
  vec_free(&r->block);
  vec_free(&r->key);
  mem_free(r->keys);
  mem_free(r);
}

static bool is_surrogate(const uint8_t *at, const uint8_t *end, const char *second_digits) {
  return end - at >= ESCAPE_SIZE && at[0] == '\\' && at[1] == 'u' && (at[2] | 0x20) == 'd' &&
         at[3] && strchr(second_digits, at[3]);
}

// JavaScript writes half a surrogate pair where it has cut a string. YAJL then drops a character,
// and aborts if that was a backslash, so each such half becomes U+FFFD first. Returns `size`, or a
// little more so as not to split an escape.
static size_t mend_surrogates(byte_vec *block, size_t size) {
  uint8_t *at = block->items, *stop = at + size, *end = at + block->count;
  for (uint8_t *found; at < stop && (found = memchr(at, '\\', (size_t)(stop - at)));) {
    bool alone =
        is_surrogate(found, end, "89abAB") && !is_surrogate(found + ESCAPE_SIZE, end, "cdefCDEF");
    if (alone) memcpy(found + 2, (char[4]){'f', 'f', 'f', 'd'}, 4);
    at = found + min_u64(alone ? ESCAPE_SIZE : 2, (size_t)(end - found));
  }
  return at > stop ? (size_t)(at - block->items) : size;
}

static void parse_block(json_reader *r, size_t size) {
  size = mend_surrogates(&r->block, size);
  r->block_start = r->next;
  r->has_progress = false;
  r->in_parser = true;
  r->number_end = NULL;
  bool is_sound = yajl_parse(r->parser, r->block.items, size) == yajl_status_ok;
  r->next = is_sound ? r->next + size : json_offset(r);
  r->in_parser = false;
  const char *last = (const char *)r->block.items + size - 1;
  r->is_between_items = is_sound && r->number_end == last && *last == ',' && r->inner->is_array;
  if (r->has_progress) r->progress = r->next;
  if (!is_sound && r->status == JSON_READING) r->status = JSON_MALFORMED;
}

// ---- Long arrays of numbers ----
//
// They are most of a long profile, and need no parser: a further number and its comma leave YAJL
// as it was. So blocks end after a comma where they can.

static size_t up_to_comma(const byte_vec *block, size_t size) {
  enum { LONGEST_NUMBER = 32 };
  if (size <= LONGEST_NUMBER) return size;
  const uint8_t *comma = memrchr(block->items + size - LONGEST_NUMBER, ',', LONGEST_NUMBER);
  return comma ? (size_t)(comma + 1 - block->items) : size;
}

// The block ends with a comma, which stops every loop here.
static const char *end_of_plain_number(const char *at) {
  at += *at == '-';
  if (!is_digit(*at)) return NULL;
  if (*at++ != '0') {
    while (is_digit(*at)) at++;
  }
  if (*at == '.' && is_digit(at[1])) {
    for (at++; is_digit(*at);) at++;
  }
  return *at == ',' ? at : NULL;
}

// Returns false if the block does not start with such numbers.
static bool take_numbers(json_reader *r, size_t size) {
  const char *first = (const char *)r->block.items, *at = first;
  if (!r->is_between_items || first[size - 1] != ',') return false;
  for (uint64_t start = r->next; at < first + size && r->status == JSON_READING;) {
    const char *digits = at + (*at == ' '), *end = end_of_plain_number(digits);
    if (!end) break;
    at = end + 1;
    r->next = r->progress = start + (uint64_t)(at - first);
    on_value(r, JSON_NUMBER, digits, (size_t)(end - digits));
  }
  r->is_between_items = at == first + size;
  return at > first;
}

// ---- Going on after damage ----

// Blanks aside. Inside a string, the quote would have a backslash.
static const char RECORD_BOUNDARY[] = "},{\"";

void json_mark_records(json_reader *r) {
  if (json_depth(r) >= COUNT_OF(r->record_path)) return;
  r->record_depth = json_depth(r) + 1;
  for (size_t i = 0; i < r->record_depth; i++) r->record_path[i] = r->levels[i].next;
}

bool json_recover(json_reader *r) {
  if (r->status != JSON_MALFORMED || r->record_depth == 0) return false;
  r->status = JSON_READING;
  r->sought = RECORD_BOUNDARY;
  r->block_size = SMALL_BLOCK_SIZE;
  return true;
}

// Brings a new parser to just inside a record.
static void resume_in_record(json_reader *r) {
  const char *outer = r->record_depth == 1 ? "[" : "{\"\":[";
  start_parser(r);
  r->inner->next = 0;
  yajl_parse(r->parser, (const uint8_t *)outer, strlen(outer));
  for (size_t i = 0; i < r->record_depth; i++) r->levels[i + 1].place = r->record_path[i];
  r->inner->next = r->exits[r->inner->place].item;
  yajl_parse(r->parser, (const uint8_t *)"{", 1);
  r->sought = NULL;
}

static void seek_record(json_reader *r) {
  for (size_t i = 0; i < r->block.count; i++, r->progress = ++r->next) {
    char c = (char)r->block.items[i];
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t') continue;
    if (c != *r->sought) r->sought = RECORD_BOUNDARY;
    if (c == *r->sought && !*++r->sought) {
      resume_in_record(r);
      return;
    }
  }
}

// ---- Reading ----

bool json_step(json_reader *r) {
  if (r->status != JSON_READING) return false;
  // YAJL scans an unfinished token again with each block, so blocks grow with it.
  uint64_t unfinished = r->next - r->progress;
  if (unfinished >= JSON_MAX_TOKEN_SIZE) {
    fail(FAIL_INPUT, "the JSON has a string or number over the limit of %d MiB",
         JSON_MAX_TOKEN_SIZE >> 20);
  }
  size_t size = r->block_size;
  size += min_u64(unfinished, JSON_MAX_TOKEN_SIZE - unfinished) / BLOCK_SIZE * BLOCK_SIZE;
  r->block_size = min_u64(r->block_size * 2, BLOCK_SIZE);
  extent_read((extent){r->input, r->next, size + LOOKAHEAD}, &r->block);
  if (r->block.count == 0) {
    // A number that the end of the input cuts is never taken.
    r->status = r->sought || json_depth(r) == 0 ? JSON_ENDED : JSON_CUT;
  } else if (r->sought) {
    seek_record(r);
  } else {
    size = up_to_comma(&r->block, min_u64(size, r->block.count));
    if (!take_numbers(r, size)) parse_block(r, size);
  }
  return true;
}

void json_read_text(json_reader *r, span document) {
  start_parser(r);
  r->block.count = 0;
  vec_append(&r->block, document.at, document.size);
  if (document.size) parse_block(r, document.size);
}

json_status json_state(const json_reader *r) { return r->status; }

uint64_t json_offset(const json_reader *r) {
  return r->in_parser ? r->block_start + yajl_get_bytes_consumed(r->parser) : r->next;
}

size_t json_depth(const json_reader *r) { return (size_t)(r->inner - r->levels); }

span json_key(const json_reader *r) { return (span){r->key.items, r->key.count}; }

void json_stop(json_reader *r) { r->status = JSON_STOPPED; }
