#include "perfetto/samples.h"

#include "perfetto/callstacks.h"
#include "perfetto/counters.h"
#include "perfetto/fields.h"
#include "perfetto/tasks.h"

enum { SKIPPED_READ = 1, SKIPPED_UNWIND, SKIPPED_ENQUEUE };  // PerfSample.SampleSkipReason
enum { STOPPED_AT_GUARDRAIL = 1 };
enum { TRACK_EVENT_DELTA_US = 1 };

// A sample that waits for its turn.
typedef struct {
  int64_t amount;  // A PerfSample's timebase count, or another's weight. May be NO_VALUE.
  uint32_t task, callsite, kind;
  uint32_t followers;  // Where their number and then their counts are, or NO_ID.
  uint16_t cpu;
  uint8_t cpu_mode, unwind_error, tables;
} pending_sample;

typedef struct {
  VEC(pending_sample) pending;
  u64_vec followers;
  map last_counts;  // By event and CPU: the latest perf_counter row.
} sample_state;

static sample_state *state_of(trace *t) {
  static const char KEY;
  return trace_part(t, &KEY, sizeof(sample_state));
}

static void add(const packet *p, moment when, const pending_sample *added) {
  sample_state *s = state_of(p->trace);
  vec_push(&s->pending, *added);
  timeline_add(p->timeline, when, EVENT_SAMPLE, vec_last_id(&s->pending));
}

static uint16_t cpu_number(bool given, uint32_t cpu) {
  return given && cpu < NO_CPU ? (uint16_t)cpu : NO_CPU;
}

// ---- PerfSample ----

// Returns whether the packet is a sample, and not only a report.
static bool count_reports(const packet *p, const Perfetto__PerfSample *given) {
  if (given->kernel_records_lost) {
    stats_add(&p->trace->stats, STAT_perf_cpu_lost_records, given->kernel_records_lost,
              p->stream->offset);
    return false;
  }
  if (given->producer_event) {
    if (given->producer_event->source_stop_reason == STOPPED_AT_GUARDRAIL) {
      packet_count(p, STAT_perf_guardrail_stop);
    }
    return false;
  }
  uint32_t reason = given->sample_skipped_reason;
  if (reason == SKIPPED_READ || reason == SKIPPED_UNWIND)
    packet_count(p, STAT_perf_samples_skipped);
  if (reason == SKIPPED_ENQUEUE) packet_count(p, STAT_perf_samples_skipped_dataloss);
  return true;
}

static uint32_t keep_followers(trace *t, uint32_t kind, const Perfetto__PerfSample *given) {
  if (given->n_follower_counts == 0) return NO_ID;
  size_t declared = perf_follower_count(t, t->samples.kinds.items[kind].perf_session);
  size_t count = min_u64(given->n_follower_counts, declared);
  u64_vec *kept = &state_of(t)->followers;
  vec_push(kept, count);
  uint32_t first = vec_last_id(kept);
  vec_append(kept, given->follower_counts, count);
  return first;
}

void read_perf_sample(const packet *p, reader message) {
  const Perfetto__PerfSample *given = packet_unpack(p, &perfetto__perf_sample__descriptor, message);
  if (!given || !count_reports(p, given)) return;
  packet_defaults *defaults = &p->sequence->defaults;
  if (defaults->perf_kind == NO_ID) defaults->perf_kind = perf_sample_kind(p, (reader){0});

  pending_sample s = {.amount = OPTIONAL(given, timebase_count),
                      .task = task_mention(p->trace, OPTIONAL(given, pid), OPTIONAL(given, tid)),
                      .callsite = NO_ID,
                      .kind = defaults->perf_kind,
                      .followers = keep_followers(p->trace, defaults->perf_kind, given),
                      .cpu = cpu_number(given->has_cpu, given->cpu),
                      .cpu_mode = given->cpu_mode <= MODE_GUEST_USER ? given->cpu_mode : 0,
                      .tables = IN_PERF_SAMPLE};
  if (given->has_unwind_error) {
    bool known = given->unwind_error < UNWIND_PTRACE_CALL;
    s.unwind_error = known ? given->unwind_error + 1 : UNWIND_UNKNOWN;
  }
  if (given->has_callstack_iid) {
    s.callsite = interned_callsite(p, &p->sequence->interned, given->callstack_iid);
  }
  if (s.callsite != NO_ID) s.tables |= IN_STACK_SAMPLE;
  add(p, p->time, &s);
}

