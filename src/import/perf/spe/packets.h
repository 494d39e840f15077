// The packets of the Arm Statistical Profiling Extension, and the records that they make up.
#ifndef IMPORT_PERF_SPE_PACKETS_H
#define IMPORT_PERF_SPE_PACKETS_H

#include "base/types.h"

// A record's 64-bit values. The addresses are in the hardware's order, without tags and attributes.
typedef enum {
  SPE_PC,
  SPE_BRANCH_TARGET,
  SPE_DATA_VIRTUAL,
  SPE_DATA_PHYSICAL,
  SPE_PREVIOUS_TARGET,
  SPE_DATA_SOURCE,
  SPE_TIMESTAMP,
  SPE_WORDS,
  SPE_ADDRESSES = SPE_DATA_SOURCE
} spe_word;

enum { SPE_TOTAL_LATENCY, SPE_ISSUE_LATENCY, SPE_TRANSLATION_LATENCY, SPE_LATENCIES };

// Which fields had a packet: a bit for each word, one for each latency, and the rest.
#define SPE_HAS_WORD(word) (1U << (word))
#define SPE_HAS_LATENCY(latency) (1U << SPE_WORDS << (latency))
enum {
  SPE_HAS_EVENTS = SPE_HAS_LATENCY(SPE_LATENCIES),
  SPE_HAS_OPERATION = SPE_HAS_EVENTS << 1,
  SPE_HAS_CONTEXT = SPE_HAS_EVENTS << 2,
};

// The small fields of a record. Those without a packet are 0.
typedef struct {
  uint16_t has;
  uint16_t latencies[SPE_LATENCIES];
  uint8_t exception_level, operation_class, operation_subclass;
} spe_summary;

// One sampled operation. Words and context are set only if `summary` has them.
typedef struct {
  uint64_t words[SPE_WORDS];
  uint64_t events;
  uint32_t context;
  spe_summary summary;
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
const char *spe_operation_name(const spe_summary *record);

#endif
