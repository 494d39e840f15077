// A unit's table from addresses to files and lines. Opening it finds where each sequence of rows
// starts. A sequence is run only when it is asked about, and only as far as that address.
// All functions are interruptible. After sections_load_for_lines(), threads may look for rows in
// different tables at once.
#ifndef OBJECT_DWARF_LINE_TABLE_H
#define OBJECT_DWARF_LINE_TABLE_H

#include "object/dwarf/library.h"
#include "object/dwarf/units.h"

typedef struct line_table line_table;

// The tables of one file, which units may share. A zeroed set is empty.
typedef struct {
  VEC(line_table *) all;
  map by_offset;
} line_tables;

// The table that the unit's root names. Never NULL: one that is absent or damaged is empty.
line_table *line_table_of(line_tables *tables, const unit *u);

// The row that holds `address`. Returns false if none does.
bool line_table_find(line_table *table, uint64_t address, line_row *row);

// Whether that has nothing left to read.
bool line_table_knows(const line_table *table, uint64_t address);

// The pooled path of a file number, or NULL. It must follow line_table_find().
const char *line_table_path(line_table *table, uint64_t number, strings *pool);

// Replaces `out` with the code that has lines, as pairs of start and end.
void line_table_ranges(line_table *table, pair_vec *out);

#endif
