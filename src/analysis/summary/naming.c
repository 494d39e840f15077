#include "analysis/summary/naming.h"

#include <inttypes.h>

#include "analysis/stable_name.h"
#include "analysis/summary/spelling.h"

static bool shows_inlined(const question *q, const profile *p) {
  return q->inlining == INLINED_AS_USUAL ? p->shows_inlined : q->inlining == INLINED_SHOWN;
}

bool question_needs_lines(const question *q, const profile *p) {
  grouping by = q->selection.by;
  return shows_inlined(q, p) || by == BY_LINE || by == BY_FILE || q->keys == KEYS_ARE_LINES ||
         q->keys == KEYS_ARE_NESTED_LINES;
}

void naming_start(naming *n, const question *q, const profile *p, summary *into) {
  const selection *s = &q->selection;
  *n = (naming){q, p, into, shows_inlined(q, p), .needs_lines = question_needs_lines(q, p)};
  n->is_direct = !n->needs_lines && q->keys == KEYS_ARE_FUNCTIONS &&
                 (s->by == BY_FUNCTION || s->by >= BY_PROCESS);
  vec_push(&n->starts, 0);
  for (size_t i = 0; s->keys & TERMS_OF_FUNCTIONS && i < s->terms.count; i++) {
    const term *t = &s->terms.items[i];
    vec_push(&n->slots, (uint32_t)n->patterns.count);
    if (!(TERMS_OF_FUNCTIONS >> t->key & 1)) continue;
    named_pattern compiled = {pattern_compile(t->written), (uint32_t)i};
    vec_push(&n->patterns, compiled);
    if (t->key == TERM_FOCUS) n->all_focus = n->all_focus << 1 | 1;
  }
}

// ---- Functions ----

bool function_matches(name_pattern *p, const function *f, text *scratch) {
  for (int is_long = 0; is_long < 2 && function_with_place(scratch, f, is_long); is_long++) {
    if (pattern_matches_whole(p, scratch->items)) return true;
  }
  return pattern_matches(p, f->name);
}

typedef struct {
  const term *terms;
  const uint32_t *slots;
  const bool *matches;
} term_matches;

static bool has_matched(const term *t, const void *context) {
  const term_matches *m = context;
  return m->matches[m->slots[t - m->terms]];
}

static stack_entry mark(naming *n, uint32_t id, const code_description *code) {
  const selection *s = &n->question->selection;
  const function *f = &n->summary->code.functions.items[id];
  stack_entry entry = {id, id, 0, ENTRY_IS_MARKED};
  bool matches[MAX_FUNCTION_TERMS];
  term_matches found = {s->terms.items, n->slots.items, matches};
  for (uint32_t i = 0, focus = 1; i < n->patterns.count; i++) {
    named_pattern p = n->patterns.items[i];
    term_key key = s->terms.items[p.term].key;
    if ((matches[i] = function_matches(p.pattern, f, &n->scratch))) {
      n->summary->is_found.items[p.term] = true;
      if (key == TERM_FOCUS) entry.focus |= focus;
      if (key == TERM_IGNORE) entry.flags |= ENTRY_IS_IGNORED;
      if (key == TERM_PRUNE) entry.flags |= ENTRY_PRUNES;
      if (key == TERM_HIDE) entry.flags |= ENTRY_IS_HIDDEN;
    }
    if (key == TERM_FOCUS) focus <<= 1;
  }
  bool is_shown = terms_hold(s, TERM_SHOW, has_matched, &found);
  const char *only = n->question->only;
  if (only && !function_is_called(f, only, &n->scratch)) entry.flags |= ENTRY_IS_OTHER;
  if (question_sets_idle_apart(n->question) && name_is_idle(f->name)) entry.flags |= ENTRY_IS_IDLE;
  bool is_marker = !code->is_in_binary && name_is_marker(f->name);
  n->has_markers |= is_marker;
  if (is_marker || !is_shown) entry.flags |= ENTRY_IS_HIDDEN;
  return entry;
}

static uint32_t add_function(naming *n, function given) {
  function f = function_as_known(&n->summary->code, given);
  return function_add_unordered(&n->summary->code, &f);
}

// The entry for the function of one line of the code, with its id for a key.
static stack_entry function_entry(naming *n, const code_description *code, const source_line *at) {
  // Most functions have many places, and the profile's strings are pooled.
  uint32_t unshared = NO_ID;
  uint32_t *id = at->defined_in ? &unshared
                                : map_slot(&n->known_functions, (uintptr_t)at->function,
                                           (uintptr_t)code->mapping_name);
  if (*id == NO_ID) {
    bool is_respelt = at->function && (drop_arguments(&n->scratch, at->function) ||
                                       drop_jvm_numbers(&n->scratch, at->function));
    *id = add_function(
        n, (function){is_respelt ? n->scratch.items : at->function, code->mapping_name,
                      at->defined_in, at->start_line, at->start_column, .kind = code->kind});
  }
  vec_fill_to(&n->by_function, (size_t)*id + 1, 0);
  if (!n->by_function.items[*id].flags) n->by_function.items[*id] = mark(n, *id, code);
  return n->by_function.items[*id];
}

// What the key `by` calls a function at a line. NULL is its binary's unnamed code.
static const char *group_name(naming *n, const function *f, const source_line *at) {
  const char *path = at->file && *at->file ? at->file : f->defined_in;
  const char *binary_name = f->mapping_name && *f->mapping_name ? base_name(f->mapping_name) : NULL;
  text *name = &n->scratch;
  name->count = 0;
  switch (n->question->selection.by) {
    case BY_LINE:
      text_printf(name, "%s%s%s", f->name, path ? " " : "", path ? path : "");
      if (at->line != NO_VALUE) text_printf(name, ":%" PRId64, at->line);
      return name->items;
    case BY_FILE:
      return path;
    case BY_PACKAGE: {
      if (f->is_unnamed) return binary_name;
      // A stable name has lost its folders, which tell a script's package.
      span package = package_of_script(f->defined_in ? f->defined_in : f->name);
      stable_name(name, f->name);
      if (!package.at) package = package_of(name->items);
      if (package.at) return intern_span(&n->summary->code.pool, package);
      return f->defined_in && *f->defined_in ? base_name(f->defined_in) : binary_name;
    }
    default:
      return binary_name;
  }
}

