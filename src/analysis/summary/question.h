// What an analysis asks of a trace.
#ifndef ANALYSIS_QUESTION_H
#define ANALYSIS_QUESTION_H

#include "analysis/select/selection.h"

// What costs are added up by.
typedef enum {
  SUM_EVENTS,  // Nothing but their event.
  SUM_KEYS,    // Each key that a stack holds.
  SUM_CALLS,   // Each pair of a key and the next.
  SUM_STACKS,  // Each path of keys.
} sum_shape;

// What a stack is a list of. All but the first are places (functions.h).
typedef enum {
  KEYS_ARE_FUNCTIONS,
  KEYS_ARE_LINES,
  KEYS_ARE_NESTED_LINES,  // A line has a key for each function that it was inlined into.
  KEYS_ARE_ADDRESSES,     // These have lines only if functions are inlined.
} key_kind;

typedef enum {
  INLINED_AS_USUAL,  // As each file's own tools show them.
  INLINED_FOLDED,    // Code that was inlined belongs to the line that called it.
  INLINED_SHOWN,
} inlining;

typedef struct {
  selection selection;
  sum_shape shape;
  key_kind keys;
  inlining inlining;
  const char *only;     // Optional: the name or label of a function. All other code has one key.
  bool by_run;          // Each file's costs stay apart, and a function's clones and tiers are one.
  bool spans_builds;    // And those runs are of many builds.
  bool for_total_gate;  // And a gate will judge their functions' totals.
  bool by_labels;       // The costs of samples with different labels stay apart.
  bool by_threads;      // So do those of threads. A part's labels: a name, and in one file a tid.
  bool is_among_many;   // The answer is one file's, and will be added to those of others.
  bool with_origins;    // Costs are listed, with their threads and times.
} question;

// Of what decides which samples count; and from that, of the whole question.
uint64_t question_samples_hash(const question *q);
uint64_t question_hash(const question *q, uint64_t samples_hash);

static inline bool question_needs_origins(const question *q) {
  return q->by_labels || q->by_threads || q->with_origins || selection_needs_origins(&q->selection);
}

// Whether a stack that ends in an idle function is the one name "(idle)". Else its time would be
// taken for growth of a caller, or of whatever the selection makes of the stack.
static inline bool question_sets_idle_apart(const question *q) {
  return q->for_total_gate || (q->by_run && q->selection.keys & TERMS_THAT_CHANGE_STACKS);
}

#endif
