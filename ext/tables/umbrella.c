// The `profimport` table.
#include "table.h"

static rows one_row(trace *t) { return (void)t, (rows){.count = 1}; }

static value path(const row *r) { return text_value(r->trace->shown_path); }
static value format_name(const row *r) { return text_value(r->trace->importer->name); }
static value complete(const row *r) { return integer_value(r->trace->records_done); }

static value size(const row *r) {
  return integer_value((int64_t)source_stamp(r->trace->input)->size);
}

static value bytes_read(const row *r) {
  return integer_value((int64_t)source_bytes_read(r->trace->input));
}

static const column UMBRELLA_COLUMNS[] = {
    {"path", "The trace's absolute path.", READ_BY(TYPE_TEXT, path)},
    {"format", "perf, perfetto, pprof, jitdump or perf_map.", READ_BY(TYPE_TEXT, format_name)},
    {"size", "The file's size in bytes.", READ_BY(TYPE_INTEGER, size)},
    {"bytes_read", "How much of it has been read so far.", READ_BY(TYPE_INTEGER, bytes_read)},
    {"complete", "1 once the parser has reached the end.", READ_BY(TYPE_INTEGER, complete)},
};

const table UMBRELLA_TABLE = {
    "profimport", "Creates every other table beside itself. Reading its one row parses nothing.",
    COLUMNS(UMBRELLA_COLUMNS), .stored = one_row, .lock_free = true};
