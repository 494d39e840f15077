// The sink: what a stream of stacks adds up to. Two summaries of one question can be added, which
// is all that threads, sets of files and a growing file need. One lives in one region, and holds
// nothing of any file's.
#ifndef ANALYSIS_SUMMARY_H
#define ANALYSIS_SUMMARY_H

#include "analysis/summary/binaries.h"
#include "analysis/summary/matching.h"
#include "analysis/summary/measure.h"
#include "analysis/summary/question.h"

// No sum of one event's costs overflows: an event for which one could is FAIL_USAGE.
typedef struct {
  int64_t samples, weight;
} tally;

static inline void tally_add(tally *sum, tally more) {
  sum->samples += more.samples;
  sum->weight += more.weight;
}

static inline void tally_subtract(tally *sum, tally less) {
  sum->samples -= less.samples;
  sum->weight -= less.weight;
}

typedef struct {
  const char *given;  // The files' name for it. A sample set has none.
  measure measure;
  uint32_t namesake;  // An earlier event of that name, in a measure that this one has no share in.
  uint32_t plain_part;  // That of the first run and no labels, or NO_ID.
  // Once it is finished:
  const char *name;  // With its unit, if it has a namesake.
  bool is_default;
} summed_event;

// An event's costs: all of them, or those of one run or with the same labels.
typedef struct {
  uint32_t event, run;
  const char *label_key;
  cost_labels labels;
  tally total;
  uint64_t magnitude;  // The greatest size that a sum of its costs can have.
  // For runs: of the costs as they came, before their stacks were tested.
  struct {
    double samples, weight, squares;  // The last is of each sample's weight.
  } seen;
  uint32_t files;         // That it has costs of.
  uint32_t first, count;  // Once it is finished: its stretch of `by_part`.
} event_part;

// With SUM_STACKS, in a key: the function was inlined into the one above.
#define KEY_IS_INLINED (UINT32_C(1) << 31)

// `total` counts a sample once, however often its stack holds the key or the call. Stacks have
// only `self`.
typedef struct {
  tally self, total;
  uint32_t part, key;
  uint32_t above;  // The caller's key, or for a stack the sum of its start; else NO_ID.
  // While adding up calls, how often the current stack holds it. Then its place in its part.
  uint32_t count : 31;
  uint32_t is_inlined : 1;  // In every stack that passes.
} cost_sum;

// What only a call graph tells of a sum.
typedef struct {
  int64_t calls;
  int64_t excess;  // Its total weight may be too high by so much.
} call_facts;

// The sum that a key had last. These are small enough to stay in the processor's cache.
typedef struct {
  uint32_t part_plus_one, sum;
  union {
    uint32_t count;   // With SUM_KEYS: how often the stack holds the key.
    uint32_t caller;  // With SUM_CALLS.
  };
  tally total;  // With SUM_KEYS: what is still to be added to the sum's.
} known_key;

// The stack that a part was given last.
typedef struct {
  id_vec held;  // With SUM_KEYS its keys, and else its sums.
  VEC(known_key) by_key;
  size_t kept;  // So many keys are still those of the stack that any part was given last.
  uint32_t part;
  tally passed;
} open_stack;

// So many parts can take turns, each paying only for what has changed in its stack.
enum { OPEN_STACKS = 4 };

enum { MAX_TREE_NODES = 1 << 28 };

typedef struct {
  region *memory;
  sum_shape shape;
  key_kind keys;
  code_table code;
  VEC(summed_event) events;
  VEC(event_part) parts;
  VEC(cost_sum) sums;     // A stack comes after its start.
  VEC(call_facts) facts;  // By sum; it may be shorter.
  const char *default_event;
  int64_t from_ts, to_ts;   // The selection's range in the first file, or NO_VALUE.
  known_binaries binaries;  // Only for runs, and for a file among many.
  byte_vec is_found;        // By term of the selection: whether anything answered to it.
  // Once it is finished:
  id_vec shown;    // The parts of the chosen events: the default first, then by name and by run.
  id_vec by_part;  // The sums.
  VEC(const char *) short_labels;  // See labels.h.

  id_vec last_events;  // By name, as in last_event_of().
  map parts_by_key;    // All but the `plain_part`s.
  id_table sums_by_hash;
  function_matcher matcher;
  open_stack open[OPEN_STACKS];
  size_t opened;      // How often one was given to another part.
  uint32_t last_sum;  // In which the last stack ended.
} summary;

summary *summary_create(const question *q);

// Where the last event of a pooled name, which may be NULL, has its place.
static inline uint32_t *last_event_of(summary *s, const char *name) {
  size_t place = string_id(name) + 1U;
  vec_fill_to(&s->last_events, place + 1, 0xff);
  return &s->last_events.items[place];
}

// ---- Adding. These run in the summary's region, and reach no checkpoint. ----

// Strings may be anyone's.
uint32_t summary_event(summary *s, const char *name, measure m);
uint32_t summary_part(summary *s, uint32_t event, uint32_t run, const cost_labels *labels);

// The first `kept` keys are those of the stack before.
void summary_add_stack(summary *s, uint32_t part, tally amount, const uint32_t *keys, size_t depth,
                       size_t kept);

// Must follow the last of those.
void summary_end_stacks(summary *s);

// Adds to the sum of that part and keys, whose part has been given the cost already.
void summary_add_counted(summary *s, cost_sum more, call_facts facts);

// Adds a range of the same file, or another file. Sums of keys or calls can also be given the sums
// of stacks, which alone is interruptible.
void summary_add(summary *s, const summary *more, match_rule rule);

// ---- Reading ----

// Whether a selection's events could include one of that name. Which it does is told at the end.
bool event_may_be_chosen(const selection *chosen, const char *name, const char *unit);

// Runs in the summary's region, and again after more was added. FAIL_USAGE if a part of a name
// fits several events. Interruptible.
void summary_finish(summary *s, const selection *chosen);

// By its name, or by a part of just one name: "cycles" for "cycles:u". NO_ID if there is none.
uint32_t summary_find_event(const summary *s, const char *wanted);

static inline const summed_event *part_event(const summary *s, const event_part *part) {
  return &s->events.items[part->event];
}

static inline const cost_sum *part_sum(const summary *s, const event_part *part, size_t index) {
  return &s->sums.items[s->by_part.items[part->first + index]];
}

static inline call_facts sum_facts(const summary *s, const cost_sum *sum) {
  size_t id = (size_t)(sum - s->sums.items);
  return id < s->facts.count ? s->facts.items[id] : (call_facts){0};
}

static inline uint32_t key_function(const summary *s, uint32_t key) {
  return s->keys == KEYS_ARE_FUNCTIONS ? key : s->code.places.items[key].function;
}

// The shown parts that have a cost, in turn; then NULL. `*at` starts as 0.
const event_part *summary_next_part(const summary *s, size_t *at);

#endif
