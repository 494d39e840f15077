#include "import/perfetto/perfetto.h"

#include "import/perfetto/callstacks.h"
#include "import/perfetto/deobfuscation.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/heap_profile.h"
#include "import/perfetto/samples.h"
#include "import/perfetto/sequences.h"
#include "import/perfetto/symbols.h"
#include "import/perfetto/tasks.h"
#include "import/perfetto/v8_code.h"

enum { PREFIX_SIZE = 64 << 10, ITEMS_PER_STEP = 64 };

typedef enum { READING, CLOSING, NAMING_FRAMES, NAMING_MAPPINGS, SORTING, REPLAYING } phase;

// Where the work on a packet resumes after an interruption.
typedef enum { BETWEEN_PACKETS, ENTERING, ENTERED } packet_stage;

typedef struct {
  phase phase;
  packet_stream stream;
  sequences sequences;
  timeline timeline;
  arena scratch;
  packet packet;
  packet_parts parts;
  packet_stage stage;
  payload_progress progress;
  uint32_t named_frames, named_mappings;
} perfetto_reader;

static perfetto_reader *state_of(trace *t) {
  return trace_part(t, &PERFETTO_FORMAT, sizeof(perfetto_reader));
}

bool perfetto_step(trace *t) { return t->format == &PERFETTO_FORMAT && trace_step_records(t); }

const clocks *perfetto_clocks(trace *t) {
  const perfetto_reader *r = state_of(t);
  return r->phase > CLOSING ? &r->timeline.clocks : NULL;
}

static bool recognize(source *input) {
  reader start = source_peek_some(input, 0, PREFIX_SIZE, false);
  return begins_trace(start, start.left == PREFIX_SIZE);
}

static void set_text(trace *t, const char *name, ProtobufCBinaryData value) {
  if (value.len) trace_set_text(t, name, span_of(value));
}

static void read_system_info(const packet *p, reader message) {
  const Perfetto__SystemInfo *info = packet_unpack(p, &perfetto__system_info__descriptor, message);
  if (!info || p->sequence->scope.machine) return;
  set_text(p->trace, "recorder_version", info->tracing_service_version);
  set_text(p->trace, "android_build_fingerprint", info->android_build_fingerprint);
  if (!info->utsname) return;
  set_text(p->trace, "system_name", info->utsname->sysname);
  set_text(p->trace, "system_release", info->utsname->release);
  set_text(p->trace, "system_version", info->utsname->version);
  set_text(p->trace, "system_machine", info->utsname->machine);
}

static void (*const READERS[PACKET_LAST_KNOWN + 1])(const packet *p, reader message) = {
    [PACKET_PROCESS_TREE] = read_process_tree,
    [PACKET_TRACK_EVENT] = read_track_event,
    [PACKET_HEAP_PROFILE] = read_heap_profile,
    [PACKET_PROCESS_DESCRIPTOR] = read_process_descriptor,
    [PACKET_THREAD_DESCRIPTOR] = read_thread_descriptor,
    [PACKET_SYSTEM_INFO] = read_system_info,
    [PACKET_STREAMING_PROFILE] = read_streaming_profile,
    [PACKET_TRACK_DESCRIPTOR] = read_track_descriptor,
    [PACKET_MODULE_SYMBOLS] = read_module_symbols,
    [PACKET_DEOBFUSCATION] = read_deobfuscation,
    [PACKET_PERF_SAMPLE] = read_perf_sample,
    [PACKET_V8_JS_CODE] = read_v8_js_code,
    [PACKET_V8_INTERNAL_CODE] = read_v8_internal_code,
    [PACKET_V8_WASM_CODE] = read_v8_wasm_code,
    [PACKET_V8_REGEXP_CODE] = read_v8_regexp_code,
    [PACKET_V8_CODE_MOVE] = read_v8_code_move,
    [PACKET_STACK_SAMPLE] = read_stack_sample,
};

static void (*const REPLAYERS[])(trace *t, const timeline_event *event) = {
    [EVENT_TASK] = replay_task,
    [EVENT_SAMPLE] = replay_sample,
    [EVENT_ALLOCATION] = replay_allocation,
    [EVENT_V8] = replay_v8_event,
};

