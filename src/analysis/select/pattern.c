#include "analysis/select/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "analysis/short_name.h"

// PCRE2 counts its steps anew from each place in the name, so the places share these.
enum { STEPS_FOR_NAME = 1 << 21, LEAST_STEPS = 64, HEAP_KIB = 4 << 10 };

static const char SPECIAL[] = ".[]()*+?{}|^$\\";

struct name_pattern {
  const char *written;
  pcre2_code *code;  // NULL if it is only text.
  pcre2_match_data *match;
  pcre2_match_context *limits;
  text shortened;
};

static void release(void *block) {
  name_pattern *p = block;
  pcre2_match_context_free(p->limits);
  pcre2_match_data_free(p->match);
  pcre2_code_free(p->code);
}

// "[unknown]" was copied from a table, and is no class of characters. Nor is "(idle)" a group.
static bool may_be_expression(const char *written) {
  static const char *const OF_V8[] = {"(idle)", "(program)", "(root)", "(anonymous)"};
  bool is_placeholder = *written == '[' && ends_with(written, "]") && !strstr(written, "][");
  return !is_placeholder && !is_among(written, OF_V8, COUNT_OF(OF_V8)) && strpbrk(written, SPECIAL);
}

// Else "operator|" would match every name, and "operator()" every operator.
static void quote_operators(text *out, const char *written) {
  for (const char *at; (at = strstr(written, "operator")); written = at) {
    at += strlen("operator");
    text_append(out, written, (size_t)(at - written));
    size_t size = strspn(at, "|*+^=");
    if (!strchr("(< $", at[size])) size = 0;
    if (starts_with(at, "()") || starts_with(at, "[]")) size = 2;
    for (; size; size--) text_printf(out, "\\%c", *at++);
  }
  text_puts(out, written);
}

name_pattern *pattern_compile(const char *written) {
  name_pattern *p = mem_alloc_owner(sizeof *p, release);
  p->written = written;
  vec_reserve(&p->shortened, 1);
  if (!may_be_expression(written)) return p;
  int error;
  PCRE2_SIZE offset;
  quote_operators(&p->shortened, written);
  p->code = pcre2_compile((PCRE2_SPTR)p->shortened.items, PCRE2_ZERO_TERMINATED,
                          PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C, &error,
                          &offset, NULL);
  if (!p->code && error != PCRE2_ERROR_HEAP_FAILED) return p;
  p->match = pcre2_match_data_create(1, NULL);
  p->limits = pcre2_match_context_create(NULL);
  if (!p->code || !p->match || !p->limits) fail_memory();
  pcre2_set_heap_limit(p->limits, HEAP_KIB);
  return p;
}

static bool finds(name_pattern *p, const char *name, uint32_t options) {
  if (!p->code) return false;
  size_t size = strlen(name);
  pcre2_set_match_limit(p->limits, (uint32_t)max_u64(STEPS_FOR_NAME / (size + 1), LEAST_STEPS));
  int result = pcre2_match(p->code, (PCRE2_SPTR)name, size, 0, options, p->match, p->limits);
  if (result == PCRE2_ERROR_NOMEMORY) fail_memory();
  if (result < PCRE2_ERROR_NOMATCH) {
    fail(FAIL_USAGE, "the pattern '%.200s' is over the limit of time or memory for one name",
         p->written);
  }
  return result >= 0;
}

bool pattern_matches(name_pattern *p, const char *name) {
  if (strstr(name, p->written) || finds(p, name, 0)) return true;
  short_name(&p->shortened, name);
  const char *shown = p->shortened.items;
  return strcmp(shown, name) != 0 && (strstr(shown, p->written) || finds(p, shown, 0));
}

bool pattern_matches_whole(name_pattern *p, const char *label) {
  return strcmp(label, p->written) == 0 || finds(p, label, PCRE2_ANCHORED | PCRE2_ENDANCHORED);
}

void pattern_put_exact(text *out, const char *label) {
  text_puts(out, "^");
  for (; *label; label++) text_printf(out, strchr(SPECIAL, *label) ? "\\%c" : "%c", *label);
  text_puts(out, "$");
}
