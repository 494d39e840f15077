// Cuts the data of a perf.data into records, in file order. It opens compressed and split records,
// steps over payloads, and finds its way past damage. It lives in the trace's region.
#ifndef IMPORT_PERF_FRAMING_H
#define IMPORT_PERF_FRAMING_H

#include "builder/builder.h"
#include "import/perf/abi.h"
#include "import/perf/dumps.h"
#include "io/inflate.h"

// Where a record can be read again: its stream in the top bits, then its offset.
typedef uint64_t record_place;

enum { STREAM_SHIFT = 48, MAX_PARTS = 8192 };

// Set in the place of a sample that is large for its stack dump.
#define PLACE_OF_DUMP (UINT64_C(1) << 63)

typedef struct {
  uint32_t type;
  uint16_t misc;
  bool
      is_hollow;  // Of a dump, only the first DUMP_HEAD_SIZE and last DUMP_TAIL_SIZE bytes are set.
  reader body;    // Valid until a record is next read.
  record_place place;
  extent payload;  // What follows an AUXTRACE or TRACING_DATA record, as far as the file has it.
} perf_record;

// The parts of a folder follow these.
enum { STREAM_EXPANDED, STREAM_JOINED, STREAM_FILE };

typedef struct {
  source *bytes;
  uint64_t offset, end;
} record_stream;

typedef struct {
  builder *builder;
  bool swap;
  VEC(record_stream) streams;  // The last is the file that is being framed.
  bool end_is_known;
  uint64_t damage_start;  // While looking for sound records; else NO_OFFSET.
  inflater *zstd;
  extent packed;  // Of the current compressed record: what is still to be expanded.
  bool expanding;
  uint64_t joined_size;
  bool has_dumps;     // Some event has them. The owner sets it.
  dump_reader dumps;  // The owner confirms it.
} framer;

typedef enum { FRAMED, FRAMER_BUSY, FRAMER_ENDED } framing;

bool perf_record_is_known(uint32_t type);

// With a `size` of 0 the data goes on to the end of the file.
void framer_start(framer *f, builder *b, bool swap, uint64_t offset, uint64_t size);

// After FRAMER_ENDED: goes on with a file that has only records.
void framer_add_part(framer *f, source *part);

// Does a bounded amount of work. The record may be hollow. Interruptible.
framing framer_next(framer *f, perf_record *record);

// Reads a framed record again, without its payload.
void framer_record(framer *f, record_place place, perf_record *record);

// The same, faster for a dump: one that may be hollow, and one that is not.
void framer_outline(framer *f, record_place place, perf_record *record);
void framer_fill(framer *f, perf_record *record);

static inline source *framer_source(const framer *f, record_place place) {
  return f->streams.items[(place & ~PLACE_OF_DUMP) >> STREAM_SHIFT].bytes;
}

// A part of a record's body, as bytes that can be read later.
extent framer_extent(framer *f, const perf_record *record, reader part);

// For stats. In a compressed or joined stream or a part, it counts that stream's bytes.
static inline uint64_t record_offset(record_place place) {
  return place & ((UINT64_C(1) << STREAM_SHIFT) - 1);
}

#endif