// Returns false if there was nothing to do.
static bool read_payload(const packet *p, const packet_parts *parts) {
  if (!READERS[parts->payload_field]) return false;
  // Only old track events move the time of a streaming profile.
  if (parts->payload_field == PACKET_TRACK_EVENT && !p->sequence->reference_is_threads)
    return false;
  READERS[parts->payload_field](p, parts->payload);
  return true;
}

// Each of these does one item of its phase, and returns false once the phase is over.

static bool read_packets(trace *t, perfetto_reader *r) {
  (void)t;
  packet *p = &r->packet;
  packet_parts *parts = &r->parts;
  // Packets that are only stepped over take less time than a checkpoint is worth.
  bool had_work = false;
  for (int i = 0; i < ITEMS_PER_STEP && !had_work; i++) {
    if (r->stage == BETWEEN_PACKETS) {
      packet_result result = packets_next(&r->stream, parts);
      if (result != PACKET_READ) return result == PACKET_NOT_YET;
      if (r->scratch.used) arena_reset(&r->scratch);
      if (READERS[parts->payload_field]) r->progress = (payload_progress){.fields = parts->payload};
      if (parts->machine) packet_count(p, STAT_perfetto_remote_packet);
      r->stage = ENTERING;
    }
    had_work = parts->snapshot.at || parts->defaults.at || parts->interned.at;
    if (r->stage == ENTERED || sequences_enter(&r->sequences, p, parts)) {
      r->stage = ENTERED;
      if (parts->interned.left) sequences_intern(p, &parts->interned);
      had_work |= read_payload(p, parts);
    }
    r->stage = BETWEEN_PACKETS;
  }
  return true;
}

static bool close_file(trace *t, perfetto_reader *r) {
  sequences_finish(&r->sequences, &r->packet);
  clocks_link(&r->timeline.clocks);
  find_frame_owners(t, draft_stacks(t));
  packets_finish(&r->stream);
  arena_free(&r->scratch);
  return false;
}

static bool name_frame(trace *t, perfetto_reader *r) {
  stacks *draft = draft_stacks(t);
  if (r->named_frames == draft->frames.count) return false;
  apply_module_symbols(t, draft, r->named_frames);
  apply_deobfuscation(t, draft, r->named_frames);
  r->named_frames++;
  return true;
}

// After the frames, since ModuleSymbols go by the names that the trace gave.
static bool name_mapping(trace *t, perfetto_reader *r) {
  if (r->named_mappings == draft_stacks(t)->mappings.count) {
    callstacks_finish_draft(t, v8_has_events(t));
    return false;
  }
  mend_mapping_name(t, r->named_mappings++);
  return true;
}

static bool sort_events(trace *t, perfetto_reader *r) {
  timeline_sort(&r->timeline, &t->stats);
  return false;
}

static bool replay_event(trace *t, perfetto_reader *r) {
  timeline_event event;
  if (timeline_next(&r->timeline, &event)) {
    REPLAYERS[event.kind](t, &event);
    return true;
  }
  samples_finish_replay(t);
  v8_finish_replay(t);
  tasks_finish_replay(t);
  return false;
}

static bool read_records(trace *t) {
  static bool (*const PHASES[])(trace * t, perfetto_reader * r) = {
      [READING] = read_packets,         [CLOSING] = close_file,  [NAMING_FRAMES] = name_frame,
      [NAMING_MAPPINGS] = name_mapping, [SORTING] = sort_events, [REPLAYING] = replay_event};
  perfetto_reader *r = state_of(t);
  if (!r->stream.stats) {
    r->stream = (packet_stream){.file.input = t->input, .stats = &t->stats};
    r->packet =
        (packet){t, &r->timeline, &r->stream, &r->scratch, &r->progress, NULL, NO_CLOCK_TIME};
    trace_set_text(t, "recorder", (span){"perfetto", strlen("perfetto")});
  }
  for (int i = 0; i < ITEMS_PER_STEP; i++) {
    checkpoint();
    if (PHASES[r->phase](t, r)) continue;
    if (r->phase == REPLAYING) return false;
    r->phase++;
  }
  return true;
}

const format PERFETTO_FORMAT = {
    .name = "perfetto", .recognize = recognize, .read_records = read_records};
