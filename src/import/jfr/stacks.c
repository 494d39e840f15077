#include "import/jfr/stacks.h"

#include "import/jfr/names.h"

typedef struct known_run {
  uint32_t frame;
  uint8_t size, bytes[59];
} known_run;

// The bytes of a method's frame and, before them, of those that were inlined into it. Together
// they make one frame of ours.
typedef struct frame_run {
  const uint8_t *bytes;
  size_t size;
  known_run *known;  // Where it is, if it is known.
} frame_run;

static uint32_t mapping_named(builder *b, const char *name, bool is_jit) {
  return builder_named_mapping(b, (span){name, strlen(name)}, is_jit);
}

// ---- Runs ----

static bool is_inlined(stack_maker *m, jfr_chunk *c, const jfr_type *type, uint64_t key) {
  frame_type *known = &m->types[key % KNOWN_FRAME_TYPES];
  if (!known->is_known || known->key != key) {
    const jfr_field *f = type->by_role[ROLE_FRAME_TYPE];
    const char *name = f ? constant_name(c, f->type, chunk_constant(c, f->type, key)) : NULL;
    *known = (frame_type){key, true, name && strcmp(name, "Inlined") == 0};
  }
  return known->is_inlined;
}

// A weak hash will do: runs that collide are only worked out again.
static uint64_t stir(uint64_t hash, uint64_t number) {
  return (hash ^ number) * 0x9e3779b97f4a7c15U;
}

// Passes over a frame, stirs it into `hash`, and returns the key of its type.
static inline uint64_t scan_frame(reader *r, const jfr_type *type, uint64_t *hash) {
  uint64_t values[ROLE_COUNT];
  if (!type->is_numbers) {
    read_roles(r, type, values);
    *hash = stir(stir(*hash, values[ROLE_METHOD]), values[ROLE_LINE]);
    return values[ROLE_FRAME_TYPE];
  }
  reader rest = *r;
  values[ROLE_FRAME_TYPE] = 0;
  for (const jfr_field *f = type->fields, *end = f + type->field_count; f < end; f++) {
    *hash = stir(*hash, values[f->role] = jfr_number(&rest));
  }
  *r = rest;
  return values[ROLE_FRAME_TYPE];
}

static void split_into_runs(stack_maker *m, jfr_chunk *c, const jfr_type *type, reader r,
                            size_t count) {
  m->runs.count = 0;
  uint64_t hash = 0;
  for (const uint8_t *start = r.at; count--;) {
    uint64_t type_key = scan_frame(&r, type, &hash);
    if (count && is_inlined(m, c, type, type_key)) continue;
    known_run *known = &m->known[hash >> 40 & (m->known_count - 1)];
    __builtin_prefetch(known);
    vec_push(&m->runs, (frame_run){start, (size_t)(r.at - start), known});
    start = r.at, hash = 0;
  }
}

// Returns the mapping of the run's outermost frame, and sets `chain`.
static uint32_t read_run(stack_maker *m, jfr_chunk *c, const jfr_type *type, const frame_run *run) {
  const jfr_type *method_type = type->by_role[ROLE_METHOD]->type;
  jfr_constant *method = NULL;
  m->chain.count = 0;
  for (reader r = reader_of(run->bytes, run->size, JFR_SWAP); r.left && !r.overrun;) {
    uint64_t values[ROLE_COUNT];
    read_roles(&r, type, values);
    int64_t line = (int64_t)values[ROLE_LINE];
    method = chunk_constant(c, method_type, values[ROLE_METHOD]);
    const char *name = constant_name(c, method_type, method);
    vec_push(&m->chain, (source_line){name, .line = line > 0 ? line : NO_VALUE});
  }
  if (!method || !method->name) return mapping_named(m->builder, "", false);
  if (!method->has_id) {
    const char *library = method_library(c, method_type, method);
    method->id = mapping_named(m->builder, library ? library : "[java]", !library);
    method->has_id = true;
  }
  return method->id;
}

static uint32_t frame_of(stack_maker *m, jfr_chunk *c, const jfr_type *type, const frame_run *run,
                         uint64_t offset) {
  builder *b = m->builder;
  known_run *known = run->known;
  if (known->size == run->size && memcmp(known->bytes, run->bytes, run->size) == 0) {
    return known->frame;
  }
  uint32_t mapping_id = read_run(m, c, type, run);
  const source_line *lines = m->chain.items;
  uint32_t made = m->chain.count == 1 && lines->line == NO_VALUE
                      ? stacks_frame(&b->stacks, mapping_id, 0, lines->function)
                      : stacks_frame_with_lines(&b->stacks, mapping_id, 0, lines, m->chain.count);
  size_t missing = 0;
  for (size_t i = 0; i < m->chain.count; i++) missing += !lines[i].function;
  if (missing) {
    stats_add(b->stats, STAT_jfr_missing_method, missing, offset);
  } else if (run->size <= sizeof known->bytes) {
    *known = (known_run){made, .size = (uint8_t)run->size};
    memcpy(known->bytes, run->bytes, run->size);
  }
  return made;
}

// ---- Stacks ----

static void prepare_known_runs(stack_maker *m, const jfr_chunk *c) {
  enum { BYTES_FOR_EACH = 256 };
  size_t count = 1;
  while (count * BYTES_FOR_EACH < c->constant_bytes.count) count *= 2;
  m->known = mem_alloc(count, sizeof *m->known);
  m->known_count = count;
}

// NO_ID if it has no frames. The stack was found to be whole when its chunk was loaded.
static uint32_t read_stack(stack_maker *m, jfr_chunk *c, const jfr_type *type, reader r,
                           uint64_t offset) {
  builder *b = m->builder;
  const jfr_field *f = seek_field(&r, type, "frames");
  if (!f || !f->is_array || f->is_key || !f->type || !f->type->by_role[ROLE_METHOD]) return NO_ID;
  size_t count = jfr_count(&r);
  if (count > MAX_STACK_DEPTH) stats_count(b->stats, STAT_stack_too_deep, offset);
  for (; count > MAX_STACK_DEPTH; count--) skip_value(&r, f->type);
  if (!m->known) prepare_known_runs(m, c);
  split_into_runs(m, c, f->type, r, count);
  m->stack.frames.count = 0;
  for (size_t i = m->runs.count; i-- > 0;) {
    uint32_t frame_id = frame_of(m, c, f->type, &m->runs.items[i], offset);
    vec_push(&m->stack.frames, frame_id);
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
  vec_free(&m->runs);
  mem_free(m->known);
  vec_free(&m->chain);
  listed_stack_free(&m->stack);
  *m = (stack_maker){.builder = m->builder};
}
