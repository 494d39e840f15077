// The kernel's records, once they are in time order: samples, switches and losses.
#include "builder/samples.h"
#include "import/perf/auxtrace.h"
#include "import/perf/state.h"

static uint32_t thread_of(builder *b, const perf_origin *origin) {
  return origin->tid == NO_VALUE ? NO_ID : tasks_thread(&b->tasks, origin->pid, origin->tid);
}

static void add_access(builder *b, uint64_t type, const perf_sample *s) {
  enum { WEIGHTS = SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT };
  if (!(type & (SAMPLE_ADDR | WEIGHTS | SAMPLE_DATA_SRC))) return;
  samples_set_access(b,
                     (memory_access){type & SAMPLE_ADDR ? (int64_t)s->address : NO_VALUE,
                                     type & WEIGHTS ? (int64_t)s->weight : NO_VALUE,
                                     type & SAMPLE_DATA_SRC ? (int64_t)s->data_source : NO_VALUE});
}

// Some versions of perf swap the pid and the tid of a wait. Totals have no time, and no true CPU.
static void correct_wait(const builder *b, perf_origin *origin) {
  uint32_t utid = tasks_find_thread(&b->tasks, origin->pid);
  uint32_t upid = utid == NO_ID ? NO_ID : thread_at(b, utid)->upid;
  if (upid != NO_ID && process_at(b, upid)->pid == origin->tid) {
    *origin = (perf_origin){origin->ts, origin->tid, origin->pid, origin->cpu};
  }
  if (origin->ts == NO_VALUE) origin->cpu = NO_VALUE;
}

// Returns false if it is skipped.
static bool add_sample(perf_state *p, perf_record *record, uint32_t event, perf_sample *s) {
  builder *b = p->builder;
  const perf_attr *attr = events_layout(&p->events, event);
  if (event == NO_ID) perf_count(p, STAT_perf_unknown_event, record->place);
  if (!attr) return false;
  if (!perf_parse_outline(p, attr, record, s)) {
    perf_count(p, STAT_perf_bad_record, record->place);
    return false;
  }
  if (attr->is_off_cpu) correct_wait(b, &s->origin);
  unsigned mode = attr->is_off_cpu ? MODE_USER : record->misc & MISC_CPU_MODE;
  sample added = {.ts = s->origin.ts,
                  .period = (int64_t)min_u64(s->period, INT64_MAX),
                  .utid = thread_of(b, &s->origin),
                  .callsite = NO_ID,
                  .kind = events_sample_kind(b, &p->events, event),
                  .cpu = perf_cpu_of(&s->origin),
                  .cpu_mode = (uint8_t)(mode <= MODE_GUEST_USER ? mode : MODE_UNKNOWN)};
  if (p->unwinding_result.error && p->unwinding_result.ts == added.ts) {
    added.unwind_error = p->unwinding_result.error;
    p->unwinding_result.error = UNWIND_OK;
  }
  if (mode == MODE_KERNEL) perf_assume_kernel(p);
  sample_place place = {record->place, 0, spaces_snapshot(&b->spaces, KERNEL_UPID)};
  if (added.utid != NO_ID) {
    place.user = spaces_snapshot(&b->spaces, thread_at(b, added.utid)->upid);
    side_files_note_sample(b, added.utid);
  }
  bool has_stack = attr->sample_type & SAMPLE_IP || s->callchain.left;
  bool is_listed = has_stack && (added.ts != NO_VALUE || attr->is_off_cpu);
  vec_push(&p->unstacked, place);
  if (attr->type == EVENT_TRACEPOINT) {
    vec_fill_to(&p->places, b->profile->samples.all.count + 1, 0);
    vec_last(&p->places).place = record->place;
  }
  samples_add(b, &added, IN_PERF_SAMPLE | (is_listed ? IN_STACK_SAMPLE : 0));
  add_access(b, attr->sample_type, s);
  if (attr->sample_type & SAMPLE_READ) perf_add_counters(p, event, attr, s);
  return true;
}

