// Timed samples of every format, and what describes them. Rows are only ever appended. A zeroed
// store is empty.
#ifndef PROFILE_SAMPLES_H
#define PROFILE_SAMPLES_H

#include "base/vec.h"

// Numbered as both perf and Perfetto do.
typedef enum {
  MODE_UNKNOWN,
  MODE_KERNEL,
  MODE_USER,
  MODE_HYPERVISOR,
  MODE_GUEST_KERNEL,
  MODE_GUEST_USER,
} cpu_mode;

// Numbered as Perfetto's StackUnwindError, plus one.
typedef enum {
  UNWIND_OK,  // NULL in SQL.
  UNWIND_UNKNOWN,
  UNWIND_NONE,
  UNWIND_MEMORY_INVALID,
  UNWIND_UNWIND_INFO,
  UNWIND_UNSUPPORTED,
  UNWIND_INVALID_MAP,
  UNWIND_MAX_FRAMES_EXCEEDED,
  UNWIND_REPEATED_FRAME,
  UNWIND_INVALID_ELF,
  UNWIND_SYSTEM_CALL,
  UNWIND_THREAD_TIMEOUT,
  UNWIND_THREAD_DOES_NOT_EXIST,
  UNWIND_BAD_ARCH,
  UNWIND_MAPS_PARSE,
  UNWIND_INVALID_PARAMETER,
  UNWIND_PTRACE_CALL,
} unwind_error;

// Values out of range are "unknown".
const char *cpu_mode_name(unsigned mode);
const char *unwind_error_name(unsigned error);

// What many samples have in common. Strings are pooled or NULL. The struct has no padding, since
// it is compared by its bytes.
typedef struct {
  const char *source, *event, *unit;
  const char *cost_unit;  // The same, as analyses spell it. Set by the builder.
  int64_t process_priority;
  uint32_t perf_event, perf_session;
  uint32_t upid;             // Only for samples without a thread.
  uint32_t period_is_count;  // A sample stands for that many.
} sample_kind;

#define SAMPLE_KIND_EMPTY \
  { .process_priority = NO_VALUE, .perf_event = NO_ID, .perf_session = NO_ID, .upid = NO_ID }

#define NO_CPU UINT16_MAX

typedef struct {
  int64_t ts;
  int64_t period;  // The sample's cost.
  uint32_t utid, callsite, kind;
  uint16_t cpu;
  uint8_t cpu_mode, unwind_error;
} sample;

typedef struct {
  int64_t data_address, weight, data_source;
} memory_access;

typedef struct {
  const char *name;
  int64_t type, config, sample_period, sample_freq;
} perf_event_row;

typedef struct {
  const char *cmdline;
} perf_session_row;

typedef struct {
  uint32_t sample, event;  // `sample` is a perf_sample id.
  int64_t value, delta;
} perf_counter_row;

// What a member of a group gained, which is its cost at the sample that read it.
typedef struct {
  uint32_t sample;  // Index in `all`: the stack, time and thread.
  uint32_t kind;    // The member's own.
  int64_t weight;
} member_cost;

typedef struct {
  uint32_t sample, from_frame, to_frame;
  uint16_t position, cycles;
  bool mispredicted;
} perf_branch_row;

typedef struct {
  int64_t ts;
  uint32_t utid;
  uint16_t cpu;
  bool is_out, is_preempt;
} context_switch_row;

typedef struct {
  VEC(sample) all;
  id_vec perf_samples, cpu_profile, stack_samples;  // Each table's rows, as indexes of `all`.
  bool are_plain;  // Both `perf_samples` and `stack_samples` are all of `all`, and are left empty.
  VEC(memory_access) accesses;  // By perf_sample id; may be shorter.
  VEC(sample_kind) kinds;
  VEC(perf_event_row) events;
  VEC(perf_session_row) sessions;
  VEC(perf_counter_row) counters;
  VEC(member_cost) member_costs;
  VEC(perf_branch_row) branches;
  VEC(context_switch_row) switches;
} samples;

static inline size_t perf_sample_count(const samples *s) {
  return s->are_plain ? s->all.count : s->perf_samples.count;
}

#endif
