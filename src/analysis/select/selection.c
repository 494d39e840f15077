#include "analysis/select/selection.h"

#include <endian.h>
#include <lzma.h>

#include "analysis/select/nearest.h"
#include "analysis/select/sample_set.h"
#include "base/time_text.h"

static const char MAGIC[] = "selectn1";
enum { WORD = 8, HEADER_SIZE = 2 * WORD };

static const char *const KEY_NAMES[] = {
    "event", "process", "thread", "from",      "to",     "focus",  "ignore",
    "file",  "tag",     "label",  "slice",     "slower", "faster", "samples",
    "hide",  "show",    "prune",  "recursion", "by",     "path",   "and"};

const char *term_key_name(term_key key) { return KEY_NAMES[key]; }

static term_key key_among(const char *name, term_key end) {
  strings known = {0};
  for (term_key key = 0; key < end; key++) {
    if (strcmp(name, KEY_NAMES[key]) == 0) return key;
    intern_string(&known, KEY_NAMES[key]);
  }
  fail(FAIL_USAGE, "unknown key '%.200s'%s", name, nearest_names(name, &known));
}

term_key term_key_named(const char *name) { return key_among(name, TERM_PATH); }

bool terms_hold(const selection *s, term_key key, term_test *holds, const void *context) {
  for (uint32_t first = 0; selection_has(s, key) && first < s->terms.count; first++) {
    if (s->terms.items[first].key != key || s->terms.items[first].is_alternative) continue;
    uint32_t at = first;
    while (at != NO_ID && !holds(&s->terms.items[at], context)) at = s->terms.items[at].next;
    if (at == NO_ID) return false;
  }
  return true;
}

// ---- Values ----

static _Noreturn void refuse(const term *t, const char *wanted) {
  fail(FAIL_USAGE, "%s takes %s, not '%.200s'", KEY_NAMES[t->key], wanted, t->written);
}

static void read_grouping(selection *s, term *t) {
  static const char *const NAMES[] = {"function", "line",   "file",   "package", "binary",
                                      "process",  "thread", "label:", "tag:"};
  for (grouping by = 0; by < COUNT_OF(NAMES); by++) {
    if (!starts_with(t->written, NAMES[by])) continue;
    const char *rest = t->written + strlen(NAMES[by]);
    if ((by >= BY_LABEL) != (*rest != '\0')) continue;
    s->by = by;
    s->by_name = rest;
    if (by >= BY_LABEL) t->name = rest, t->subject = by == BY_LABEL ? TERM_LABEL : TERM_TAG;
    return;
  }
  refuse(t, "function, line, file, package, binary, process, thread, label:KEY or tag:KEY");
}

static void read_value(selection *s, term *t) {
  const char *sign = strchr(t->written, '=');
  if (t->key == TERM_FROM || t->key == TERM_TO) {
    t->is_time_of_day = !duration_parse(t->written, &t->ns);
    if (t->is_time_of_day && !time_of_day_parse(t->written, &t->ns)) {
      refuse(t, "a time such as 1.5, 250ms or 2024-05-06T07:08:09Z");
    }
  } else if (t->key == TERM_SLOWER || t->key == TERM_FASTER) {
    if (!duration_parse(t->written, &t->ns)) refuse(t, "a duration such as 250ms or 1.5s");
  } else if (t->key == TERM_TAG || t->key == TERM_LABEL) {
    if (!sign || sign == t->written) refuse(t, "KEY=VALUE");
    t->name = mem_printf("%.*s", (int)(sign - t->written), t->written);
    t->value = sign + 1;
  } else if (t->key == TERM_RECURSION) {
    if (strcmp(t->written, "fold") != 0) refuse(t, "fold");
  } else if (t->key == TERM_BY) {
    read_grouping(s, t);
  } else if (t->key == TERM_SAMPLES) {
    refuse(t, "the result of sample_set() or selection()");
  } else if (!*t->written) {
    refuse(t, "a name");
  }
}

static size_t count_terms(const selection *s, uint32_t keys) {
  size_t count = 0;
  for (size_t i = 0; i < s->terms.count; i++) count += keys >> s->terms.items[i].key & 1;
  return count;
}

static void check_whole(const selection *s, term_key added) {
  if (s->set.at && (selection_needs_origins(s) || selection_has(s, TERM_EVENT))) {
    fail(FAIL_USAGE,
         "a sample set keeps no events, threads, times or labels: choose by those in the query "
         "that makes it");
  }
  if (s->terms.count > MAX_TERMS) fail(FAIL_USAGE, "over the limit of %d keys", MAX_TERMS);
  if (!(TERMS_OF_FUNCTIONS >> added & 1)) return;
  if (count_terms(s, 1 << TERM_FOCUS) > MAX_FOCUS_TERMS ||
      count_terms(s, TERMS_OF_FUNCTIONS) > MAX_FUNCTION_TERMS) {
    fail(FAIL_USAGE, "over the limit of %d patterns, or of %d for focus", MAX_FUNCTION_TERMS,
         MAX_FOCUS_TERMS);
  }
}

