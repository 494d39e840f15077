#include "import/perf/events.h"

#include "builder/rows.h"
#include "builder/samples.h"
#include "import/perf/tracepoint.h"

enum { FIRST_ATTR_SIZE = 64, KNOWN_ATTR_SIZE = 144, MAX_EVENTS = 1 << 16 };

// Places in the attribute's bit field.
enum {
  FLAG_INHERIT = 1,
  FLAG_EXCLUDE_USER = 4,
  FLAG_EXCLUDE_KERNEL = 5,
  FLAG_FREQUENCY = 10,
  FLAG_PRECISE = 15,  // Two bits.
  FLAG_SAMPLE_ID_ALL = 18,
  FLAG_USE_CLOCK_ID = 25,
};

enum { HARDWARE_CYCLES, HARDWARE_REF_CYCLES = 9 };
enum { SOFTWARE_CPU_CLOCK, SOFTWARE_TASK_CLOCK, SOFTWARE_BPF_OUTPUT = 10 };

static bool flag(uint64_t flags, bool big_endian, int place) {
  return flags >> (big_endian ? 63 - place : place) & 1;
}

// Fields that an older attribute lacks read as 0.
static perf_attr parse_attr(reader r) {
  perf_attr a = {.type = read_u32(&r)};
  read_u32(&r);
  a.config = read_u64(&r);
  a.period_or_frequency = read_u64(&r);
  a.sample_type = read_u64(&r);
  a.read_format = read_u64(&r);
  uint64_t flags = read_u64(&r);
  read_u64(&r);  // Wake-up and breakpoint type.
  a.config1 = read_u64(&r);
  a.config2 = read_u64(&r);
  a.branch_sample_type = read_u64(&r);
  a.user_registers = read_u64(&r);
  read_u32(&r);  // The size of stack dumps.
  a.clock_id = (int32_t)read_u32(&r);
  a.interrupt_registers = read_u64(&r);
  bool big_endian = r.swap != HOST_IS_BIG_ENDIAN;
  a.inherit = flag(flags, big_endian, FLAG_INHERIT);
  a.exclude_user = flag(flags, big_endian, FLAG_EXCLUDE_USER);
  a.exclude_kernel = flag(flags, big_endian, FLAG_EXCLUDE_KERNEL);
  a.frequency_mode = flag(flags, big_endian, FLAG_FREQUENCY);
  // AMD's ibs_op, whose type is not fixed, is precise without being asked.
  a.is_precise = flag(flags, big_endian, FLAG_PRECISE) ||
                 flag(flags, big_endian, FLAG_PRECISE + 1) || a.type > EVENT_BREAKPOINT;
  a.sample_id_all = flag(flags, big_endian, FLAG_SAMPLE_ID_ALL);
  a.uses_clock_id = flag(flags, big_endian, FLAG_USE_CLOCK_ID);
  return a;
}

