// Writes the tables of SAMPLE_VIEWS (layout.h).
#ifndef EXT_SNAPSHOT_SAMPLE_ROWS_H
#define EXT_SNAPSHOT_SAMPLE_ROWS_H

#include "layout.h"

typedef struct sample_writer sample_writer;

// Creates the tables and views in the schema `to`. It belongs to the current region.
sample_writer *sample_writer_open(sqlite3 *db, const char *from, const char *to);

// Interruptible without being resumable.
void sample_writer_copy(sample_writer *w, int64_t file_id);

#endif
