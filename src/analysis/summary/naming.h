// The stage that names: it turns a place in code into entries of a stack, each with its key in the
// summary and with what the selection has to say of its function. It lives in the summary's region.
#ifndef ANALYSIS_NAMING_H
#define ANALYSIS_NAMING_H

#include "analysis/select/pattern.h"
#include "analysis/summary/summary.h"

enum {
  ENTRY_IS_IGNORED = 1,
  ENTRY_PRUNES = 2,
  ENTRY_IS_HIDDEN = 4,
  ENTRY_IS_OTHER = 8,
  ENTRY_IS_MARKED = 16,
  ENTRY_IS_IDLE = 32,  // And is to be set apart.
};

#define OTHER_FUNCTION (NO_ID - 1)

// Compared by its bytes, so it has no padding.
typedef struct {
  uint32_t key;
  uint32_t function;  // The key's.
  uint32_t focus;     // A bit for each term that it matches.
  uint32_t flags;
} stack_entry;

typedef struct {
  name_pattern *pattern;
  uint32_t term;
} named_pattern;

typedef struct {
  const question *question;
  const profile *profile;
  summary *summary;
  bool is_inlined, needs_lines;
  // Each code is one entry, whose key is the code's number.
  bool is_direct;
  bool has_markers;
  uint32_t all_focus;
  uint32_t other;  // The key of all but the question's `only`, plus 1; or 0.
  VEC(named_pattern) patterns;
  id_vec slots;  // By term: its place among those, if it has one.
  VEC(stack_entry) by_function;
  // Unless it is direct: a code's entries, outermost first, are those from its start to the next.
  VEC(stack_entry) entries;
  id_vec starts;
  id_table codes;
  map known_functions;
  text scratch;
} naming;

void naming_start(naming *n, const question *q, const profile *p, summary *into);

// Whether a question needs source lines of a file.
bool question_needs_lines(const question *q, const profile *p);

// The number of the code. `frame` may be NO_ID.
uint32_t naming_code(naming *n, const code_description *code, uint32_t frame_id);

// The key for a name that is no function's, such as a thread's.
uint32_t naming_word(naming *n, const char *name);

static inline const stack_entry *code_entries(const naming *n, uint32_t code, size_t *count) {
  *count = n->is_direct ? 1 : n->starts.items[code + 1] - n->starts.items[code];
  return n->is_direct ? &n->by_function.items[code] : &n->entries.items[n->starts.items[code]];
}

// By its name or its label.
bool function_matches(name_pattern *p, const function *f, text *scratch);

#endif
