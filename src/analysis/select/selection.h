// Which samples an analysis looks at, and what becomes of their stacks. It holds no ids, so it
// suits any trace. SQL carries it as a blob, which may be stored:
//
//   8 bytes   "selectn1"
//   8 bytes   the CRC-64 of the rest
//   terms     the key and a NUL; the value's size; the value
//
// Numbers are 64 bits, little-endian. All here is in the current region.
#ifndef ANALYSIS_SELECTION_H
#define ANALYSIS_SELECTION_H

#include "base/map.h"
#include "base/reader.h"
#include "base/vec.h"

typedef enum {
  TERM_EVENT,
  TERM_PROCESS,
  TERM_THREAD,
  TERM_FROM,
  TERM_TO,
  TERM_FOCUS,
  TERM_IGNORE,
  TERM_FILE,
  TERM_TAG,
  TERM_LABEL,
  TERM_SLICE,
  TERM_SLOWER,
  TERM_FASTER,
  TERM_SAMPLES,
  TERM_HIDE,
  TERM_SHOW,
  TERM_PRUNE,
  TERM_RECURSION,
  TERM_BY,
  TERM_PATH,  // One of `files`.
  TERM_AND,   // Only in a blob: no term after it is an alternative to one before.
} term_key;

// Sets of keys.
enum {
  TERMS_OF_TASKS = 1 << TERM_PROCESS | 1 << TERM_THREAD,
  TERMS_OF_TIME = 1 << TERM_FROM | 1 << TERM_TO,
  TERMS_OF_SLICES = 1 << TERM_SLICE | 1 << TERM_SLOWER | 1 << TERM_FASTER,
  TERMS_OF_FILES = 1 << TERM_FILE | 1 << TERM_TAG | 1 << TERM_PATH,
  TERMS_THAT_TEST_STACKS = 1 << TERM_FOCUS | 1 << TERM_IGNORE,
  TERMS_OF_FUNCTIONS = TERMS_THAT_TEST_STACKS | 1 << TERM_HIDE | 1 << TERM_SHOW | 1 << TERM_PRUNE,
  TERMS_THAT_CHANGE_STACKS =
      1 << TERM_HIDE | 1 << TERM_SHOW | 1 << TERM_PRUNE | 1 << TERM_RECURSION | 1 << TERM_BY,
};

enum { MAX_TERMS = 1 << 20, MAX_FOCUS_TERMS = 32, MAX_FUNCTION_TERMS = 256 };

typedef enum {
  BY_FUNCTION,
  BY_LINE,
  BY_FILE,
  BY_PACKAGE,
  BY_BINARY,
  // With these, a stack is one name:
  BY_PROCESS,
  BY_THREAD,
  BY_LABEL,
  BY_TAG,
} grouping;

typedef struct {
  term_key key;
  const char *written;
  term_key subject;          // Its key, but TERM_LABEL or TERM_TAG for a `by` that names one.
  const char *name, *value;  // The two sides of "name=value". That `by` has no value.
  int64_t ns;                // A duration, or a time since the trace's start or since 1970.
  bool is_time_of_day;
  // Terms with one key and name are alternatives, unless they come from different selections.
  bool is_alternative;  // To an earlier one.
  uint32_t next;        // The next alternative, or NO_ID.
  uint32_t clause;      // Which of those selections it is from.
} term;

// What it looks for in a trace.
static inline const char *term_wanted(const term *t) {
  return t->name && !t->value ? t->name : t->written;
}

// A zeroed one keeps everything.
typedef struct {
  VEC(term) terms;
  uint32_t keys;  // A bit for each that it has.
  span set;       // Of TERM_SAMPLES: a checked sample set, which is borrowed.
  grouping by;
  const char *by_name;  // Of the label or the tag.
  uint32_t clause;
  map last_alternatives;
} selection;

static inline bool selection_has(const selection *s, term_key key) { return s->keys >> key & 1; }

// Whether it asks more of a sample than its event and its stack.
static inline bool selection_needs_origins(const selection *s) {
  return s->keys & (TERMS_OF_TASKS | TERMS_OF_TIME | TERMS_OF_SLICES | 1 << TERM_LABEL) ||
         s->by == BY_PROCESS || s->by == BY_THREAD || s->by == BY_LABEL;
}

// Whether the terms with that key all hold, or have an alternative that does.
typedef bool term_test(const term *t, const void *context);
bool terms_hold(const selection *s, term_key key, term_test *holds, const void *context);

const char *term_key_name(term_key key);

// These are FAIL_USAGE for what is malformed, and interruptible.

term_key term_key_named(const char *name);
void selection_add(selection *s, term_key key, const char *written);

// Adds a sample set, or the terms of an encoded selection. NULL bytes add nothing.
void selection_add_blob(selection *s, span blob);

// Adds only those that change stacks.
void selection_add_changes(selection *s, span blob);

span selection_encode(const selection *s);

// With copies of its text, and `set` in place of its own.
selection selection_copy(const selection *s, span set);

// Tells it from any other, within this process.
uint64_t selection_hash(const selection *s);

#endif
