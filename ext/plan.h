// Query planning: xBestIndex chooses a plan, and xFilter turns it and its values into a selection.
#ifndef EXT_PLAN_H
#define EXT_PLAN_H

#include "sqlite.h"
#include "table.h"

enum { COLUMN_ROWID = -1, COLUMN_NONE = -2, MAX_ARGUMENTS = 2 };

// The values that a column may have: NULL if `null`, and `text` or the integers of [least, most].
typedef struct {
  int64_t least, most;
  const char *text;
  bool null;
  bool narrowed;  // If not, every value passes.
} bounds;

// Which rows a cursor is to give. Text and blobs point into xFilter's values.
typedef struct {
  bounds rowid;
  int key;  // The column that `key_bounds` are of, or COLUMN_NONE. A streamed table's is 0.
  bounds key_bounds;
  bounds seek;     // Of a streamed table's COLUMN_SEEK column.
  bool key_order;  // Rows come by key, then rowid; otherwise by rowid.
  bool descending;
  value arguments[MAX_ARGUMENTS];
} selection;

// The estimates depend on `file_size` alone.
int plan_choose(const table *described, uint64_t file_size, sqlite3_index_info *info);

// Returns SQLITE_OK or SQLITE_NOMEM.
int plan_select(const table *described, int number, const char *steps, sqlite3_value **values,
                selection *out);

static inline bool bounds_admit(const bounds *b, value v) {
  if (!b->narrowed) return true;
  if (v.type == TYPE_NULL) return b->null;
  if (v.type == TYPE_TEXT) return b->text && strcmp(b->text, v.text) == 0;
  return v.integer >= b->least && v.integer <= b->most;
}

#endif
