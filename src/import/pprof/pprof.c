// The importer of pprof profiles.
//
// Samples refer to locations, functions, mappings and strings that may come anywhere in the file,
// mostly after them. So the record pass goes through it twice: first for those, then for the
// samples.
#include <inttypes.h>

#include "base/sort.h"
#include "builder/aggregates.h"
#include "builder/stack_series.h"
#include "import/pprof/fields.h"
#include "import/pprof/locations.h"
#include "import/pprof/meaning.h"
#include "import/pprof/recognize.h"
#include "io/window.h"
#include "io/wire.h"
#include "pprof.pb-c.h"

enum { MAX_FIELD_SIZE = 16 << 20, MAX_TYPES = 1024, BYTES_PER_STEP = 1024 };

typedef struct {
  aggregates *rows;
  pprof_tables tables;
  window file;
  uint64_t next, function_count;
  int64_t default_type;  // The index of its name.
  int64_t period;
  Pprof__ValueType period_type;
  bool defined;  // The first pass is over.
  VEC(Pprof__ValueType) type_messages;
  pair_vec label_order;
  listed_stack stack;
} pprof_reader;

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

static void take_definition(builder *b, pprof_reader *r, const wire_field *f) {
  if (f->type == WIRE_VARINT) {
    if (f->number == PROFILE_TIME) builder_set_number(b, "pprof_time_nanos", (int64_t)f->value);
    if (f->number == PROFILE_TIME && f->value)
      builder_set_time_of_day(b, NO_VALUE, (int64_t)f->value);
    if (f->number == PROFILE_DEFAULT_SAMPLE_TYPE) r->default_type = (int64_t)f->value;
    if (f->number == PROFILE_DROP_FRAMES && f->value)
      stats_count(b->stats, STAT_pprof_frames_not_dropped, r->tables.offset);
    if (f->number == PROFILE_DURATION)
      builder_set_number(b, "pprof_duration_nanos", (int64_t)f->value);
    if (f->number == PROFILE_PERIOD)
      builder_set_number(b, "pprof_period", r->period = (int64_t)f->value);
  } else if (f->number == PROFILE_PERIOD_TYPE) {
    const Pprof__ValueType *type =
        pprof_unpack(&r->tables, &pprof__value_type__descriptor, wire_body(f));
    if (type) r->period_type = *type;
  } else if (f->number == PROFILE_STRING) {
    const char *string =
        f->value ? intern_whole(b->strings, (span){(const char *)f->body, f->value}) : NULL;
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

static void add_type(builder *b, pprof_reader *r, const Pprof__ValueType *given) {
  enum { LONGEST_NAME = 1024 };
  aggregate_type type = {.scope = "pprof_file", .type = pprof_string(&r->tables, given->type)};
  type.unit = pprof_string(&r->tables, given->unit);
  if (!type.type) type.type = intern_string(b->strings, "unknown");
  if (!type.unit) type.unit = intern_string(b->strings, "count");
  type.name = intern_printf(b->strings, "pprof %.*s", LONGEST_NAME, type.type);
  type.event = type.type;
  // Two types of one name, in different units perhaps, must not be added together.
  size_t id = r->rows->types.count;
  for (size_t i = 0; i < id && type.event == type.type; i++) {
    if (r->rows->types.items[i].type != type.type) continue;
    type.event = intern_printf(b->strings, "%.*s#%zu", LONGEST_NAME, type.type, id);
  }
  vec_push(&r->rows->types, type);
}

// The default type is the one that the profile names, or else its last.
static void relate_types(builder *b, pprof_reader *r) {
  const char *named = pprof_string(&r->tables, r->default_type);
  pprof_period period = {pprof_string(&r->tables, r->period_type.type),
                         pprof_string(&r->tables, r->period_type.unit), r->period};
  builder_set_default_event(b, vec_last(&r->rows->types).event);
  for (uint32_t i = 0; i < r->rows->types.count; i++) {
    aggregate_type *type = &r->rows->types.items[i];
    type->counted_by = pprof_counting_type(r->rows, i);
    if (type->event == named) builder_set_default_event(b, named);
    builder_describe_event(b, type->event, pprof_meaning(r->rows, i, period));
  }
}

static void end_first_pass(builder *b, pprof_reader *r) {
  bool leftover = window_at(&r->file, r->next, 1).left > 0;
  r->tables.cut = leftover || source_damage(b->input);
  if (r->tables.cut) stats_count(b->stats, STAT_pprof_truncated, r->next);
  if (r->type_messages.count == 0) {
    fail(FAIL_INPUT, "not a whole pprof profile: it has no sample types");
  }
  for (size_t i = 0; i < r->type_messages.count; i++) add_type(b, r, &r->type_messages.items[i]);
  relate_types(b, r);
  r->defined = true;
  r->next = 0;
}

// ---- The second pass ----

static void add_labels(builder *b, pprof_reader *r, const Pprof__Sample *given) {
  r->label_order.count = 0;
  for (size_t i = 0; i < given->n_label; i++) {
    vec_push(&r->label_order, (pair){string_id(pprof_string(&r->tables, given->label[i]->key)), i});
  }
  if (given->n_label > 1) sort_pairs(&r->label_order, NULL);
  for (size_t i = 0; i < given->n_label; i++) {
    pair next = r->label_order.items[i];
    if (next.key == NO_ID) continue;
    const Pprof__Label *label = given->label[next.value];
    cost_label added = {.key = b->strings->all.items[next.key],
                        .text = pprof_string(&r->tables, label->str),
                        .number = label->num};
    added.unit = pprof_string(&r->tables, label->num_unit);
    if (!added.text && !label->number_case && !added.unit) added.text = "";
    vec_push(&r->rows->labels, added);
  }
}

static void add_sample(builder *b, pprof_reader *r, reader message) {
  const Pprof__Sample *given = pprof_unpack(&r->tables, &pprof__sample__descriptor, message);
  if (!given) return;
  if (given->n_value != r->rows->types.count) {
    stats_count(b->stats, STAT_pprof_bad_message, r->tables.offset);
    return;
  }
  size_t too_deep = given->n_location_id - min_u64(given->n_location_id, MAX_STACK_DEPTH);
  r->stack.frames.count = 0;
  for (size_t i = given->n_location_id; i > too_deep; i--) {
    vec_push(&r->stack.frames, pprof_frame(&r->tables, given->location_id[i - 1]));
  }
  aggregate_sample added = {listed_callsite(&r->stack, &b->stacks),
                            (uint32_t)r->rows->labels.count};
  if (!given->n_location_id)
    stats_count(b->stats, STAT_pprof_sample_without_stack, r->tables.offset);
  if (too_deep) stats_count(b->stats, STAT_stack_too_deep, r->tables.offset);
  add_labels(b, r, given);
  vec_push(&r->rows->samples, added);
  vec_append(&r->rows->values, given->value, given->n_value);
}

static void close_profile(void *state) {
  pprof_reader *r = state;
  vec_free(&r->file.bytes);
  listed_stack_free(&r->stack);
  message_store_free(&r->tables.messages);
  vec_free(&r->tables.strings);
  vec_free(&r->tables.functions);
  arena_free(&r->tables.scratch);
}

static void *open_profile(builder *b) {
  pprof_check(b->input);
  builder_show_inlined(b);
  pprof_reader *r = mem_alloc(1, sizeof *r);
  *r = (pprof_reader){builder_aggregates(b), .tables.builder = b, .file.input = b->input};
  return r;
}

static bool step(void *state) {
  pprof_reader *r = state;
  builder *b = r->tables.builder;
  for (uint64_t end = r->next + BYTES_PER_STEP; r->next < end;) {
    wire_field f;
    if (!next_field(r, &f)) {
      if (r->defined) return false;
      end_first_pass(b, r);
      break;
    }
    if (!r->defined) take_definition(b, r, &f);
    if (r->defined && f.number == PROFILE_SAMPLE) add_sample(b, r, wire_body(&f));
  }
  return true;
}

const importer PPROF_IMPORTER = {"pprof", pprof_probe,   open_profile,
                                 step,    close_profile, .rare_rows = HAS_AGGREGATES};
