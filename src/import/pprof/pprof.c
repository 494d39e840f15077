#include "import/pprof/pprof.h"

#include <inttypes.h>

#include "base/sort.h"
#include "builder/listed_stack.h"
#include "import/pprof/fields.h"
#include "import/pprof/locations.h"
#include "import/pprof/recognize.h"
#include "io/window.h"
#include "io/wire.h"
#include "pprof.pb-c.h"

enum { MAX_FIELD_SIZE = 16 << 20, MAX_TYPES = 1024 };

typedef struct {
  pprof_profile profile;
  pprof_tables tables;
  window file;
  uint64_t next, function_count;
  bool defined;  // The first pass is over.
  VEC(Pprof__ValueType) type_messages;
  pair_vec label_order;
  listed_stack stack;
} pprof_reader;

static pprof_reader *state_of(trace *t) {
  return trace_part(t, &PPROF_FORMAT, sizeof(pprof_reader));
}

const pprof_profile *pprof_profile_of(trace *t) { return &state_of(t)->profile; }

bool pprof_step(trace *t) { return t->format == &PPROF_FORMAT && trace_step_records(t); }

// Returns false at the end, or where the rest of the file is not a field.
static bool next_field(pprof_reader *r, wire_field *f) {
  r->tables.offset = r->next;
  arena_reset(&r->tables.scratch);
  reader bytes = window_at(&r->file, r->next, WIRE_MAX_HEAD);
  size_t available = bytes.left;
  if (!wire_head(&bytes, f)) return false;
  if (wire_body_size(f) > MAX_FIELD_SIZE) {
    uint64_t limit = r->next + MAX_FIELD_SIZE;
    if (source_reach(r->file.input, limit) < limit) return false;
    fail(FAIL_INPUT, "the pprof profile has a field of %" PRIu64 " bytes; the limit is %d MiB",
         f->value, MAX_FIELD_SIZE >> 20);
  }
  size_t head = available - bytes.left;
  bytes = window_at(&r->file, r->next, head + wire_body_size(f));
  read_bytes(&bytes, head);
  f->body = read_bytes(&bytes, wire_body_size(f));
  if (bytes.overrun) return false;
  r->next += head + wire_body_size(f);
  return true;
}

// ---- The first pass ----

static void take_definition(trace *t, pprof_reader *r, const wire_field *f) {
  if (f->type == WIRE_VARINT) {
    if (f->number == PROFILE_TIME) trace_set_number(t, "pprof_time_nanos", (int64_t)f->value);
    if (f->number == PROFILE_DURATION)
      trace_set_number(t, "pprof_duration_nanos", (int64_t)f->value);
    if (f->number == PROFILE_PERIOD) trace_set_number(t, "pprof_period", (int64_t)f->value);
  } else if (f->number == PROFILE_STRING) {
    const char *string = f->value ? intern(&t->strings, f->body, f->value) : NULL;
    vec_push(&r->tables.strings, string);
  } else if (f->number == PROFILE_FUNCTION) {
    // Some versions of Pyroscope's .NET profiler refer to functions by place, and give them no id.
    uint64_t id = message_id(wire_body(f));
    r->function_count++;
    message_store_put(&r->tables.messages, f->number, id ? id : r->function_count, f->body,
                      f->value);
  } else if (f->number == PROFILE_MAPPING || f->number == PROFILE_LOCATION) {
    message_store_add(&r->tables.messages, f->number, wire_body(f));
  } else if (f->number == PROFILE_SAMPLE_TYPE) {
    if (r->type_messages.count == MAX_TYPES) {
      fail(FAIL_INPUT, "the pprof profile has more than %d sample types", MAX_TYPES);
    }
    const Pprof__ValueType *type =
        pprof_unpack(&r->tables, &pprof__value_type__descriptor, wire_body(f));
    vec_push(&r->type_messages, type ? *type : (Pprof__ValueType)PPROF__VALUE_TYPE__INIT);
  }
}

static size_t count_costs(trace *t) { return pprof_profile_of(t)->values.count; }

static bool read_cost(trace *t, size_t index, cost *out) {
  const pprof_profile *p = pprof_profile_of(t);
  const pprof_type *type = &p->types.items[index % p->types.count];
  *out = (cost){.event = type->event,
                .callsite = p->samples.items[index / p->types.count].callsite,
                .samples = 1,
                .weight = p->values.items[index],
                .unit = type->unit};
  return out->callsite != NO_ID && out->weight != 0;
}

static const cost_source PPROF_COSTS = {count_costs, read_cost};

