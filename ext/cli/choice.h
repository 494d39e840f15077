// Which samples a command looks at: one event, and what the flags leave of it.
#ifndef CLI_CHOICE_H
#define CLI_CHOICE_H

#include "database.h"

// A row for each event, the default one first: event, unit, samples, weight, unnamed_weight,
// functions (with any self cost).
const char *events_query(const request *r);

typedef struct {
  const request *request;
  const result *events;
  record whole;  // The event's row. It reads as NULL if the trace has no samples.
  record part;   // The same columns, for the chosen samples.
  const char *event, *unit;
  bool is_set;  // They are the sample set in the table `chosen`.
} choice;

// Only finds the event. Fails if there is no such one.
choice choose_event(const request *r);

// Also applies the other flags. Fails, saying why, if they leave no sample.
choice choose_samples(const request *r);

// A query for the sample set of what the flags choose, and `more` (a condition, or NULL) leaves.
const char *choice_set_query(const choice *c, const char *more);

// What follows FROM to ask an analysis about the choice, ending in a WHERE clause. The table's
// arguments are `before`, the set, and `after`; the two carry their own commas.
const char *choice_from(const choice *c, const char *table, const char *before, const char *after);

// The result column `event`, which an analysis of a set leaves NULL.
const char *choice_event_column(const choice *c);

// The `inlined` argument with its comma, or nothing.
const char *inlined_argument(const request *r);

// Says which event, and how much of it.
void choice_print_heading(const choice *c);

// Unless --event was given, says which other events there are: below the table, or on standard
// error if there is none.
void choice_tell_others(const choice *c);

// Why the trace has no samples, and what else to try.
const char *why_no_samples(void);

#endif
