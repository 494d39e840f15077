// What the decoders of hardware traces share: the streams, who ran when, and the counter's clock.
#ifndef IMPORT_PERF_AUXTRACE_RECORDING_H
#define IMPORT_PERF_AUXTRACE_RECORDING_H

#include "import/perf/auxtrace/expand.h"

// Reads one type of AUXTRACE_INFO. The two steps are called until they return false.
typedef struct {
  uint32_t info_type;
  bool offsets_wrap;                                             // See aux_pair().
  bool (*read_info)(trace *t, reader info);                      // False if it is damaged.
  void (*read_hardware_id)(trace *t, int64_t cpu, uint64_t id);  // Optional.
  bool (*read_chunks)(trace *t);
  bool (*make_stacks)(trace *t);  // Optional.
} aux_decoder;

// An ITRACE_START record.
typedef struct {
  int64_t ts, cpu;
  uint32_t utid;
} aux_start;

// A TIME_CONV record.
typedef struct {
  uint64_t shift, multiplier, zero;
  uint64_t cycles, mask;  // A short counter counts on from `cycles`, modulo `mask` + 1.
  bool known;
} aux_clock;

typedef struct {
  const aux_decoder *decoder;
  bool described;  // An AUXTRACE_INFO record has come.
  aux_streams streams;
  aux_expander expander;
  VEC(aux_start) starts;
  aux_clock clock;
  id_vec earlier_holder;  // By utid: the thread that had its tid before.
  map latest_holder;      // By tid, while that is made.
  enum { AUX_COLLECTING, AUX_EXPANDING, AUX_PAIRING, AUX_DECODING } stage;
} aux_recording;

aux_recording *aux_recording_of(trace *t);

// The rest allocate nothing and never fail. They are for after the last record, and to them a `ts`
// of NO_VALUE is the end of the trace.

// A value of the system counter on the trace's clock, or NO_VALUE.
int64_t aux_time(const aux_clock *clock, uint64_t counter);

// The thread that held a tid at a time, or NO_ID.
uint32_t aux_thread(const trace *t, const aux_recording *r, int64_t tid, int64_t ts);

// A thread's user address space at a time. The empty one for NO_ID.
range_map aux_user_space(trace *t, uint32_t utid, int64_t ts);
range_map aux_kernel_space(trace *t, int64_t ts);

#endif
