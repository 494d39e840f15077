// A cursor over any table. Each function that ends in _locked is a work_fn on the cursor, to be run
// with the trace locked; its twin without the lock returns false where it cannot do the work.
#ifndef EXT_CURSOR_H
#define EXT_CURSOR_H

#include "connection.h"
#include "rowset.h"

// What a cursor owns in the trace's region.
typedef struct {
  chore freeing;
  rowset *result;
  text scratch, sought;
  pair_vec gathered;
  void *stream_state;
} cursor_memory;

typedef struct {
  sqlite3_vtab_cursor base;
  const table *table;
  snapshot *snapshot;
  trace *trace;
  cursor_memory *memory;  // NULL until it is needed.
  selection selected;
  bool at_end;
  uint64_t id;

  // Of a stored or computed table. It walks the places [first, end), which are row ids or else
  // indexes of `entries`.
  rowset *set;
  rows known;             // Rows known to exist. The items may be read only for `free_columns`.
  bool complete;          // There are no others.
  uint64_t free_columns;  // A bit for each that needs no lock.
  const pair *entries;
  uint64_t first, end;
  bool testing;               // Each row is tested against the key's bounds.
  const column_index *index;  // The last one that was used, of `indexed_column`.
  int indexed_column;

  // Of a streamed table.
  const void *streamed_row;
  uint64_t parent, last_parent;
  bool in_parent;

  int wanted_column;
  value cell;
} cursor;

cursor_memory *cursor_own_memory(cursor *c);

// Go to the first row of `selected`.
bool cursor_start(cursor *c);
void cursor_start_locked(void *context);

bool cursor_step(cursor *c);
void cursor_step_locked(void *context);

// Set `cell` to the row's `wanted_column`.
bool cursor_read(cursor *c);
void cursor_read_locked(void *context);

// The same for a streamed table.
void stream_start_locked(void *context);
bool stream_step(cursor *c);
void stream_step_locked(void *context);
bool stream_read(cursor *c);
void stream_read_locked(void *context);

#endif
