// Arm SPE: the records of all streams, merged by time at the end of the record pass.
#ifndef IMPORT_PERF_SPE_SPE_H
#define IMPORT_PERF_SPE_SPE_H

#include "import/perf/auxtrace/recording.h"
#include "import/perf/spe/packets.h"

typedef struct {
  const uint64_t *words;  // Those that it has, in order. They never move.
  uint64_t events;
  int64_t time;  // Its own if `is_timed`, else when its chunk ended, or NO_VALUE.
  uint32_t utid;
  uint32_t callsite;  // From the stack pass.
  spe_summary summary;
  uint16_t cpu;
  uint8_t source_encoding;
  bool is_timed;
} spe_record;

// For a word that the record has.
static inline uint64_t spe_record_word(const spe_record *r, spe_word word) {
  return r->words[__builtin_popcount(r->summary.has & (SPE_HAS_WORD(word) - 1))];
}

typedef VEC(spe_record) spe_records;

extern const aux_decoder SPE_DECODER;

// Those decoded so far.
const spe_records *spe_records_of(aux_recording *r);

#endif
