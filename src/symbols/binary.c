#include "symbols/binary.h"

#include "object/dwarf/lines.h"
#include "object/elf_symbols.h"
#include "object/go/go_table.h"
#include "object/unwind/frame_index.h"
#include "symbols/locate.h"

static void key_add_file(text *key, const found_file *found) {
  key_add(key, found->path);
  key_add(key, found->layout.build_id);
  if (found->path != HOST_VDSO_PATH) text_append(key, &found->stamp, sizeof found->stamp);
}

// `options` and `detail` are what else the part depends on. Either may be NULL.
static cache_ref *hold(binary *b, binary_part part, size_t state_size,
                       const symbol_options *options, const char *detail) {
  if (b->parts[part]) return b->parts[part];
  text key = {0};
  text_printf(&key, "part %d", part);
  key_add_file(&key, &b->image);
  key_add_file(&key, &b->debug);
  key_add(&key, detail);
  if (options) key_add_folders(&key, options);
  return b->parts[part] = cache_hold(&key, state_size);
}

// ---- Symbols -----------------------------------------------------------------------------------

typedef struct {
  symtab table;
  struct symbol_reading *reading;
  size_t files_read, places_bounded;
  go_table go;
  frame_index frames;
} file_symbols;

// A stripped file has nameless functions between its symbols, so one without a size does not reach
// the next. Its unwind entry may say where it ends; else it names only its first instruction.
static void bound_unsized(file_symbols *s, const found_file *image) {
  for (; s->places_bounded < s->table.starts.count; s->places_bounded++) {
    pair place = s->table.starts.items[s->places_bounded];
    symbol *unsized = &s->table.symbols.items[place.value];
    if (!unsized->size_is_guessed) continue;
    // These fill sections of their own, and nearly every file has them.
    if (unsized->name && (!strcmp(unsized->name, "_init") || !strcmp(unsized->name, "_fini")))
      continue;
    if (!s->frames.file)
      s->frames = (frame_index){debug_file_open(image, false), .section = EH_FRAME};
    frame_entry found;
    bool described = image->layout.is_64_bit && frame_index_find(&s->frames, place.key, &found);
    uint64_t size = described ? found.program.start + found.program.size - place.key : 1;
    unsized->size = (uint32_t)min_u64(unsized->size, size);
  }
}

static void read_symbols(void *state, void *context) {
  file_symbols *s = state;
  const binary *b = context;
  const found_file *files[] = {&b->debug, &b->image};
  for (; s->files_read < (b->image.path == b->debug.path ? 1 : 2); s->files_read++) {
    elf_read_symbols(files[s->files_read], &s->table, &s->reading);
  }
  bool stripped = !b->debug.layout.has_symtab && !b->image.layout.has_symtab;
  if (stripped && b->image.layout.has_go_table) go_add_symbols(&s->go, &b->image, &s->table);
  symtab_finish(&s->table);
  if (stripped) bound_unsized(s, &b->image);
}

const symtab *binary_symbols(binary *b) {
  return cache_result(hold(b, PART_SYMBOLS, sizeof(file_symbols), NULL, NULL), read_symbols, b);
}

static void read_stubs(void *state, void *context) {
  file_symbols *s = state;
  const binary *b = context;
  if (!s->files_read) elf_read_stubs(&b->image, &b->debug, &s->table);
  s->files_read = 1;
  symtab_finish(&s->table);
}

const symtab *binary_stubs(binary *b) {
  return cache_result(hold(b, PART_STUBS, sizeof(file_symbols), NULL, NULL), read_stubs, b);
}

static void find_anchor(void *state, void *context) {
  const binary *b = context;
  const found_file *found = b->debug.path ? &b->debug : &b->image;
  uint64_t address = elf_symbol_address(found, b->anchor);
  *(uint64_t *)state = address ? address : found->layout.text_address;
}

uint64_t binary_kernel_slide(binary *b) {
  if (!b->anchor || !b->anchor_address) return 0;
  const uint64_t *address =
      cache_result(hold(b, PART_ANCHOR, sizeof *address, NULL, b->anchor), find_anchor, b);
  return *address ? b->anchor_address - *address : 0;
}

// ---- What is read piece by piece ---------------------------------------------------------------

typedef struct {
  cache_ref *part;
  cache_fn *find, *copy_out;
  binary *binary;
  uint64_t address;
} question;

static void use_part(void *context) {
  question *q = context;
  cache_use(q->part, q->find, q->copy_out, q);
}

// A trace gives up on data that is past a limit.
static void ask(question *q, bool *abandoned) {
  failure why;
  if (!*abandoned) *abandoned = !tolerate(use_part, q, &why);
}

// One search for a file that the DWARF names.
typedef struct {
  const char *path, *build_id, *near;
  found_file result;
} companion;

typedef struct {
  dwarf_lines *dwarf;
  go_table go;
  VEC(companion) companions;
  strings strings;
  found_lines chain;
} shared_lines;

typedef struct {
  question common;
  const symbol_options *options;
  const symbol_names *names;
  found_lines *chain;
  const u64_vec *coming;
  shared_lines *shared;
  bool is_stale;
} line_question;

