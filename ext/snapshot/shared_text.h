// Writes the tables whose text is stored once (layout.h).
#ifndef EXT_SNAPSHOT_SHARED_TEXT_H
#define EXT_SNAPSHOT_SHARED_TEXT_H

#include "layout.h"

typedef struct {
  strings pool;  // A string's id there is its id in snapshot_text.
  statement *add;
} shared_text;

// Creates snapshot_text in that schema. The result belongs to the current region.
shared_text *shared_text_open(sqlite3 *db, const char *schema);

// Runs `insert` for each row of `select`, with an id in place of each text. Interruptible without
// being resumable.
void shared_text_copy(shared_text *texts, statement *select, statement *insert);

#endif
