// CoreSight ETMv4 and ETE: the trace units, and where each one's bytes lie. The rows are made at
// the end of the record pass. Decoding is on demand (decoder.h).
#ifndef IMPORT_PERF_ETM_ETM_H
#define IMPORT_PERF_ETM_ETM_H

#include <opencsd/etmv4/trc_pkt_types_etmv4.h>

#include "import/perf/auxtrace/recording.h"
#include "import/perf/etm/frames.h"

// Bits of TRCCONFIGR.
enum {
  ETM_TRACES_VMID = 1 << 7,
  ETM_TRACES_TIMESTAMPS = 1 << 11,
  ETM_RETURN_STACK = 1 << 12,
  ETM_VMID_IS_CONTEXT = 1 << 15,
};

// One CPU's trace unit.
typedef struct {
  // An ETE unit is described as an ETMv4 one of version 5, which OpenCSD decodes alike. The trace
  // id is left out, so that equal units have equal bytes.
  ocsd_etmv4_cfg registers;
  int64_t cpu;
  int64_t sink;          // Or NO_VALUE.
  uint8_t source;        // Its trace id.
  bool source_assigned;  // At run time.
  bool system_counter;   // Its timestamps are of the counter that TIME_CONV describes.
} etm_configuration;

typedef struct {
  int64_t start_ts;
  uint32_t configuration, utid;
  uint32_t first_trace;  // Or NO_ID.
} etm_session;

// One unit's share of a chunk.
typedef struct {
  uint64_t size;
  uint32_t session, chunk;
  uint8_t source;
  bool framed;
} etm_trace;

typedef struct {
  VEC(etm_configuration) configurations;
  VEC(etm_session) sessions;
  VEC(etm_trace) traces;
} etm_rows;

extern const aux_decoder ETM_DECODER;

const etm_rows *etm_rows_of(aux_recording *r);

enum { ETM_BLOCK_SIZE = 16384 };

// Reads a trace's bytes from the file, out of their frames if they have any.
typedef struct {
  const aux_streams *streams;
  uint32_t stream;
  uint64_t at, end;
  uint8_t source, wanted;
  bool framed;
  size_t frames_at, frames_end;
  uint8_t frames[ETM_BLOCK_SIZE];
} etm_bytes;

void etm_bytes_open(aux_recording *r, etm_bytes *in, uint32_t trace_id);

static inline bool etm_bytes_done(const etm_bytes *in) {
  return in->at == in->end && in->frames_at == in->frames_end;
}

// Returns how many bytes it gave, which may be none. Sets `barrier` if trace was lost after them.
size_t etm_bytes_read(etm_bytes *in, uint8_t out[ETM_BLOCK_SIZE], bool *barrier);

#endif