// ---- StackSample ----

// The message that the sample holds, else the interned one that it names, else NULL.
static const void *given_or_interned(const packet *p, const void *given, uint32_t kind, uint64_t id,
                                     const ProtobufCMessageDescriptor *type) {
  enum { MAX_SIZE = 4096 };  // It is unpacked again for each sample.
  if (given || id == 0) return given;
  const catalog *interned = &p->sequence->interned;
  const catalog_entry *entry = catalog_find(interned, kind, id);
  if (entry && entry->size <= MAX_SIZE) {
    return packet_unpack(p, type, catalog_message(interned, entry));
  }
  packet_count(p, STAT_stack_sample_invalid_id);
  return NULL;
}

static void set_execution(pending_sample *s, const Perfetto__ExecutionContext *context) {
  static const cpu_mode MODES[] = {MODE_UNKNOWN,    MODE_USER,       MODE_KERNEL,
                                   MODE_HYPERVISOR, MODE_GUEST_USER, MODE_GUEST_KERNEL};
  s->cpu = cpu_number(context->has_cpu, context->cpu);
  if (context->mode < COUNT_OF(MODES)) s->cpu_mode = MODES[context->mode];
}

static unwind_error parse_unwind_error(const Perfetto__StackSample *given) {
  for (unwind_error e = UNWIND_UNKNOWN; e <= UNWIND_PTRACE_CALL && given->unwind_error.len; e++) {
    if (span_is(span_of(given->unwind_error), unwind_error_name(e))) return e;
  }
  return given->unwind_error.len || given->unwind_error_iid ? UNWIND_UNKNOWN : UNWIND_OK;
}

static void set_cost(const packet *p, pending_sample *s, const Perfetto__StackSample *given) {
  packet_defaults counted = p->sequence->defaults;
  const Perfetto__CounterDescriptor *own =
      given_or_interned(p, given->primary_descriptor, INTERNED_COUNTER,
                        given->primary_descriptor_iid, &perfetto__counter_descriptor__descriptor);
  if (own) describe_counter(p, own, &counted);
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = counted.source ? counted.source : intern_string(&p->trace->strings, "unknown");
  kind.event = counted.counter ? counted.counter : intern_string(&p->trace->strings, "samples");
  kind.unit = counted.unit;
  s->kind = samples_kind(&p->trace->samples, &kind);
  s->amount = given->has_primary_weight
                  ? add_scaled(0, given->primary_weight, max_u64(counted.multiplier, 1))
                  : 1;
}

void read_stack_sample(const packet *p, reader message) {
  const Perfetto__StackSample *given =
      packet_unpack(p, &perfetto__stack_sample__descriptor, message);
  if (!given) return;
  pending_sample s = {.task = NO_ID, .followers = NO_ID, .cpu = NO_CPU, .tables = IN_STACK_SAMPLE};
  s.callsite = given->callstack
                   ? inline_callsite(p, given->callstack)
                   : interned_callsite(p, &p->sequence->interned, given->callstack_iid);
  if (s.callsite == NO_ID) return;

  const Perfetto__TaskContext *task =
      given_or_interned(p, given->task_context, INTERNED_TASK_CONTEXT, given->task_context_iid,
                        &perfetto__task_context__descriptor);
  if (task) s.task = task_mention(p->trace, OPTIONAL(task, pid), OPTIONAL(task, tid));
  const Perfetto__ExecutionContext *execution =
      given_or_interned(p, given->execution_context, INTERNED_EXECUTION_CONTEXT,
                        given->execution_context_iid, &perfetto__execution_context__descriptor);
  if (execution) set_execution(&s, execution);
  s.unwind_error = parse_unwind_error(given);
  set_cost(p, &s, given);
  add(p, p->time, &s);
}

// ---- StreamingProfilePacket ----

static void advance(moment *reference, uint64_t microseconds) {
  reference->value = add_scaled(reference->value, microseconds, 1000);
}

void read_track_event(const packet *p, reader message) {
  if (!p->sequence->reference_is_threads) return;
  advance(&p->sequence->reference, wire_find(message, TRACK_EVENT_DELTA_US, WIRE_VARINT).value);
}

