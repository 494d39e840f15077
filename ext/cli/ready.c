#include "ready.h"

#include "base/text.h"

const ready_query READY_QUERIES[] = {
#include "ready_queries.inc"
    {0}};

const char *ready_text(const char *name) {
  for (const ready_query *q = READY_QUERIES; q->name; q++) {
    const char *ending = starts_with(name, q->name) ? name + strlen(q->name) : NULL;
    if (ending && (!*ending || strcmp(ending, ".sql") == 0)) return q->text;
  }
  fail(FAIL_USAGE, "-q %.200s: no such query; `profimport sql --list` shows them", name);
}

const char *ready_subquery(const char *name, const char *const *values) {
  text out = {0};
  for (const char *at = ready_text(name), *end = strrchr(at, ';'); at < end;) {
    const char *const *value = values;
    while (*value && !starts_with(at, *value)) value += 2;
    *value ? text_puts(&out, value[1]) : text_append(&out, at, 1);
    at += *value ? strlen(*value) : 1;
  }
  return mem_printf("(\n%s)", out.items);
}
