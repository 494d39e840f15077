// AUX streams: the bytes that one CPU's or one thread's trace hardware wrote.
//
// The kernel announces each stretch with an AUX record, which has its time and flags. The recorder
// saves the bytes in AUXTRACE payloads, cut at other places. Both give offsets in the stream:
//
//   AUX records   |-- a --|---- b ----|- c -|
//   payloads      |-----------|   |----------------|
//   chunks        |-- a --|-b-|   |-b-|- c -|------|
//
// Either may come first, so they are collected, and paired at the end. A zeroed set is empty.
#ifndef IMPORT_PERF_AUXTRACE_STREAMS_H
#define IMPORT_PERF_AUXTRACE_STREAMS_H

#include "builder/builder.h"

// The flags of an AUX record.
enum {
  AUX_TRUNCATED = 1,
  AUX_OVERWRITE = 2,  // Snapshot mode.
  AUX_PARTIAL = 4,
  AUX_COLLISION = 8,
  AUX_RAW = 0x100,  // CoreSight data that is not in frames.
};

// Bytes of a stream, all of which the file holds; or, before pairing, an AUX record.
typedef struct {
  uint64_t start, size;
  uint64_t record_offset;  // For stats.
  int64_t ts;              // When the last byte had been written, or NO_VALUE.
  int64_t cpu, tid;        // Either may be NO_VALUE.
  uint32_t stream, utid;
  uint32_t starts_before;  // How many ITRACE_START records came earlier.
  uint32_t order;          // Of its AUX record.
  uint32_t flags;
  uint8_t misalignment;  // Its distance from the start of the AUX record's data, modulo 16.
} aux_chunk;

typedef struct {
  uint64_t start, record_offset;
  extent bytes;
} aux_payload;

typedef VEC(aux_payload) aux_payloads;

typedef struct {
  int64_t cpu, tid;                      // A thread's stream has no CPU, and a CPU's no thread.
  aux_payloads payloads;                 // Once paired, in order and apart.
  pair_vec payload_order, record_order;  // From stream offsets to indexes, until it is paired.
  uint32_t last_record;                  // In time.
  size_t first_chunk, chunk_count;
} aux_stream;

// How far the pairing of one stream has come.
typedef struct {
  sorter sorter;
  aux_payloads apart;
  bool separated;
  size_t payloads_done, records_done;
  size_t payload;  // The first that may end after `at`.
  uint64_t at;
} aux_pairing;

typedef struct {
  VEC(aux_stream) all;
  map by_owner;
  VEC(aux_chunk) records;
  VEC(aux_chunk) chunks;  // By stream, then by offset.
  size_t records_routed, streams_paired;
  aux_pairing pairing;
} aux_streams;

void aux_add_payload(aux_streams *s, int64_t cpu, int64_t tid, const aux_payload *payload);

// One step of making the chunks. Returns false when they are done. With `offsets_wrap`, a
// snapshot's offsets are places in a ring buffer, and each snapshot becomes a chunk as it is.
// Interruptible.
bool aux_pair(aux_streams *s, stats *counts, bool offsets_wrap);

// Copies bytes that lie inside the chunks of a stream.
void aux_read(const aux_streams *s, uint32_t stream, uint64_t start, void *into, size_t size);

#endif