static void add_switch(builder *b, uint16_t misc, const perf_origin *origin) {
  bool is_out = misc & MISC_SWITCH_OUT;
  context_switch_row row = {origin->ts, thread_of(b, origin), perf_cpu_of(origin), is_out,
                            is_out && misc & MISC_SWITCH_PREEMPT};
  vec_push(&b->profile->samples.switches, row);
  builder_cover_time(b, origin->ts);
}

// u64 cookie, count; the addresses.
static bool add_deferred_stack(perf_state *p, const perf_record *record,
                               const perf_origin *origin) {
  reader r = record->body;
  uint64_t cookie = read_u64(&r);
  if (!read_array(&r, read_u64(&r), 8)) return false;
  uint32_t *slot = map_slot(&p->deferred_by_cookie, cookie, (uint64_t)origin->tid);
  if (*slot != NO_ID) return true;
  vec_push(&p->deferred_stacks, record->place);
  *slot = vec_last_id(&p->deferred_stacks);
  return true;
}

static bool add_loss(perf_state *p, const perf_record *record) {
  reader r = record->body;
  if (record->type == RECORD_LOST) read_u64(&r);
  uint64_t count = read_u64(&r);
  stat_id cause = record->type == RECORD_LOST          ? STAT_perf_lost_records
                  : record->misc & MISC_LOST_TO_FILTER ? STAT_perf_filtered_samples
                                                       : STAT_perf_lost_samples;
  stats_add(p->builder->stats, cause, count, record_offset(record->place));
  return !r.overrun;
}

// u64 time, time taken, code: why simpleperf could not unwind the sample that follows.
static bool note_unwinding_result(perf_state *p, reader r) {
  static const unwind_error ERRORS[] = {UNWIND_OK,
                                        UNWIND_MEMORY_INVALID,
                                        UNWIND_UNWIND_INFO,
                                        UNWIND_UNSUPPORTED,
                                        UNWIND_INVALID_MAP,
                                        UNWIND_MAX_FRAMES_EXCEEDED,
                                        UNWIND_REPEATED_FRAME,
                                        UNWIND_INVALID_ELF,
                                        UNWIND_THREAD_DOES_NOT_EXIST,
                                        UNWIND_THREAD_TIMEOUT,
                                        UNWIND_SYSTEM_CALL,
                                        UNWIND_BAD_ARCH,
                                        UNWIND_MAPS_PARSE,
                                        UNWIND_INVALID_PARAMETER};
  p->unwinding_result.ts = (int64_t)read_u64(&r);
  read_u64(&r);
  uint64_t code = read_u64(&r);
  p->unwinding_result.error = code < COUNT_OF(ERRORS) ? ERRORS[code] : UNWIND_UNKNOWN;
  return !r.overrun;
}

static bool apply_other(perf_state *p, perf_record *record, const perf_attr *attr) {
  static const perf_attr NO_SAMPLE_ID;
  perf_origin origin;
  if (!perf_sample_id_parse(attr ? attr : &NO_SAMPLE_ID, &record->body, &origin)) return false;
  switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_KSYMBOL:
      return perf_apply_process_record(p, record, origin.ts);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
      return add_loss(p, record);
    case RECORD_CALLCHAIN_DEFERRED:
      return add_deferred_stack(p, record, &origin);
    case RECORD_THROTTLE:
      perf_count(p, STAT_perf_throttled, record->place);
      return true;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
      add_switch(p->builder, record->misc, &origin);
      return true;
    case RECORD_AUX:
    case RECORD_ITRACE_START:
    case RECORD_AUX_OUTPUT_HW_ID:
      auxtrace_add_record(
          &p->hardware,
          &(auxtrace_record){
              record->type, record->body, record_offset(record->place), origin, attr, {0}});
      return true;
    default:
      return true;
  }
}

bool perf_apply_record(perf_state *p, perf_record *record, perf_sample *fields) {
  bool is_sample = record->type == RECORD_SAMPLE;
  uint32_t event = events_of_record(&p->events, is_sample, &record->body);
  if (is_sample) return add_sample(p, record, event, fields);
  bool sound = record->type == RECORD_UNWINDING_RESULT
                   ? note_unwinding_result(p, record->body)
                   : apply_other(p, record, events_layout(&p->events, event));
  if (!sound) perf_count(p, STAT_perf_bad_record, record->place);
  return false;
}
