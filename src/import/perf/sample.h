// The fields of a perf.data sample, and of the sample id that ends other records.
#ifndef IMPORT_PERF_SAMPLE_H
#define IMPORT_PERF_SAMPLE_H

#include "base/reader.h"
#include "import/perf/abi.h"

// The parts of a perf_event_attr that are used.
typedef struct {
  uint32_t type;
  uint64_t config, config1, config2;
  uint64_t period_or_frequency;
  uint64_t sample_type, read_format, branch_sample_type;
  uint64_t user_registers, interrupt_registers;  // Masks.
  int32_t clock_id;
  bool frequency_mode, sample_id_all, uses_clock_id, inherit;
  bool exclude_user, exclude_kernel;
  bool is_precise;  // A sample's address may be from before the interrupt.
  bool is_off_cpu;  // The event of `perf record --off-cpu`, which only its name tells.
} perf_attr;

// Who and when. Each is NO_VALUE if the record does not say.
typedef struct {
  int64_t ts, pid, tid, cpu;
} perf_origin;

// The readers point into the record and know its byte order. An absent one is empty.
typedef struct {
  perf_origin origin;
  uint64_t ip, address, id, period, weight, data_source;
  reader counters;   // Laid out by read_format.
  reader callchain;  // 64-bit entries, innermost first.
  reader raw;
  reader branches;        // Entries of from, to and flags, 64 bits each, newest first.
  uint64_t user_abi;      // ABI_NONE, ABI_32 or ABI_64.
  reader user_registers;  // 64 bits for each bit of the attribute's mask.
  reader user_stack;      // The valid bytes, from the stack pointer up.
  uint64_t dump_size;     // With those that are not valid.
} perf_sample;

// `body` is a record without its header. Both return false if the fields do not fit.
bool perf_sample_parse(const perf_attr *attr, const reader *body, perf_sample *out);

// Takes the sample id off the end of `body`.
bool perf_sample_id_parse(const perf_attr *attr, reader *body, perf_origin *out);

// Only a sample's time, or NO_VALUE.
int64_t perf_sample_time(const perf_attr *attr, const reader *body);

// The event id of a sample or other record, if it has one.
bool perf_record_id(const perf_attr *attr, bool is_sample, const reader *body, uint64_t *id);

#endif
