// The importer of Perfetto traces.
//
// Its record pass goes through the file once, following each sequence's state and noting events in
// a queue, and then replays those in time order into the builder. Each kind of
// payload has a file with a read_ and a replay_ function.
#include "import/importer.h"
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
  perfetto_state state;
  arena scratch;
  packet packet;
  packet_parts parts;
  packet_stage stage;
  payload_progress progress;
  uint32_t named_frames, named_mappings;
} perfetto_reader;

static void set_text(builder *b, const char *name, ProtobufCBinaryData value) {
  if (value.len) builder_set_text(b, name, span_of(value));
}

static void read_system_info(const packet *p, reader message) {
  const Perfetto__SystemInfo *info = packet_unpack(p, &perfetto__system_info__descriptor, message);
  if (!info || p->sequence->scope.machine) return;
  set_text(p->builder, "recorder_version", info->tracing_service_version);
  set_text(p->builder, "android_build_fingerprint", info->android_build_fingerprint);
  if (!info->utsname) return;
  set_text(p->builder, "system_name", info->utsname->sysname);
  set_text(p->builder, "system_release", info->utsname->release);
  set_text(p->builder, "system_version", info->utsname->version);
  set_text(p->builder, "system_machine", info->utsname->machine);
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

static void (*const REPLAYERS[])(perfetto_state *state, const replay_event *event) = {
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

static bool read_packets(perfetto_reader *r) {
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

static void add_clock_rows(profile *into, const clocks *linked) {
  for (size_t i = into->clock_snapshots.count; i < linked->readings.count; i++) {
    checkpoint();
    const clock_reading *read = &linked->readings.items[i];
    vec_push(&into->clock_snapshots,
             (clock_snapshot_row){read->ts, read->value, clock_name(read->clock_id), read->clock_id,
                                  read->snapshot});
  }
}

static bool close_file(perfetto_reader *r) {
  sequences_finish(&r->sequences, &r->packet);
  clocks_link(&r->state.replay.clocks);
  add_clock_rows(r->state.builder->profile, &r->state.replay.clocks);
  find_frame_owners(&r->state, draft_stacks(&r->state));
  packets_finish(&r->stream);
  arena_free(&r->scratch);
  return false;
}

static bool name_frame(perfetto_reader *r) {
  stack_tracker *draft = draft_stacks(&r->state);
  if (r->named_frames == draft->rows->frames.count) return false;
  apply_module_symbols(&r->state, draft, r->named_frames);
  apply_deobfuscation(&r->state, draft, r->named_frames);
  r->named_frames++;
  return true;
}

// After the frames, since ModuleSymbols go by the names that the trace gave.
static bool name_mapping(perfetto_reader *r) {
  if (r->named_mappings == draft_stacks(&r->state)->rows->mappings.count) {
    callstacks_finish_draft(&r->state, v8_has_events(&r->state));
    return false;
  }
  mend_mapping_name(&r->state, r->named_mappings++);
  return true;
}

static bool sort_events(perfetto_reader *r) {
  replay_sort(&r->state.replay, r->state.builder->stats);
  return false;
}

static bool replay_one(perfetto_reader *r) {
  replay_event event;
  if (replay_next(&r->state.replay, &event)) {
    REPLAYERS[event.kind](&r->state, &event);
    return true;
  }
  return false;
}

static probe_score probe(source *input) {
  reader start = source_peek_some(input, 0, PREFIX_SIZE, false);
  return begins_trace(start, start.left == PREFIX_SIZE) ? SCORE_LIKELY : SCORE_NONE;
}

static void *open_trace(builder *b) {
  perfetto_reader *r = mem_alloc(1, sizeof *r);
  r->state.builder = b;
  r->stream = (packet_stream){.file.input = b->input, .stats = b->stats};
  r->packet = (packet){&r->state,    b,    &r->state.replay, &r->stream, &r->scratch,
                       &r->progress, NULL, NO_CLOCK_TIME};
  builder_set_text(b, "recorder", (span){"perfetto", strlen("perfetto")});
  return r;
}

static bool step(void *state) {
  static bool (*const PHASES[])(perfetto_reader * r) = {
      [READING] = read_packets,         [CLOSING] = close_file,  [NAMING_FRAMES] = name_frame,
      [NAMING_MAPPINGS] = name_mapping, [SORTING] = sort_events, [REPLAYING] = replay_one};
  perfetto_reader *r = state;
  for (int i = 0; i < ITEMS_PER_STEP; i++) {
    checkpoint();
    if (PHASES[r->phase](r)) continue;
    if (r->phase == REPLAYING) return false;
    r->phase++;
  }
  return true;
}

static void close_trace(void *state) {
  perfetto_reader *r = state;
  samples_finish_replay(&r->state);
  v8_finish_replay(&r->state);
  tasks_finish_replay(&r->state);
  vec_free(&r->state.replay.clocks.readings);
}

const importer PERFETTO_IMPORTER = {
    "perfetto", probe,       open_trace,
    step,       close_trace, .rare_rows = HAS_ALLOCATIONS | HAS_V8_CODE | HAS_CLOCK_SNAPSHOTS};