static void add_type(trace *t, pprof_reader *r, const Pprof__ValueType *given) {
  enum { LONGEST_NAME = 1024 };
  pprof_type type = {.scope = "pprof_file", .type = pprof_string(&r->tables, given->type)};
  type.unit = pprof_string(&r->tables, given->unit);
  if (!type.type) type.type = intern_string(&t->strings, "unknown");
  if (!type.unit) type.unit = intern_string(&t->strings, "count");
  type.name = intern_printf(&t->strings, "pprof %.*s", LONGEST_NAME, type.type);
  type.event = type.type;
  // Two types of one name, in different units perhaps, must not be added together.
  size_t id = r->profile.types.count;
  for (size_t i = 0; i < id && type.event == type.type; i++) {
    if (r->profile.types.items[i].type != type.type) continue;
    type.event = intern_printf(&t->strings, "%.*s#%zu", LONGEST_NAME, type.type, id);
  }
  vec_push(&r->profile.types, type);
}

static void end_first_pass(trace *t, pprof_reader *r) {
  bool leftover = window_at(&r->file, r->next, 1).left > 0;
  r->tables.cut = leftover || source_damage(t->input);
  if (r->tables.cut) stats_count(&t->stats, STAT_pprof_truncated, r->next);
  if (r->type_messages.count == 0) {
    fail(FAIL_INPUT, "not a whole pprof profile: it has no sample types");
  }
  for (size_t i = 0; i < r->type_messages.count; i++) add_type(t, r, &r->type_messages.items[i]);
  trace_add_costs(t, &PPROF_COSTS);
  r->defined = true;
  r->next = 0;
}

// ---- The second pass ----

static void add_labels(trace *t, pprof_reader *r, const Pprof__Sample *given) {
  r->label_order.count = 0;
  for (size_t i = 0; i < given->n_label; i++) {
    vec_push(&r->label_order, (pair){string_id(pprof_string(&r->tables, given->label[i]->key)), i});
  }
  if (given->n_label > 1) sort_pairs(&r->label_order, NULL);
  for (size_t i = 0; i < given->n_label; i++) {
    pair next = r->label_order.items[i];
    if (next.key == NO_ID) continue;
    const Pprof__Label *label = given->label[next.value];
    pprof_label added = {.key = t->strings.all.items[next.key],
                         .text = pprof_string(&r->tables, label->str),
                         .number = label->num};
    added.unit = pprof_string(&r->tables, label->num_unit);
    vec_push(&r->profile.labels, added);
  }
}

static void add_sample(trace *t, pprof_reader *r, reader message) {
  const Pprof__Sample *given = pprof_unpack(&r->tables, &pprof__sample__descriptor, message);
  if (!given) return;
  if (given->n_value != r->profile.types.count) {
    stats_count(&t->stats, STAT_pprof_bad_message, r->tables.offset);
    return;
  }
  size_t too_deep = given->n_location_id - min_u64(given->n_location_id, MAX_STACK_DEPTH);
  r->stack.frames.count = 0;
  for (size_t i = given->n_location_id; i > too_deep; i--) {
    vec_push(&r->stack.frames, pprof_frame(&r->tables, given->location_id[i - 1]));
  }
  pprof_sample added = {listed_callsite(&r->stack, &t->stacks), (uint32_t)r->profile.labels.count};
  if (too_deep) stats_count(&t->stats, STAT_stack_too_deep, r->tables.offset);
  add_labels(t, r, given);
  vec_push(&r->profile.samples, added);
  vec_append(&r->profile.values, given->value, given->n_value);
}

static void end_second_pass(pprof_reader *r) {
  vec_free(&r->file.bytes);
  listed_stack_free(&r->stack);
  message_store_free(&r->tables.messages);
  vec_free(&r->tables.strings);
  vec_free(&r->tables.functions);
  arena_free(&r->tables.scratch);
}

static bool read_records(trace *t) {
  pprof_reader *r = state_of(t);
  r->file.input = t->input;
  r->tables.trace = t;
  wire_field f;
  bool more = next_field(r, &f);
  if (!r->defined) {
    if (more) take_definition(t, r, &f);
    if (!more) end_first_pass(t, r);
    return true;
  }
  if (more && f.number == PROFILE_SAMPLE) add_sample(t, r, wire_body(&f));
  if (!more) end_second_pass(r);
  return more;
}

const format PPROF_FORMAT = {
    .name = "pprof", .recognize = pprof_recognize, .read_records = read_records};
