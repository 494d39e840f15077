#include "import/jfr/stacks.h"

#include "import/jfr/names.h"

static uint32_t mapping_named(builder *b, const char *name, bool is_jit) {
  return builder_named_mapping(b, (span){name, strlen(name)}, is_jit);
}

static java_frame read_frame(builder *b, jfr_chunk *c, reader *r, const jfr_type *type,
                             uint64_t offset) {
  uint64_t values[ROLE_COUNT];
  read_roles(r, type, values);
  java_frame found = {.line.line =
                          (int64_t)values[ROLE_LINE] > 0 ? (int64_t)values[ROLE_LINE] : NO_VALUE};
  const jfr_field *how = type->by_role[ROLE_FRAME_TYPE];
  if (how) {
    const char *name =
        constant_name(c, how->type, chunk_constant(c, how->type, values[ROLE_FRAME_TYPE]));
    found.inlined = name && strcmp(name, "Inlined") == 0;
  }
  const jfr_type *method_type = type->by_role[ROLE_METHOD]->type;
  jfr_constant *method = chunk_constant(c, method_type, values[ROLE_METHOD]);
  found.line.function = constant_name(c, method_type, method);
  if (!found.line.function) {
    stats_count(b->stats, STAT_jfr_missing_method, offset);
    found.mapping = mapping_named(b, "", false);
    return found;
  }
  if (!method->has_id) {
    const char *library = method_library(c, method_type, method);
    method->id = mapping_named(b, library ? library : "[java]", !library);
    method->has_id = true;
  }
  found.mapping = method->id;
  return found;
}

// The frames from `first` to before `last` were inlined into that one.
static uint32_t frame_of(stack_maker *m, size_t first, size_t last) {
  const java_frame *host = &m->frames.items[last];
  if (first == last && host->line.line == NO_VALUE) {
    return stacks_frame(&m->builder->stacks, host->mapping, 0, host->line.function);
  }
  m->chain.count = 0;
  for (size_t i = first; i <= last; i++) vec_push(&m->chain, m->frames.items[i].line);
  return stacks_frame_with_lines(&m->builder->stacks, host->mapping, 0, m->chain.items,
                                 m->chain.count);
}

// NO_ID if it has no frames.
static uint32_t read_stack(stack_maker *m, jfr_chunk *c, const jfr_type *type, reader r,
                           uint64_t offset) {
  builder *b = m->builder;
  const jfr_field *f = seek_field(&r, type, "frames");
  if (!f || !f->is_array || f->is_key || !f->type || !f->type->by_role[ROLE_METHOD]) return NO_ID;
  size_t count = jfr_count(&r);
  if (count > MAX_STACK_DEPTH) stats_count(b->stats, STAT_stack_too_deep, offset);
  for (; count > MAX_STACK_DEPTH; count--) skip_value(&r, f->type);
  m->frames.count = m->stack.frames.count = 0;
  for (size_t i = 0; i < count; i++) {
    java_frame next = read_frame(b, c, &r, f->type, offset);
    vec_push(&m->frames, next);
  }
  const java_frame *frames = m->frames.items;
  for (size_t end = count; end;) {
    size_t last = --end;
    while (end && frames[end - 1].inlined && frames[end - 1].mapping == frames[last].mapping) end--;
    vec_push(&m->stack.frames, frame_of(m, end, last));
  }
  return listed_callsite(&m->stack, &b->stacks);
}

uint32_t jfr_callsite(stack_maker *m, jfr_chunk *c, const jfr_type *type, uint64_t key,
                      uint64_t offset) {
  builder *b = m->builder;
  jfr_constant *trace = key ? chunk_constant(c, type, key) : NULL;
  if (trace && !trace->has_id) {
    trace->is_truncated = named_integer(constant_value(c, trace), type, "truncated");
    trace->id = read_stack(m, c, type, constant_value(c, trace), offset);
    trace->has_id = true;
  }
  if (trace && trace->is_truncated) stats_count(b->stats, STAT_jfr_stack_truncated, offset);
  if (trace && trace->id != NO_ID) return trace->id;
  stats_count(b->stats, key && !trace ? STAT_jfr_missing_stack : STAT_jfr_no_stack, offset);
  uint32_t unnamed = stacks_frame(&b->stacks, mapping_named(b, "", false), 0, NULL);
  return stacks_callsite(&b->stacks, NO_ID, unnamed);
}

void stack_maker_free(stack_maker *m) {
  vec_free(&m->frames);
  vec_free(&m->chain);
  listed_stack_free(&m->stack);
}
