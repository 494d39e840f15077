#include "perfetto/heap_profile.h"

#include "perfetto/callstacks.h"
#include "perfetto/fields.h"
#include "perfetto/tasks.h"

// ProfilePacket. The first four are the interned data of Android 10.
enum {
  PROFILE_STRINGS = 1,
  PROFILE_FRAMES,
  PROFILE_CALLSTACKS,
  PROFILE_MAPPINGS,
  PROFILE_DUMPS,
  PROFILE_CONTINUED,
  PROFILE_INDEX,
};

enum { CLIENT_TIMED_OUT = 1 };

// ART reports no frees: those of its heap are heapprofd's guesses from reused addresses.
static const char JAVA_HEAP[] = "com.android.art";

typedef struct {
  uint64_t count, size;
} amount;

typedef struct {
  amount allocated, freed;
} totals;

// A sample whose callstack may come in a later packet of its dump.
typedef struct {
  moment when;
  const char *heap_name;
  uint32_t task;
  bool at_peak;
  uint64_t callstack;
  totals so_far;
} heap_sample;

typedef struct heap_sequence {
  catalog interned;
  VEC(heap_sample) waiting;
  uint64_t next_index;
  bool restarted;  // Its state was cleared or lost since its last packet.
  map heaps, totals_by_place;
  VEC(totals) totals;
} heap_sequence;

// A change that waits for its turn.
typedef struct {
  int64_t count, size;
  const char *heap_name;
  uint32_t task, callsite;
} change;

typedef struct {
  VEC(change) changes;
  allocations rows;
  VEC(cost) costs;
  map costs_by_callsite;  // To the allocated cost, which the unreleased one follows.
  map events_by_heap;     // Likewise, in `events`.
  VEC(const char *) events;
} heap_state;

static heap_state *state_of(trace *t) {
  static const char KEY;
  return trace_part(t, &KEY, sizeof(heap_state));
}

const allocations *heap_allocations(trace *t) { return &state_of(t)->rows; }

static bool is_java_heap(const char *name) { return strcmp(name, JAVA_HEAP) == 0; }

// ---- From totals to changes ----

static void add_change(const packet *p, const heap_sample *s, uint32_t callsite_id, amount from,
                       amount to) {
  if (from.count == to.count && from.size == to.size) return;
  heap_state *state = state_of(p->trace);
  vec_push(&state->changes,
           (change){(int64_t)(to.count - from.count), (int64_t)(to.size - from.size), s->heap_name,
                    s->task, callsite_id});
  timeline_add(p->timeline, s->when, EVENT_ALLOCATION, vec_last_id(&state->changes));
}

// By the callstack's id as well as its callsite: heapprofd forgets a stack once all of it is freed,
// and counts from zero under a new id if it comes back.
static totals *last_totals(heap_sequence *h, const heap_sample *s, uint32_t callsite_id) {
  uint32_t heap_number = number_pair(&h->heaps, s->task, string_id(s->heap_name));
  uint32_t *slot =
      map_slot(&h->totals_by_place, s->callstack, (uint64_t)heap_number << 32 | callsite_id);
  if (*slot == NO_ID) {
    vec_push(&h->totals, (totals){{0, 0}, {0, 0}});
    *slot = vec_last_id(&h->totals);
  }
  return &h->totals.items[*slot];
}

static bool fell(amount from, amount to) { return to.count < from.count || to.size < from.size; }

static void commit_sample(const packet *p, heap_sequence *h, const heap_sample *s) {
  bool is_own = catalog_find(&h->interned, INTERNED_CALLSTACK, s->callstack);
  uint32_t callsite_id =
      interned_callsite(p, is_own ? &h->interned : &p->sequence->interned, s->callstack);
  if (callsite_id == NO_ID) return;
  totals *last = last_totals(h, s, callsite_id);
  // A stack's share of the peak may fall, when a later and higher peak is made of other stacks.
  if (!s->at_peak &&
      (fell(last->allocated, s->so_far.allocated) || fell(last->freed, s->so_far.freed))) {
    packet_count(p, STAT_heapprofd_malformed_packet);
    return;
  }
  add_change(p, s, callsite_id, last->allocated, s->so_far.allocated);
  if (!is_java_heap(s->heap_name)) add_change(p, s, callsite_id, s->so_far.freed, last->freed);
  *last = s->so_far;
}

static void commit(const packet *p, heap_sequence *h) {
  for (size_t i = 0; i < h->waiting.count; i++) commit_sample(p, h, &h->waiting.items[i]);
  vec_free(&h->waiting);
}

void heap_profile_flush(const packet *p) {
  heap_sequence *h = p->sequence->heap;
  if (!h) return;
  h->restarted = true;
  if (h->waiting.count == 0) return;
  packet_count(p, STAT_heapprofd_missing_packet);
  commit(p, h);
}

// ---- Reading ----

static void count_reports(const packet *p, const Perfetto__HeapDump *dump) {
  bool timed_out = dump->client_error == CLIENT_TIMED_OUT;
  if (dump->buffer_overran || timed_out) packet_count(p, STAT_heapprofd_buffer_overran);
  if (dump->client_error && !timed_out) packet_count(p, STAT_heapprofd_client_error);
  if (dump->buffer_corrupted) packet_count(p, STAT_heapprofd_buffer_corrupted);
  if (dump->disconnected) packet_count(p, STAT_heapprofd_client_disconnected);
  if (dump->rejected_concurrent) packet_count(p, STAT_heapprofd_rejected_concurrent);
  if (dump->hit_guardrail) packet_count(p, STAT_heapprofd_hit_guardrail);
}