static uint32_t chrome_kind(trace *t, int32_t process_priority) {
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = intern_string(&t->strings, "chrome");
  kind.event = intern_string(&t->strings, "samples");
  kind.unit = intern_string(&t->strings, "count");
  kind.process_priority = process_priority;
  return samples_kind(&t->samples, &kind);
}

void read_streaming_profile(const packet *p, reader message) {
  const Perfetto__StreamingProfilePacket *given =
      packet_unpack(p, &perfetto__streaming_profile_packet__descriptor, message);
  if (!given) return;
  sequence *writer = p->sequence;
  if (!writer->reference_is_threads && p->time.clock != NO_ID) writer->reference = p->time;
  if (writer->reference.clock == NO_ID && writer->whole) {
    writer->reference = packet_moment(p, CLOCK_ID_MONOTONIC, 0);
  }
  // Lists of unequal length cannot be paired, but later packets still count from the last time.
  bool paired = given->n_callstack_iid == given->n_timestamp_delta_us;
  if (!paired) packet_count(p, STAT_stackprofile_parser_error);
  pending_sample s = {.amount = 1,
                      .task = writer->task,
                      .kind = chrome_kind(p->trace, given->process_priority),
                      .followers = NO_ID,
                      .cpu = NO_CPU,
                      .tables = IN_CPU_PROFILE | IN_STACK_SAMPLE};
  for (size_t i = 0; i < given->n_timestamp_delta_us; i++) {
    advance(&writer->reference, (uint64_t)given->timestamp_delta_us[i]);
    if (!paired) continue;
    s.callsite = interned_callsite(p, &writer->interned, given->callstack_iid[i]);
    if (s.callsite == NO_ID) {
      packet_count(p, STAT_stackprofile_parser_error);
    } else {
      add(p, writer->reference, &s);
    }
  }
}

// ---- Replaying ----

// Adds a reading to the next perf_sample, and returns its rise. Each CPU has its own counter.
static int64_t add_count(trace *t, sample_state *s, uint32_t event, uint16_t cpu, uint64_t count) {
  uint32_t *last = map_slot(&s->last_counts, event, cpu);
  uint64_t before = *last == NO_ID ? 0 : (uint64_t)t->samples.counters.items[*last].value;
  int64_t delta = (int64_t)(count >= before ? count - before : count);
  uint32_t sample_id = (uint32_t)t->samples.perf_samples.count;
  vec_push(&t->samples.counters, (perf_counter_row){sample_id, event, (int64_t)count, delta});
  *last = vec_last_id(&t->samples.counters);
  return delta;
}

// Returns the sample's period.
static int64_t add_counts(trace *t, sample_state *s, const pending_sample *due) {
  uint32_t event = t->samples.kinds.items[due->kind].perf_event;
  int64_t rise = due->amount == NO_VALUE ? 1 : add_count(t, s, event, due->cpu, due->amount);
  const uint64_t *followers = due->followers == NO_ID ? NULL : &s->followers.items[due->followers];
  for (uint32_t i = 1; followers && i <= followers[0]; i++) {
    add_count(t, s, event + i, due->cpu, followers[i]);
  }
  const perf_event_row *timebase = &t->samples.events.items[event];
  int64_t fixed = perf_fixed_period(timebase);
  if (fixed != NO_VALUE) return fixed;
  return timebase->sample_freq == NO_VALUE ? 1 : rise;
}

void replay_sample(trace *t, const timeline_event *event) {
  sample_state *s = state_of(t);
  const pending_sample *due = &s->pending.items[event->index];
  task_holder holder = task_resolve(t, due->task);
  sample added = {.ts = event->ts,
                  .period = due->tables & IN_PERF_SAMPLE ? add_counts(t, s, due) : due->amount,
                  .utid = holder.utid,
                  .callsite = final_callsite(t, due->callsite, holder.upid),
                  .kind = due->kind,
                  .cpu = due->cpu,
                  .cpu_mode = due->cpu_mode,
                  .unwind_error = due->unwind_error};
  if (holder.utid == NO_ID && holder.upid != NO_ID) {
    sample_kind kind = t->samples.kinds.items[due->kind];
    kind.upid = holder.upid;
    added.kind = samples_kind(&t->samples, &kind);
  }
  samples_add(&t->samples, &added, due->tables);
}

void samples_finish_replay(trace *t) {
  sample_state *s = state_of(t);
  vec_free(&s->pending);
  vec_free(&s->followers);
  map_free(&s->last_counts);
}
