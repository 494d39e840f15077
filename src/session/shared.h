// The process's parses: one for each set of options and state of a file, however many tables and
// connections use it. All of these are thread-safe, and need no attempt.
#ifndef SESSION_SHARED_H
#define SESSION_SHARED_H

#include "session/trace.h"

typedef struct shared_trace shared_trace;

// The arguments of options_parse(), and what it made of them.
typedef struct {
  const char *base;
  int count;
  const char *const *arguments;
  options parsed;
} trace_request;

// The parse of the file as it is now, with one more reference. NULL, with `why` filled, if the file
// cannot be opened as a trace.
shared_trace *shared_acquire(const trace_request *request, failure *why);

shared_trace *shared_retain(shared_trace *s);

// Frees the parse with its last reference. NULL is allowed.
void shared_release(shared_trace *s);

// Whether the file is still the one that was opened, and no work on it has failed.
bool shared_is_current(const shared_trace *s);

// Without the lock, only the options, the format, `records_done`, and the input's stamp and bytes
// read may be used.
trace *shared_get(shared_trace *s);

// Runs `work` with the trace locked, in its region. `interrupt` may be NULL; it is also asked while
// waiting for the lock. A failure that may have left the trace half-changed fails all later work.
bool shared_run(shared_trace *s, interrupter *interrupt, work_fn *work, void *context,
                failure *why);

// Work that only frees: it cannot fail, and runs on a broken trace too.
typedef struct chore {
  void (*run)(struct chore *self);
  struct chore *next;
} chore;

// Runs the chore under the lock: now, or when the lock is next taken. Never waits.
void shared_clean_up(shared_trace *s, chore *c);

#endif
