#include "builder/written_names.h"

#include "builder/naming.h"
#include "io/lines.h"

// flamegraph.pl knows k, j, i and w, which is for the stack of a waker. async-profiler adds 0 for
// interpreted code and 1 for C1's.
name_suffix take_name_suffix(span *name) {
  enum { SIZE = sizeof "_[k]" - 1 };
  name_suffix found = SUFFIX_NONE;
  for (; name->size > SIZE; name->size -= SIZE) {
    const char *suffix = name->at + name->size - SIZE;
    char kind = suffix[2];
    if (suffix[3] != ']' || memcmp(suffix, "_[", 2) != 0 || !kind || !strchr("kjiw01", kind)) break;
    if (kind != 'w')
      found = kind == 'k' ? SUFFIX_KERNEL : kind == 'i' ? SUFFIX_INLINED : SUFFIX_JIT;
  }
  return found;
}

// As `Lapp/Job;::run` and `app.Job.run` are, and no part of a C++ operator or a pattern.
static bool is_java_method(span name) {
  bool is_qualified = span_find(name, "::") || span_find(name, ".");
  return is_qualified && (unsigned)(*name.at | ' ') - 'a' <= 'z' - 'a' && !span_find(name, " ") &&
         !span_ends_with(name, "operator") && !span_starts_with(name, "RegExp:");
}

// perf-map-agent writes `outer->inner` with its option unfoldall, and `inner in outer` with unfold.
// Sets the parts, outermost first, and returns how many there are.
static size_t split_chain(span name, span parts[MAX_WRITTEN_CHAIN]) {
  const char *end = name.at + name.size, *in = name.size ? memchr(name.at, ' ', name.size) : NULL;
  size_t count = 0;
  span rest = parts[0] = name;
  // No method has a blank.
  if (in && !span_starts_with(span_between(in, end), " in ")) return 1;
  if (in) {
    parts[count++] = span_between(in + strlen(" in "), end);
    rest = span_between(name.at, in);
  }
  for (const char *arrow; count + 1 < MAX_WRITTEN_CHAIN && (arrow = span_find(rest, "->"));) {
    parts[count++] = span_between(rest.at, arrow);
    rest = span_between(arrow + strlen("->"), rest.at + rest.size);
  }
  parts[count++] = rest;
  bool is_chain = count > 1;
  for (size_t i = 0; is_chain && i < count; i++) is_chain = is_java_method(parts[i]);
  if (is_chain) return count;
  parts[0] = name;
  return 1;
}

bool name_is_annotated(span name) {
  span parts[MAX_WRITTEN_CHAIN], bare = name;
  take_name_suffix(&bare);
  return bare.size < name.size || split_chain(name, parts) > 1 || is_half_demangled(name);
}

static source_line line_named(builder *b, span name) {
  take_name_suffix(&name);
  const char *pooled = name.size ? intern_span(b->strings, name) : NULL;
  return (source_line){builder_demangle(b, pooled), .line = NO_VALUE};
}

size_t written_name_lines(builder *b, span name, source_line lines[MAX_WRITTEN_CHAIN]) {
  span parts[MAX_WRITTEN_CHAIN];
  size_t count = split_chain(name, parts);
  for (size_t i = 0; i < count; i++) lines[i] = line_named(b, parts[count - 1 - i]);
  return count;
}

uint32_t written_name_new_frame(builder *b, uint32_t mapping_id, uint64_t rel_pc,
                                const char *name) {
  span whole = {name, name ? string_size(name) : 0};
  if (!name_is_annotated(whole)) return stacks_new_frame(&b->stacks, mapping_id, rel_pc, name);
  source_line lines[MAX_WRITTEN_CHAIN] = {0};
  size_t count = written_name_lines(b, whole, lines);
  uint32_t added = stacks_new_frame(&b->stacks, mapping_id, rel_pc, lines[count - 1].function);
  if (count > 1) stacks_set_lines(&b->stacks, added, lines, count);
  return added;
}