static uint32_t group_of(naming *n, uint32_t function_id, const source_line *at) {
  grouping by = n->question->selection.by;
  if (by == BY_FUNCTION || by >= BY_PROCESS) return function_id;
  function f = n->summary->code.functions.items[function_id];
  const char *name = group_name(n, &f, at);
  bool keeps_binary = by == BY_LINE || (by == BY_FILE && !name);
  return add_function(n, (function){name, keeps_binary ? f.mapping_name : NULL, .kind = f.kind,
                                    .is_unnamed = by == BY_LINE && f.is_unnamed});
}

// ---- Places ----

#define PLACE_OF(id) \
  ((code_place){.line = NO_VALUE, .function = (id), NO_ID, .mapping = NO_ID, .frame = NO_ID})

// Among many files, only code that a binary may yet name keeps its address.
static void add_address(naming *n, const code_description *code, uint32_t frame_id,
                        code_place *place) {
  const profile *p = n->profile;
  bool is_unnamed = n->summary->code.functions.items[place->function].is_unnamed;
  bool is_kept = !n->question->is_among_many || is_unnamed;
  if (is_kept) place->rel_pc = p->stacks.frames.items[frame_id].rel_pc;
  if (!n->question->is_among_many) place->frame = frame_id;
  if (code->mapping == NO_ID) return;
  const mapping *m = &p->stacks.mappings.items[code->mapping];
  const binary *b = m->binary == NO_ID ? NULL : p->binaries.all.items[m->binary];
  code_mapping own = {is_kept ? *m : (mapping){.name = m->name}, b ? b->build_id : NULL,
                      b && b->kind == BINARY_USER && !ends_with(m->name, ".so") &&
                          !strstr(base_name(m->name), ".so.")};
  place->mapping = code_mapping_add(&n->summary->code, own);
}

static void add_entry(naming *n, const code_description *code, uint32_t frame_id,
                      const source_line *identity, const source_line *at, bool is_inlined) {
  const question *q = n->question;
  stack_entry entry = function_entry(n, code, identity);
  if (entry.flags & ENTRY_IS_OTHER) {
    if (!n->other) n->other = naming_word(n, "[other]") + 1;
    entry.key = n->other - 1;
    entry.function = OTHER_FUNCTION;
    vec_push(&n->entries, entry);
    return;
  }
  entry.key = entry.function = group_of(n, entry.function, at);
  if (q->keys != KEYS_ARE_FUNCTIONS) {
    code_place place = PLACE_OF(entry.function);
    place.file = at->file;
    place.line = at->line;
    place.start_line = at->start_line;
    if (q->keys == KEYS_ARE_NESTED_LINES)
      place.enclosing = function_entry(n, code, &code->real).key;
    if (q->keys == KEYS_ARE_ADDRESSES) add_address(n, code, frame_id, &place);
    entry.key = place_add(&n->summary->code, place);
  }
  if (is_inlined && q->shape == SUM_STACKS) entry.key |= KEY_IS_INLINED;
  vec_push(&n->entries, entry);
}

static void add_entries(naming *n, const code_description *code, uint32_t frame_id) {
  static const source_line NO_LINE = {.line = NO_VALUE};
  const source_line *chain = code->chain.items;
  size_t count = code->chain.count;
  if (!count) {
    add_entry(n, code, frame_id, &code->real, &NO_LINE, false);
  } else if (n->is_inlined) {
    // The outermost keeps the name that it has without lines, so that the two can be joined. But
    // DWARF may name a function that has no symbol.
    const source_line *outermost = code->real.function ? &code->real : &chain[count - 1];
    add_entry(n, code, frame_id, outermost, &chain[count - 1], false);
    for (size_t i = count - 1; i-- > 0;) add_entry(n, code, frame_id, &chain[i], &chain[i], true);
  } else {
    // A function may have been inlined into itself.
    size_t own = 0;
    while (own + 1 < count && chain[own].function != code->real.function) own++;
    add_entry(n, code, frame_id, &code->real, &chain[own], false);
  }
}

uint32_t naming_code(naming *n, const code_description *code, uint32_t frame_id) {
  if (n->is_direct) return function_entry(n, code, &code->real).key;
  size_t first = vec_last(&n->starts);
  n->entries.count = first;
  add_entries(n, code, frame_id);
  const stack_entry *added = n->entries.items + first;
  size_t count = n->entries.count - first;
  id_search search = id_table_search(&n->codes, hash_bytes(added, count * sizeof *added));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    size_t known_count;
    const stack_entry *known = code_entries(n, id, &known_count);
    if (known_count == count && memcmp(known, added, count * sizeof *added) == 0) return id;
  }
  vec_push(&n->starts, (uint32_t)n->entries.count);
  return id_search_add(&search, vec_last_id(&n->starts) - 1);
}

uint32_t naming_word(naming *n, const char *name) {
  uint32_t id = add_function(n, (function){.name = name});
  if (n->question->keys == KEYS_ARE_FUNCTIONS) return id;
  code_place place = PLACE_OF(id);
  if (n->question->keys == KEYS_ARE_NESTED_LINES) place.enclosing = id;
  return place_add(&n->summary->code, place);
}