static void read_dump(const packet *p, heap_sequence *h, reader message) {
  const Perfetto__HeapDump *dump = packet_unpack(p, &perfetto__heap_dump__descriptor, message);
  if (!dump) return;
  count_reports(p, dump);
  heap_sample s = {.when = p->time,
                   .heap_name = packet_text(p, dump->heap_name),
                   .task = task_mention(p->trace, (int64_t)dump->pid, NO_VALUE)};
  if (!s.heap_name) s.heap_name = intern_string(&p->trace->strings, "unknown");
  if (dump->has_timestamp) {
    s.when = packet_moment(p, CLOCK_ID_MONOTONIC_COARSE, (int64_t)dump->timestamp);
  }
  // The versions of heapprofd that lack this field also count the peak's allocations wrongly.
  bool peak_is_counted = dump->orig_sampling_interval_bytes > 0;
  for (size_t i = 0; i < dump->n_samples; i++) {
    const Perfetto__HeapDump__Sample *given = dump->samples[i];
    totals peak = {{peak_is_counted ? given->self_max_count : 0, given->self_max}, {0, 0}};
    totals running = {{given->alloc_count, given->self_allocated},
                      {given->free_count, given->self_freed}};
    s.callstack = given->callstack_id;
    s.at_peak = given->has_self_max;
    s.so_far = s.at_peak ? peak : running;
    vec_push(&h->waiting, s);
  }
}

static void check_index(const packet *p, heap_sequence *h, reader message) {
  wire_field index = wire_find(message, PROFILE_INDEX, WIRE_VARINT);
  if (!index.number) return;
  if (index.value == 0 && (h->restarted || h->next_index > 1)) {
    // Another recording, as in concatenated traces: totals start from zero again.
    map_free(&h->totals_by_place);
    vec_free(&h->totals);
  } else if (index.value != h->next_index) {
    packet_count(p, STAT_heapprofd_missing_packet);
  }
  h->next_index = index.value + 1;
}

void read_heap_profile(const packet *p, reader message) {
  static const uint32_t KINDS[] = {[PROFILE_STRINGS] = INTERNED_ANY_STRING,
                                   [PROFILE_FRAMES] = INTERNED_FRAME,
                                   [PROFILE_CALLSTACKS] = INTERNED_CALLSTACK,
                                   [PROFILE_MAPPINGS] = INTERNED_MAPPING};
  if (!wire_is_message(message)) {
    packet_count(p, STAT_perfetto_bad_packet);
    return;
  }
  if (!p->sequence->heap) p->sequence->heap = mem_alloc(1, sizeof(heap_sequence));
  heap_sequence *h = p->sequence->heap;
  check_index(p, h, message);
  h->restarted = false;
  bool continued = false;
  for (wire_field f; wire_next(&message, &f);) {
    if (f.number < COUNT_OF(KINDS)) catalog_add(&h->interned, KINDS[f.number], wire_body(&f));
    if (f.number == PROFILE_DUMPS && f.type == WIRE_BYTES) read_dump(p, h, wire_body(&f));
    if (f.number == PROFILE_CONTINUED) continued = f.value != 0;
  }
  if (continued) return;
  commit(p, h);
  catalog_free(&h->interned);
}

// ---- Replaying ----

static size_t count_costs(trace *t) { return state_of(t)->costs.count; }

static bool read_cost(trace *t, size_t index, cost *out) {
  *out = state_of(t)->costs.items[index];
  return out->event && (out->samples || out->weight);
}

static const cost_source HEAP_COSTS = {count_costs, read_cost};

static const char **heap_events(trace *t, heap_state *s, const char *heap_name) {
  uint32_t *first = map_slot(&s->events_by_heap, string_id(heap_name), 0);
  if (*first == NO_ID) {
    *first = (uint32_t)s->events.count;
    const char *allocated = intern_printf(&t->strings, "%s allocated", heap_name);
    const char *unreleased = intern_printf(&t->strings, "%s unreleased", heap_name);
    vec_push(&s->events, allocated);
    vec_push(&s->events, is_java_heap(heap_name) ? NULL : unreleased);
    trace_add_costs(t, &HEAP_COSTS);
  }
  return &s->events.items[*first];
}

static void add_to(cost *sum, const allocation *row) {
  sum->samples = add_scaled(sum->samples, (uint64_t)row->count, 1);
  sum->weight = add_scaled(sum->weight, (uint64_t)row->size, 1);
}

static void add_costs(trace *t, heap_state *s, const allocation *row) {
  uint32_t *first = map_slot(&s->costs_by_callsite, string_id(row->heap_name), row->callsite);
  if (*first == NO_ID) {
    const char **events = heap_events(t, s, row->heap_name);
    const char *bytes = intern_string(&t->strings, "bytes");
    *first = (uint32_t)s->costs.count;
    vec_push(&s->costs, (cost){.event = events[0], .callsite = row->callsite, .unit = bytes});
    vec_push(&s->costs, (cost){.event = events[1], .callsite = row->callsite, .unit = bytes});
  }
  if (row->size >= 0 && row->count >= 0) add_to(&s->costs.items[*first], row);
  add_to(&s->costs.items[*first + 1], row);
}

void replay_allocation(trace *t, const timeline_event *event) {
  heap_state *s = state_of(t);
  const change *due = &s->changes.items[event->index];
  uint32_t upid = task_resolve(t, due->task).upid;
  allocation row = {event->ts,      due->count, due->size,
                    due->heap_name, upid,       final_callsite(t, due->callsite, upid)};
  vec_push(&s->rows, row);
  add_costs(t, s, &row);
  trace_cover_time(t, event->ts);
}
