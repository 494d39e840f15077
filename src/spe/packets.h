// The packets of the Arm Statistical Profiling Extension, and the records that they make up.
#ifndef SPE_PACKETS_H
#define SPE_PACKETS_H

#include "base/types.h"

// Which fields of a record had a packet.
enum {
  SPE_HAS_PC = 1 << 0,  // The five addresses and three latencies are in the hardware's order.
  SPE_HAS_BRANCH_TARGET = 1 << 1,
  SPE_HAS_DATA_VIRTUAL = 1 << 2,
  SPE_HAS_DATA_PHYSICAL = 1 << 3,
  SPE_HAS_PREVIOUS_TARGET = 1 << 4,
  SPE_HAS_TOTAL_LATENCY = 1 << 5,
  SPE_HAS_ISSUE_LATENCY = 1 << 6,
  SPE_HAS_TRANSLATION_LATENCY = 1 << 7,
  SPE_HAS_EVENTS = 1 << 8,
  SPE_HAS_OPERATION = 1 << 9,
  SPE_HAS_DATA_SOURCE = 1 << 10,
  SPE_HAS_CONTEXT = 1 << 11,
  SPE_HAS_TIMESTAMP = 1 << 12,
};

enum { SPE_PC, SPE_BRANCH_TARGET, SPE_DATA_VIRTUAL, SPE_DATA_PHYSICAL, SPE_PREVIOUS_TARGET };
enum { SPE_TOTAL_LATENCY, SPE_ISSUE_LATENCY, SPE_TRANSLATION_LATENCY };
enum { SPE_ADDRESSES = 5, SPE_LATENCIES = 3 };

// One sampled operation. Fields without a packet are 0.
typedef struct {
  uint64_t addresses[SPE_ADDRESSES];  // Without tags and attributes.
  uint64_t events, data_source, timestamp;
  uint32_t context;
  uint16_t latencies[SPE_LATENCIES];
  uint16_t has;
  uint8_t exception_level, operation_class, operation_subclass;
} spe_fields;

// Keeps an unfinished record from one call to the next. A zeroed parser is at a record's start.
typedef struct {
  spe_fields record;
  bool lost;  // After damage, until the next record.
  uint64_t damaged, unknown_packets;
} spe_parser;

// Reads whole packets from `*at` on, and moves it past them: beyond `end`, if an alignment packet
// says so. `position` is the stream offset of `*at`. Returns true when `out` has a record.
bool spe_parse(spe_parser *p, const uint8_t *bytes, size_t *at, size_t end, uint64_t position,
               spe_fields *out);

// The bytes stop here. `left_over` says that there was a part of a packet.
void spe_parser_break(spe_parser *p, bool left_over);

// OTHER, SVE_VEC_OP, LOAD, STORE, BRANCH or UNKNOWN.
const char *spe_operation_name(const spe_fields *record);

#endif