static void add_term(selection *s, term_key key, const char *written) {
  term t = {key, mem_printf("%s", written), key, .next = NO_ID, .clause = s->clause};
  read_value(s, &t);
  uint32_t *last = map_slot(&s->last_alternatives, (uint64_t)s->clause << 32 | key,
                            t.name ? hash_bytes(t.name, strlen(t.name)) : 0);
  t.is_alternative = *last != NO_ID;
  vec_push(&s->terms, t);
  if (t.is_alternative) s->terms.items[*last].next = vec_last_id(&s->terms);
  *last = vec_last_id(&s->terms);
  s->keys |= 1U << key;
}

void selection_add(selection *s, term_key key, const char *written) {
  checkpoint();
  add_term(s, key, written);
  check_whole(s, key);
}

static void add_set(selection *s, span set) {
  if (s->set.at) fail(FAIL_USAGE, "a selection takes one sample set");
  sample_set_check(set);
  s->set = set;
  s->keys |= 1U << TERM_SAMPLES;
  check_whole(s, TERM_SAMPLES);
}

// ---- The blob ----

static uint64_t checksum(const void *blob, size_t size) {
  return lzma_crc64((const uint8_t *)blob + HEADER_SIZE, size - HEADER_SIZE, 0);
}

// Its clauses get numbers that no other has, and then the selection's own goes on.
static void add_terms(selection *s, span blob, uint32_t keys) {
  uint32_t own = s->clause;
  s->clause = (uint32_t)s->terms.count + 1;
  reader r = reader_of(blob.at + WORD, blob.size - WORD, HOST_IS_BIG_ENDIAN);
  r.overrun = read_u64(&r) != checksum(blob.at, blob.size);
  while (r.left && !r.overrun) {
    span name = read_string(&r);
    reader value = read_part(&r, read_u64(&r));
    if (r.overrun) break;
    term_key key = key_among(name.at, COUNT_OF(KEY_NAMES));
    if (key == TERM_AND) {
      s->clause = (uint32_t)s->terms.count + 1;
    } else if (keys >> key & 1 && key == TERM_SAMPLES) {
      add_set(s, (span){(const char *)value.at, value.left});
    } else if (keys >> key & 1) {
      selection_add(s, key, mem_printf("%.*s", (int)value.left, value.at));
    }
  }
  if (r.overrun) {
    fail(FAIL_USAGE, "malformed selection: it was cut or changed after selection() made it");
  }
  s->clause = own;
}

static bool is_selection(span blob) {
  return blob.size >= HEADER_SIZE && memcmp(blob.at, MAGIC, WORD) == 0;
}

void selection_add_blob(selection *s, span blob) {
  if (blob.at) is_selection(blob) ? add_terms(s, blob, UINT32_MAX) : add_set(s, blob);
}

void selection_add_changes(selection *s, span blob) {
  if (is_selection(blob)) add_terms(s, blob, TERMS_THAT_CHANGE_STACKS);
}

static void put_term(text *blob, term_key key, span value) {
  uint64_t size = htole64(value.size);
  text_append(blob, KEY_NAMES[key], strlen(KEY_NAMES[key]) + 1);
  text_append(blob, &size, sizeof size);
  text_append(blob, value.at, value.size);
}

span selection_encode(const selection *s) {
  text blob = {0};
  uint64_t crc = 0;
  text_append(&blob, MAGIC, WORD);
  text_append(&blob, &crc, WORD);
  pair_vec order = {0};
  for (size_t i = 0; i < s->terms.count; i++) {
    // A selection's own terms go last, so that its `by` counts.
    vec_push(&order, (pair){s->terms.items[i].clause - 1, i});
  }
  sort_pairs(&order, &(sorter){0});
  for (size_t i = 0; i < order.count; i++) {
    const term *t = &s->terms.items[order.items[i].value];
    if (i && order.items[i].key != order.items[i - 1].key) put_term(&blob, TERM_AND, (span){"", 0});
    put_term(&blob, t->key, (span){t->written, strlen(t->written)});
  }
  if (s->set.at) put_term(&blob, TERM_SAMPLES, s->set);
  crc = htole64(checksum(blob.items, blob.count));
  memcpy(blob.items + WORD, &crc, WORD);
  return (span){blob.items, blob.count};
}

selection selection_copy(const selection *s, span set) {
  selection copy = {.keys = s->keys, .set = set};
  for (size_t i = 0; i < s->terms.count; i++) {
    copy.clause = s->terms.items[i].clause;
    add_term(&copy, s->terms.items[i].key, s->terms.items[i].written);
  }
  return copy;
}

uint64_t selection_hash(const selection *s) {
  uint64_t hash = s->set.at ? hash_bytes(s->set.at, s->set.size) : 0;
  for (size_t i = 0; i < s->terms.count; i++) {
    const term *t = &s->terms.items[i];
    hash = hash_pair(hash_pair(hash, (uint64_t)t->clause << 32 | t->key),
                     hash_bytes(t->written, strlen(t->written)));
  }
  return hash;
}
