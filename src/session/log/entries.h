// Reads a log of requests: a CSV file whose header says which columns have the start, the duration,
// the name and the thread.
#ifndef SESSION_LOG_ENTRIES_H
#define SESSION_LOG_ENTRIES_H

#include "base/sort.h"
#include "base/strings.h"
#include "io/source.h"

// Below this, in September 2001, a start is on the trace's own clock and no Unix time.
#define FIRST_UNIX_NS INT64_C(1000000000000000000)

typedef struct {
  int64_t start, dur;
  int64_t tid;  // Or NO_VALUE.
  const char *name;
  const char *args;  // The other columns as a JSON object, or NULL.
} log_entry;

typedef struct {
  VEC(log_entry) all;
  pair_vec by_start;  // To places in `all`.
  int64_t longest;
  uint64_t bad_lines, misplaced_lines;
  strings strings;
} log_entries;

// FAIL_INPUT, quoting the value, if one is ambiguous or no line can be read. Interruptible, but
// then it starts again.
void log_entries_read(log_entries *into, source *input);

#endif