static const char *find_companion(void *context, strings *pool, const char *path,
                                  const char *build_id, const char *near) {
  const line_question *q = context;
  companion c = {intern_raw(pool, path, strlen(path)),
                 build_id,
                 intern_raw(pool, near, strlen(near)),
                 {.path = locate_companion(q->options, pool, path, build_id, near)}};
  struct stat status;
  if (c.result.path && path_status(c.result.path, true, &status) == 0)
    c.result.stamp = file_stamp_from(&status);
  vec_push(&q->shared->companions, c);
  return c.result.path;
}

// Whether this trace's own searches would find other files than those that were read.
static void check_companions(void *state, void *context) {
  shared_lines *s = state;
  line_question *q = context;
  for (size_t i = 0; i < s->companions.count && !q->is_stale; i++) {
    const companion *c = &s->companions.items[i];
    const char *now = locate_companion(q->options, &s->strings, c->path, c->build_id, c->near);
    const char *then = c->result.path;
    q->is_stale = (now && then ? strcmp(now, then) != 0 : now != then) ||
                  !found_file_is_unchanged(&c->result);
  }
}

static dwarf_files files_for(line_question *q, shared_lines *s) {
  const binary *b = q->common.binary;
  q->shared = s;
  return (dwarf_files){&b->image, &b->debug, b->path, find_companion, q};
}

static void read_lines_ahead(void *state, void *context) {
  line_question *q = context;
  dwarf_files files = files_for(q, state);
  dwarf_lines_read_ahead(&q->shared->dwarf, &files, q->coming);
}

static void find_lines(void *state, void *context) {
  line_question *q = context;
  shared_lines *s = state;
  const binary *b = q->common.binary;
  dwarf_files files = files_for(q, s);
  s->chain.count = 0;
  uint64_t address = q->common.address;
  if (b->debug.layout.has_dwarf)
    dwarf_lines_at(&s->dwarf, &files, address, q->names->style, &s->chain);
  if (!s->chain.count && b->image.layout.has_go_table)
    go_lines_at(&s->go, &b->image, address, &s->strings, &s->chain);
}

static const char *pooled_again(strings *pool, const char *pooled) {
  return pooled ? intern_raw(pool, pooled, string_size(pooled)) : NULL;
}

static void copy_lines(void *state, void *context) {
  const shared_lines *s = state;
  const line_question *q = context;
  for (size_t i = 0; i < s->chain.count; i++) {
    found_line line = s->chain.items[i];
    line.function = pooled_again(q->names->pool, line.function);
    line.file = pooled_again(q->names->pool, line.file);
    vec_push(q->chain, line);
  }
}

static cache_ref *hold_lines(binary *b, const symbol_options *options) {
  if (!b->lines_checked && !options->scope) {
    line_question q = {.options = options};
    cache_ref *part = hold(b, PART_LINES, sizeof(shared_lines), options, b->path);
    cache_use(part, check_companions, NULL, &q);
    if (q.is_stale) {
      cache_withdraw(part);
      b->parts[PART_LINES] = NULL;
    }
    b->lines_checked = true;
  }
  return hold(b, PART_LINES, sizeof(shared_lines), options, b->path);
}

void binary_lines_at(binary *b, const symbol_options *options, uint64_t address,
                     const symbol_names *names, found_lines *chain) {
  if (!b->debug.layout.has_dwarf && !b->image.layout.has_go_table) return;
  line_question q = {
      {hold_lines(b, options), find_lines, copy_lines, b, address}, options, names, .chain = chain};
  ask(&q.common, &b->lines_abandoned);
}

void binary_read_lines_ahead(binary *b, const symbol_options *options, const u64_vec *addresses) {
  if (!b->debug.layout.has_dwarf || b->lines_abandoned) return;
  line_question q = {
      {hold_lines(b, options), read_lines_ahead, .binary = b}, options, .coming = addresses};
  ask(&q.common, &b->ahead_abandoned);
}

typedef struct {
  question common;
  const frame_rule *rule;
} rule_question;

static void find_rule(void *state, void *context) {
  rule_question *q = context;
  const binary *b = q->common.binary;
  q->rule = unwind_rule_at(state, &b->image, &b->debug, q->common.address);
}

static void copy_rule(void *state, void *context) {
  (void)state;
  rule_question *q = context;
  if (q->rule) q->rule = frame_rule_copy(q->rule, &q->common.binary->rule_memory);
}

const frame_rule *frame_rule_at(binary *b, uint64_t address) {
  uint32_t id = map_get(&b->rule_by_address, address, 0);
  if (id != NO_ID) return b->rules.items[id];
  checkpoint();
  cache_ref *part = hold(b, PART_RULES, sizeof(unwind_table *), NULL, NULL);
  rule_question q = {{part, find_rule, copy_rule, b, address}, NULL};
  ask(&q.common, &b->rules_abandoned);
  vec_push(&b->rules, q.rule);
  map_put(&b->rule_by_address, address, 0, vec_last_id(&b->rules));
  return q.rule;
}
