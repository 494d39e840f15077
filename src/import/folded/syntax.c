#include "import/folded/syntax.h"

#include "builder/written_names.h"
#include "import/folded/places.h"
#include "io/lines.h"

// Ruby has frames such as `#<Class:Foo>#bar`.
static bool is_comment(span line) {
  if (*line.at != '#') return false;
  return line.size == 1 || is_blank(line.at[1]) || (line.at[1] != '<' && !span_find(line, ";"));
}

bool has_content(span *line) {
  while (line->size && is_blank(line->at[line->size - 1])) line->size--;
  span trimmed = trim(*line);
  return trimmed.size && !is_comment(trimmed);
}

bool take_count(span *line, folded_count *count) {
  span rest = *line;
  if (!count_parse(take_last_word(&rest), count) || !rest.size) return false;
  *line = rest;
  return true;
}

bool is_nested(span stack) {
  const char *semicolon = span_find(stack, ";");
  return semicolon && !span_starts_with(span_between(semicolon, stack.at + stack.size), "; ");
}

bool looks_like_a_name(span stack) {
  span first = take_word(&stack);
  if (!first.size || is_digit(*first.at)) return false;
  return !trim(stack).size || span_find(first, "::") || span_find(first, "(") ||
         span_ends_with(trim(stack), ")");
}

// The semicolon of `Lapp/Job;::run` ends a class. Those of py-spy's `process 1:"python -c a; b"`
// are part of the command.
size_t frame_end(span stack, size_t start) {
  const char *end = stack.at + stack.size, *at = stack.at + start;
  bool is_quoted = false;
  if (span_starts_with(span_between(at, end), "process ")) {
    for (at += strlen("process "); at < end && is_digit(*at);) at++;
    is_quoted = span_starts_with(span_between(at, end), ":\"");
  }
  for (; (at = memchr(at, ';', (size_t)(end - at))); at++) {
    bool ends_class = stack.at[start] == 'L' && span_starts_with(span_between(at, end), ";::");
    if (is_quoted ? at[-1] == '"' : !ends_class) return (size_t)(at - stack.at);
  }
  return stack.size;
}

bool folded_name_needs_mark(span name) {
  written_place place;
  return name_is_annotated(name) || parse_place_in_name(name, false, &place) ||
         span_starts_with(name, "_Z") || span_starts_with(name, "_R") ||
         span_starts_with(name, "::");
}

bool folded_line_needs_mark(span stack, bool is_first) {
  span line = stack;
  folded_count count;
  if (!has_content(&line)) return true;
  return is_first && (take_count(&line, &count) || !(is_nested(stack) || looks_like_a_name(stack)));
}
