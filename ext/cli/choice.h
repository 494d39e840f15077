// Which samples a command looks at: the flags as one selection(), and one of its events.
#ifndef CLI_CHOICE_H
#define CLI_CHOICE_H

#include "database.h"

typedef struct {
  const request *request;
  const char *selection;  // As SQL.
  // Those that have chosen samples: name, unit, samples, weight, files, counted.
  const result *events;
  record part;   // The first of them. It reads as NULL if the trace has no samples.
  record whole;  // The same columns, for all samples of that event.
  const char *event, *unit;
} choice;

// The flags as SQL, or "NULL" without any. The key `left_out` is dropped, and the arguments `more`
// are added. Each of the two may be NULL.
const char *selection_with(const request *r, const char *left_out, const char *more);

// Fails if a flag has a value that no trace could make sense of. It needs no tables.
void choice_check(const request *r);

// Only finds the event. Fails if there is no such one.
choice choose_event(const request *r);

// Also applies the other flags. Fails, saying why, if they leave no sample.
choice choose_samples(const request *r);

typedef struct {
  const char *table;
  const char *arguments;  // Those after the selection, each with a comma before it.
} analysis;

// The same for a command that shows whole stacks. It asks for those first, since the functions are
// then found without reading the trace again.
choice choose_samples_for(const request *r, analysis of_stacks);

// An analysis of the choice. Its arguments are `before`, the selection, and `after`; the two carry
// their own commas.
const char *choice_table(const choice *c, const char *table, const char *before, const char *after);

// The same with a WHERE clause for the event.
const char *choice_from(const choice *c, const char *table, const char *before, const char *after);

// The `inlined` argument with its comma, or nothing.
const char *inlined_argument(const request *r);

// Whether some of the event comes from calls, not from stacks.
bool choice_is_call_graph(const choice *c);

// Says which event, and how much of it.
void choice_print_heading(const choice *c);

// Unless --event was given, says which other events there are: below the table, or on standard
// error if there is none.
void choice_tell_others(const choice *c);

// Why the trace has no samples, and what else to try.
const char *why_no_samples(void);

#endif
