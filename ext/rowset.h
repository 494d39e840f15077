// The rows of a stored table, or one result of a computed table, with their indexes. Row sets live
// in the trace's region, and all of these run with the trace locked.
#ifndef EXT_ROWSET_H
#define EXT_ROWSET_H

#include "plan.h"

// A column's rows in order: those that are NULL, then by value, and by id among equals. Once it is
// `built` it never changes, and can be read without the lock.
typedef struct {
  pair_vec entries;  // Key to row id.
  size_t null_count;
  // If the keys are integers that lie close together, as ids do: for each from the least on, and
  // one more, how many values are below it.
  id_vec starts;
  bool built;
  bool is_row_order;
  uint64_t scanned;  // Rows that were read for want of this index.
  pair_vec nulls;
  sorter sorting;
  bool sorted;
  size_t placed;  // Entries, from the last down, that have made room for the NULLs.
} column_index;

typedef struct rowset {
  const table *table;
  trace *trace;
  region *memory;
  rows rows;      // As of the last call here.
  bool complete;  // The rows can neither grow nor move.
  column_index *indexes;
  // Of a result:
  value arguments[MAX_ARGUMENTS];
  int users;
  struct rowset *older;
} rowset;

// A result is computed unless it is cached. Interruptible.
rowset *rowset_acquire(trace *t, const table *described, const value *arguments);
void rowset_release(rowset *set);

// Whether a result is for these arguments, going by the digest of a blob. Needs no lock.
bool rowset_is_for(const rowset *set, const value *arguments);

// Pulls the parser until the row exists, if it ever will. Interruptible.
bool rowset_has_row(rowset *set, uint64_t id);

// Runs the column's `settle`, and returns whether it can now be read without the lock.
// Interruptible.
bool rowset_settle(rowset *set, int index);

// Of an existing row and a settled column. `scratch` may be NULL unless it is COLUMN_BULKY.
static inline value rows_read(trace *t, const rows *all, const column *c, uint64_t id,
                              text *scratch) {
  const void *data = all->items ? (const char *)all->items + id * all->size : NULL;
  return column_read(c, &(row){t, id, data, scratch});
}

// The rows now. Any pull of the parser can move them.
const rows *rowset_rows(rowset *set);

// Completes the rows and builds the index. Interruptible.
const column_index *rowset_index(rowset *set, int index);

// The entries [*first, *end) that the bounds admit. Needs no lock.
void index_search(const column_index *index, const bounds *b, size_t *first, size_t *end);

#endif
