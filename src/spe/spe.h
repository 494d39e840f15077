// Arm SPE: the records of all streams, merged by time at the end of the record pass.
#ifndef SPE_SPE_H
#define SPE_SPE_H

#include "auxtrace/recording.h"
#include "spe/packets.h"

typedef struct {
  spe_fields fields;
  int64_t ts;
  int64_t lookup_ts;  // `ts`, or else when its chunk ended.
  uint32_t utid;
  uint32_t callsite;  // From the stack pass.
  uint16_t cpu;
  uint8_t source_encoding;
} spe_record;

typedef VEC(spe_record) spe_records;

extern const aux_decoder SPE_DECODER;

// Those decoded so far.
const spe_records *spe_records_of(trace *t);

#endif
