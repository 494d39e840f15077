// Reads the rows that a snapshot has of one table of one trace, and checks them.
#ifndef EXT_SNAPSHOT_STORED_ROWS_H
#define EXT_SNAPSHOT_STORED_ROWS_H

#include "layout.h"
#include "private_db.h"

// One trace of a snapshot.
typedef struct {
  db_bytes bytes;
  int64_t file_id;
  strings *pool;  // For the text of rows.
} stored_trace;

typedef struct stored_rows stored_rows;

// Reads nothing yet. It has a connection of its own, until it is closed.
stored_rows *stored_rows_open(const stored_trace *from, const table *described);
void stored_rows_close(stored_rows *r);

// The next row's cells, in the order of the descriptor's columns and with the trace's own ids. A
// column or a table that the snapshot is too old to have is NULL or empty. Returns NULL after the
// last row, and only then are the rows known to be sound. Interruptible.
const value *stored_rows_next(stored_rows *r);

_Noreturn void fail_damaged(const char *cause);

#endif
