// What one SQLite connection holds of the traces that its tables name. SQLite's own lock on the
// connection guards all of it.
#ifndef EXT_CONNECTION_H
#define EXT_CONNECTION_H

#include "session/shared.h"
#include "sqlite.h"

typedef struct connection connection;

// One path and set of options, shared by the connection's tables that have them.
typedef struct handle handle;

// The parse that one running statement sees.
typedef struct snapshot {
  shared_trace *parse;
  handle *owner;
  struct snapshot *next;
  int cursors;
  int statements;        // How many were running when it was taken, which tells it from the others.
  int64_t next_look_ms;  // For an interrupt.
} snapshot;

// With one reference. NULL when out of memory.
connection *connection_create(sqlite3 *db);
connection *connection_retain(connection *c);
void connection_release(connection *c);

// `argv` is xCreate's or xConnect's. NULL when out of memory. Bad arguments fail later, when the
// handle is used, so that a stored table can always be dropped.
handle *handle_open(connection *c, int argc, const char *const *argv, bool creating);
void handle_close(handle *h);

// Lets a table that is renamed find its file again.
bool handle_rename(handle *h, const char *schema, const char *name);

// The size of the file when the handle was opened, or 0.
uint64_t handle_file_size(const handle *h);

// The running statement's snapshot; the file is checked if it is the statement's first. NULL, with
// `why` filled, if the file cannot be opened.
snapshot *snapshot_take(handle *h, failure *why);
void snapshot_drop(snapshot *s);

// shared_run(), interrupted by sqlite3_interrupt() and by the connection's progress handler.
bool snapshot_run(snapshot *s, work_fn *work, void *context, failure *why);

// attempt() for work outside any trace, interrupted in the same way.
bool attempt_for(sqlite3 *db, region *memory, work_fn *work, void *context, failure *why);

// Replaces `*message` with one that names the file and the cause. Returns SQLite's code.
int handle_report(const handle *h, const failure *why, char **message);

#endif
