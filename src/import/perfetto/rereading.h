// The task pass and the timeline pass. Each goes through the file again and reads the payloads that
// the record pass steps over, with the clocks that it has linked.
#ifndef IMPORT_PERFETTO_REREADING_H
#define IMPORT_PERFETTO_REREADING_H

#include "import/perfetto/packet.h"

// One step of a pass, READING_TASKS or READING_TIMELINE. Returns false when it is over.
// Interruptible.
bool reread(perfetto_state *state, reading pass);

// ---- For the readers of payloads ----

// The time on the trace's clock, or NO_VALUE. In the task pass it widens trace_bounds.
int64_t event_time(const packet *p, clock_time when);

// Fills in `fields[number]` for the numbers below `count`, zeroing those that are absent. A
// malformed message is counted, and gives false.
static inline bool index_fields(const packet *p, reader message, wire_field *fields, size_t count) {
  memset(fields, 0, count * sizeof *fields);
  for (wire_field f; wire_next(&message, &f);) {
    if (f.number < count) fields[f.number] = f;
  }
  if (message.overrun) packet_count(p, STAT_perfetto_bad_packet);
  return !message.overrun;
}

static inline span field_span(const wire_field *f) {
  return f->type == WIRE_BYTES && f->value ? (span){(const char *)f->body, f->value}
                                           : (span){"", 0};
}

// Pooled, or NULL if it is absent.
static inline const char *field_text(const packet *p, const wire_field *f) {
  return f->number ? intern_whole(p->builder->strings, field_span(f)) : NULL;
}

// The value of a field of any numeric type, as its bits.
static inline uint64_t field_bits(const wire_field *f) {
  if (f->type == WIRE_FIXED64) return load_u64(f->body, HOST_IS_BIG_ENDIAN);
  return f->type == WIRE_FIXED32 ? load_u32(f->body, HOST_IS_BIG_ENDIAN) : f->value;
}

static inline double real_of_bits(uint64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

// Goes through a repeated number, packed or not. Set the first three.
typedef struct {
  reader message;
  uint32_t number;
  wire_type type;
  reader packed;
} number_list;

static inline bool next_number(number_list *list, uint64_t *bits) {
  for (wire_field f; list->packed.left == 0;) {
    if (!wire_next(&list->message, &f)) return false;
    if (f.number != list->number) continue;
    if (f.type != WIRE_BYTES) return *bits = field_bits(&f), true;
    list->packed = reader_of(f.body, f.value, HOST_IS_BIG_ENDIAN);
  }
  *bits = list->type == WIRE_FIXED64 ? read_u64(&list->packed) : read_varint(&list->packed);
  return !list->packed.overrun;
}

// The sequence's interned message, or a reader with a NULL `at`, which is counted.
reader interned_message(const packet *p, uint32_t kind, uint64_t id);

// The text in field 2 of that message, pooled; or NULL.
const char *interned_text(const packet *p, uint32_t kind, uint64_t id);

#endif
