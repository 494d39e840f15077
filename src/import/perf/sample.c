#include "import/perf/sample.h"

static const perf_origin NO_ORIGIN = {NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE};

static size_t words_of(uint64_t type, uint64_t fields) {
  size_t count = 0;
  for (type &= fields; type; type &= type - 1) count++;
  return count;
}

static int64_t time_value(uint64_t time) { return time > INT64_MAX ? NO_VALUE : (int64_t)time; }

static void read_task(reader *r, perf_origin *out) {
  out->pid = (int32_t)read_u32(r);
  out->tid = (int32_t)read_u32(r);
}

static int64_t read_cpu(reader *r) {
  uint32_t cpu = read_u32(r);
  read_u32(r);
  return cpu == UINT32_MAX ? NO_VALUE : cpu;
}

static reader read_entries(reader *r, uint64_t count, size_t size) {
  const uint8_t *bytes = read_array(r, count, size);
  return reader_of(bytes, bytes ? count * size : 0, r->swap);
}

static reader read_counters(uint64_t format, reader *r) {
  reader all = *r;
  uint64_t count = format & READ_GROUP ? read_u64(r) : 1;
  read_array(r, words_of(format, READ_TIME_ENABLED | READ_TIME_RUNNING), 8);
  read_array(r, count, 8 + 8 * words_of(format, READ_ID | READ_LOST));
  return read_part(&all, all.left - r->left);
}

static reader read_branches(uint64_t type, reader *r) {
  uint64_t count = read_u64(r);
  if (type & BRANCH_HW_INDEX) read_u64(r);
  reader branches = read_entries(r, count, BRANCH_ENTRY_SIZE);
  if (type & BRANCH_COUNTERS) read_array(r, count, 8);
  return branches;
}

static reader read_registers(uint64_t mask, reader *r, uint64_t *abi) {
  *abi = read_u64(r);
  return read_entries(r, *abi == ABI_NONE ? 0 : (uint64_t)__builtin_popcountll(mask), 8);
}

static void read_user_stack(reader *r, perf_sample *out) {
  out->dump_size = read_u64(r);
  out->user_stack = read_part(r, out->dump_size);
  if (out->dump_size) out->user_stack.left = min_u64(out->user_stack.left, read_u64(r));
}

static uint64_t fixed_period(const perf_attr *attr) {
  return !attr->frequency_mode && attr->period_or_frequency ? attr->period_or_frequency : 1;
}

// What follows the period. Most samples have a callchain at most.
static void read_rare_fields(const perf_attr *attr, reader *r, perf_sample *out) {
  uint64_t type = attr->sample_type, abi;
  if (type & SAMPLE_RAW) out->raw = read_part(r, read_u32(r));
  if (type & SAMPLE_BRANCH_STACK) out->branches = read_branches(attr->branch_sample_type, r);
  if (type & SAMPLE_REGS_USER) {
    out->user_registers = read_registers(attr->user_registers, r, &out->user_abi);
  }
  if (type & SAMPLE_STACK_USER) read_user_stack(r, out);
  if (type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)) out->weight = read_u64(r);
  if (type & SAMPLE_WEIGHT_STRUCT) out->weight &= UINT32_MAX;
  if (type & SAMPLE_DATA_SRC) out->data_source = read_u64(r);
  if (type & SAMPLE_TRANSACTION) read_u64(r);
  if (type & SAMPLE_REGS_INTR) read_registers(attr->interrupt_registers, r, &abi);
  read_array(r,
             words_of(type, SAMPLE_PHYS_ADDR | SAMPLE_CGROUP | SAMPLE_DATA_PAGE_SIZE |
                                SAMPLE_CODE_PAGE_SIZE),
             8);
  if (type & SAMPLE_AUX) read_bytes(r, read_u64(r));
}