static const char *generic_name(strings *pool, const perf_attr *a) {
  static const char *const HARDWARE[] = {"cycles",
                                         "instructions",
                                         "cache-references",
                                         "cache-misses",
                                         "branches",
                                         "branch-misses",
                                         "bus-cycles",
                                         "stalled-cycles-frontend",
                                         "stalled-cycles-backend",
                                         "ref-cycles"};
  static const char *const SOFTWARE[] = {
      "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
      "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
  const char *modifier = a->exclude_kernel == a->exclude_user ? "" : a->exclude_user ? ":k" : ":u";
  uint32_t number = (uint32_t)a->config;  // A hybrid CPU's PMU is in the upper half.
  if (a->type == EVENT_HARDWARE && number < COUNT_OF(HARDWARE)) {
    return intern_printf(pool, "%s%s", HARDWARE[number], modifier);
  }
  if (a->type == EVENT_SOFTWARE && a->config < COUNT_OF(SOFTWARE)) {
    return intern_printf(pool, "%s%s", SOFTWARE[number], modifier);
  }
  unsigned long long config = a->config;
  if (a->type == EVENT_RAW) return intern_printf(pool, "r%llx%s", config, modifier);
  return intern_printf(pool, "type %u, config 0x%llx%s", a->type, config, modifier);
}

static bool same_layout(const perf_attr *a, const perf_attr *b) {
  return a->sample_type == b->sample_type && a->read_format == b->read_format &&
         a->branch_sample_type == b->branch_sample_type && a->user_registers == b->user_registers &&
         a->interrupt_registers == b->interrupt_registers && a->sample_id_all == b->sample_id_all;
}

// Users may call an event anything, so its attribute says what it measures.
static void describe(builder *b, perf_event *e, const char *name) {
  const perf_attr *a = &e->attr;
  bool is_clock = a->type == EVENT_SOFTWARE && a->config <= SOFTWARE_TASK_CLOCK;
  bool is_cycles = a->type == EVENT_HARDWARE && ((uint32_t)a->config == HARDWARE_CYCLES ||
                                                 (uint32_t)a->config == HARDWARE_REF_CYCLES);
  e->name = name;
  e->unit = intern_string(b->strings, is_clock || a->is_off_cpu ? "nanoseconds" : "count");
  if (a->is_off_cpu) builder_describe_event(b, name, (event_meaning){.kind = KIND_WAIT});
  if (is_clock || is_cycles) builder_describe_event(b, name, (event_meaning){.kind = KIND_CPU});
}

bool events_add(builder *b, perf_events *events, reader *r, size_t size, uint64_t offset) {
  reader start = *r;
  read_u32(&start);
  if (!size) size = max_u64(read_u32(&start), FIRST_ATTR_SIZE);
  reader bytes = read_part(r, size);
  if (bytes.overrun) return false;
  if (events->all.count == MAX_EVENTS) fail(FAIL_INPUT, "over the limit of %d events", MAX_EVENTS);
  if (size > KNOWN_ATTR_SIZE) stats_count(b->stats, STAT_perf_unknown_attr_fields, offset);
  perf_event *e = mem_alloc(1, sizeof *e);
  *e = (perf_event){parse_attr(bytes), .kind = NO_ID, .twin = NO_ID};
  vec_push(&events->all, e);
  const perf_attr *a = &e->attr;
  if (a->type == EVENT_TRACEPOINT) {
    uint32_t *latest = map_slot(&events->tracepoints_by_config, a->config, 0);
    e->twin = *latest;
    *latest = vec_last_id(&events->all);
  }
  events->alike +=
      events->alike + 1 == events->all.count && same_layout(a, &events->all.items[0]->attr);
  events->may_lack_address |= !(a->sample_type & SAMPLE_IP);
  describe(b, e, generic_name(b->strings, a));
  int64_t rate = a->period_or_frequency ? (int64_t)a->period_or_frequency : NO_VALUE;
  builder_add_perf_event(
      b, (perf_event_row){e->name, a->type, (int64_t)a->config, a->frequency_mode ? NO_VALUE : rate,
                          a->frequency_mode ? rate : NO_VALUE});
  return true;
}

void events_add_id(perf_events *events, uint32_t event, uint64_t id) {
  if (event >= events->all.count || event < events->sampled_under) return;
  if (!events->by_near_id.count) events->first_id = id;
  uint64_t place = id - events->first_id;
  if (place < NEAR_IDS) vec_fill_to(&events->by_near_id, place + 1, 0xff);
  uint32_t *holder =
      place < NEAR_IDS ? &events->by_near_id.items[place] : map_slot(&events->by_far_id, id, 0);
  if (*holder >= events->sampled_under) *holder = event;
}

static void set_name(builder *b, perf_events *events, uint32_t event, const char *pooled) {
  perf_event *e = events->all.items[event];
  bool is_in_use = event < events->sampled_under;
  if (e->kind != NO_ID || (event == 0 && events->has_strays) || (is_in_use && events->has_groups)) {
    return;
  }
  e->named = true;
  if (!is_in_use) {
    e->attr.is_off_cpu = e->attr.type == EVENT_SOFTWARE && e->attr.config == SOFTWARE_BPF_OUTPUT &&
                         starts_with(pooled, "offcpu-time");
  }
  perf_event_at(b, event)->name = pooled;
  describe(b, e, pooled);
}

void events_name(builder *b, perf_events *events, uint32_t event, span name) {
  if (event >= events->all.count || !name.size) return;
  set_name(b, events, event, intern_span(b->strings, name));
}

void events_name_config(builder *b, perf_events *events, uint64_t config, span name) {
  uint32_t id = map_get(&events->tracepoints_by_config, config, 0);
  if (id == NO_ID || !name.size) return;
  map_put(&events->tracepoints_by_config, config, 0, NO_ID);
  const char *pooled = intern_span(b->strings, name);
  for (; id != NO_ID; id = events->all.items[id]->twin) {
    if (!events->all.items[id]->named) set_name(b, events, id, pooled);
  }
}

void events_name_tracepoints(builder *b, perf_events *events, tracepoints *known) {
  for (; known->data.source && events->looked_up < events->all.count; events->looked_up++) {
    const perf_event *e = events->all.items[events->looked_up];
    if (e->named || e->attr.type != EVENT_TRACEPOINT) continue;
    checkpoint();
    const char *name = tracepoint_name(b, known, e->attr.config);
    if (name) set_name(b, events, events->looked_up, name);
  }
}

uint32_t events_sample_kind(builder *b, perf_events *events, uint32_t event) {
  perf_event *e = event == NO_ID ? NULL : events->all.items[event];
  if (e && e->kind != NO_ID) return e->kind;
  if (!e) {
    events->has_strays = true;
    events->stray_name = intern_string(b->strings, "unknown");
    events->stray_unit = intern_string(b->strings, "count");
  }
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = intern_string(b->strings, "linux.perf");
  kind.event = e ? e->name : events->stray_name;
  kind.unit = e ? e->unit : events->stray_unit;
  kind.perf_event = event;
  kind.perf_session = 0;
  uint32_t id = samples_kind(b, &kind);
  if (e) e->kind = id;
  return id;
}