// Newer perf writes a wait through BPF, so the sample's own fields are those of whatever ran then.
// The raw data has: u64 tid << 32 | pid, nanoseconds, count; the callchain; u64 cgroup.
static bool read_wait(perf_sample *out) {
  reader r = out->raw;
  uint64_t task = read_u64(&r);
  out->origin.pid = (int32_t)task;
  out->origin.tid = (int32_t)(task >> 32);
  out->period = read_u64(&r);
  reader chain = out->callchain = read_entries(&r, read_u64(&r), 8);
  read_u64(&chain);  // The marker of user space.
  out->ip = read_u64(&chain);
  return !r.overrun;
}

bool perf_sample_parse(const perf_attr *attr, const reader *body, perf_sample *out) {
  static const perf_sample EMPTY;
  uint64_t type = attr->sample_type;
  reader fields = reader_copy(body), *r = &fields;
  *out = EMPTY;
  out->origin = NO_ORIGIN;
  if (type & SAMPLE_IDENTIFIER) out->id = read_u64(r);
  if (type & SAMPLE_IP) out->ip = read_u64(r);
  if (type & SAMPLE_TID) read_task(r, &out->origin);
  if (type & SAMPLE_TIME) out->origin.ts = time_value(read_u64(r));
  if (type & SAMPLE_ADDR) out->address = read_u64(r);
  if (type & SAMPLE_ID) out->id = read_u64(r);
  if (type & SAMPLE_STREAM_ID) read_u64(r);
  if (type & SAMPLE_CPU) out->origin.cpu = read_cpu(r);
  out->period = type & SAMPLE_PERIOD ? read_u64(r) : fixed_period(attr);
  if (type & SAMPLE_READ) out->counters = read_counters(attr->read_format, r);
  if (type & SAMPLE_CALLCHAIN) out->callchain = read_entries(r, read_u64(r), 8);
  if (type & ~(uint64_t)(SAMPLE_IDENTIFIER | (SAMPLE_RAW - 1))) {
    reader rest = fields;
    read_rare_fields(attr, &rest, out);
    return !rest.overrun && (!(attr->is_off_cpu && type & SAMPLE_RAW) || read_wait(out));
  }
  return !fields.overrun;
}

enum {
  ID_FIELDS =
      SAMPLE_TID | SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU | SAMPLE_IDENTIFIER
};

bool perf_sample_id_parse(const perf_attr *attr, reader *body, perf_origin *out) {
  uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
  size_t size = 8 * words_of(type, ID_FIELDS);
  *out = NO_ORIGIN;
  if (size > body->left) return false;
  body->left -= size;
  reader r = reader_of(body->at + body->left, size, body->swap);
  if (type & SAMPLE_TID) read_task(&r, out);
  if (type & SAMPLE_TIME) out->ts = time_value(read_u64(&r));
  read_array(&r, words_of(type, SAMPLE_ID | SAMPLE_STREAM_ID), 8);
  if (type & SAMPLE_CPU) out->cpu = read_cpu(&r);
  return true;
}

int64_t perf_sample_time(const perf_attr *attr, const reader *body) {
  if (!(attr->sample_type & SAMPLE_TIME)) return NO_VALUE;
  reader r = reader_copy(body);
  read_array(&r, words_of(attr->sample_type, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID), 8);
  uint64_t time = read_u64(&r);
  return r.overrun ? NO_VALUE : time_value(time);
}

bool perf_record_id(const perf_attr *attr, bool is_sample, const reader *body, uint64_t *id) {
  uint64_t type = attr->sample_type;
  if (!(type & (SAMPLE_IDENTIFIER | SAMPLE_ID)) || (!is_sample && !attr->sample_id_all))
    return false;
  uint64_t others = is_sample ? SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR
                              : SAMPLE_STREAM_ID | SAMPLE_CPU;
  size_t distance = type & SAMPLE_IDENTIFIER ? 0 : 8 * words_of(type, others);
  reader r = reader_copy(body);
  read_bytes(&r, is_sample ? distance : r.left - distance - 8);
  *id = read_u64(&r);
  return !r.overrun;
}
