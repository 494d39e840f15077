#include "import/perfetto/framing.h"

#include "import/perfetto/fields.h"
#include "io/wire.h"

// TracePacket repeats no field, and the bounds keep a search through damage linear.
enum { MAX_FIELDS = 64, FIELDS_SAMPLED = 16 };

// The fields of TracePacket that are numbers. A table spares a jump that is hard to predict.
enum { NOT_A_NUMBER, IGNORED, TIMESTAMP, SEQUENCE, FLAGS, CLEARED, DROPPED, CLOCK, MACHINE, ROLES };

static const uint8_t ROLE_OF[PACKET_LAST_KNOWN + 1] = {
    [PACKET_TIMESTAMP] = TIMESTAMP,      [PACKET_SEQUENCE_ID] = SEQUENCE,
    [PACKET_SEQUENCE_FLAGS] = FLAGS,     [PACKET_STATE_CLEARED] = CLEARED,
    [PACKET_PREVIOUS_DROPPED] = DROPPED, [PACKET_CLOCK_ID] = CLOCK,
    [PACKET_MACHINE_ID] = MACHINE,       [PACKET_TRUSTED_UID] = IGNORED,
    [PACKET_TRUSTED_PID] = IGNORED,      [PACKET_FIRST_ON_SEQUENCE] = IGNORED};

static inline void take_message(packet_parts *parts, const wire_field *f) {
  switch (f->number) {
    case PACKET_INTERNED_DATA:
      parts->interned = wire_body(f);
      break;
    case PACKET_DEFAULTS:
      parts->defaults = wire_body(f);
      break;
    case PACKET_CLOCK_SNAPSHOT:
      parts->snapshot = wire_body(f);
      break;
    default:
      parts->payload_field = f->number;
      parts->payload = wire_body(f);
  }
}

// A packet whose length is damaged swallows the next ones, which look like ftrace events to it.
// So those must be the only payload.
static inline bool fits_packet(const wire_field *f, bool after_payload) {
  if (f->number > PACKET_LAST_KNOWN) return true;
  if (f->number == PACKET_FTRACE_EVENTS && after_payload) return false;
  return f->type == (ROLE_OF[f->number] == NOT_A_NUMBER ? WIRE_BYTES : WIRE_VARINT);
}

bool split_packet(const uint8_t *bytes, size_t size, packet_parts *parts) {
  // Zeroing all of it at once takes as long as a small packet does.
  parts->interned = parts->defaults = parts->snapshot = parts->payload = (reader){0};
  parts->payload_field = 0;
  uint64_t numbers[ROLES] = {0};
  bool has_timestamp = false;
  reader packet = reader_of(bytes, size, false);
  wire_field f;
  for (int count = 0; packet.left; count++) {
    if (count == MAX_FIELDS) return false;
    // Most fields are numbers with a tag of one byte, which need none of the checks below.
    uint8_t tag = packet.at[0];
    if ((tag & 0x87) == WIRE_VARINT && ROLE_OF[tag >> 3] != NOT_A_NUMBER) {
      read_u8(&packet);
      numbers[ROLE_OF[tag >> 3]] = read_varint(&packet);
      has_timestamp |= tag >> 3 == PACKET_TIMESTAMP;
      continue;
    }
    if (!wire_next(&packet, &f) || !fits_packet(&f, parts->payload_field)) return false;
    if (f.number > PACKET_LAST_KNOWN) continue;
    if (f.type == WIRE_BYTES) take_message(parts, &f);
    numbers[ROLE_OF[f.number]] = f.value;
    has_timestamp |= f.number == PACKET_TIMESTAMP;
  }
  parts->timestamp = numbers[TIMESTAMP];
  parts->has_timestamp = has_timestamp;
  parts->sequence = (uint32_t)numbers[SEQUENCE];
  parts->clock = (uint32_t)numbers[CLOCK];
  parts->machine = (uint32_t)numbers[MACHINE];
  parts->flags = (uint32_t)numbers[FLAGS] | (numbers[CLEARED] ? SEQUENCE_CLEARED : 0);
  parts->follows_loss = numbers[DROPPED] != 0;
  return !packet.overrun;
}

bool begins_packet(reader start, uint64_t size) {
  uint64_t missing = size - start.left;
  bool after_payload = false;
  for (int count = 0; count < MAX_FIELDS; count++) {
    wire_field f;
    if (!wire_head(&start, &f)) return start.overrun;
    if (!fits_packet(&f, after_payload)) return false;
    if (wire_body_size(&f) > start.left) return f.value - start.left <= missing;
    read_bytes(&start, wire_body_size(&f));
    after_payload |= f.type == WIRE_BYTES && f.number != PACKET_INTERNED_DATA &&
                     f.number != PACKET_DEFAULTS && f.number != PACKET_CLOCK_SNAPSHOT;
  }
  return false;
}

// The rest is a matter of likelihood, since the format has no magic number.
typedef enum { UNLIKE, POSSIBLE, LIKELY } likeness;

// `cut` says that the message goes on after these bytes.
static bool begins_message(reader r, bool cut) {
  wire_field f;
  for (int count = 0; count < FIELDS_SAMPLED && r.left; count++) {
    if (!wire_head(&r, &f)) return cut && r.overrun;
    if (!read_bytes(&r, wire_body_size(&f))) return cut;
  }
  return true;
}

static bool begins_with_id(reader r) {
  wire_field f;
  return wire_head(&r, &f) && f.number == 1 && f.type == WIRE_VARINT;
}

static bool begins_with_entry(reader r) {
  wire_field f;
  bool found = wire_head(&r, &f);
  if (found && f.type == WIRE_VARINT) found = wire_head(&r, &f);
  return found && f.number <= 2 && f.type == WIRE_BYTES && begins_with_id(r);
}

// Other schemas have low field numbers too, so what those hold must be right as well.
static likeness payload_likeness(uint32_t number, reader body, bool cut) {
  if (number == PACKET_DEFLATED || number == PACKET_ZSTD_COMPRESSED ||
      number == PACKET_SYNCHRONIZATION_MARKER) {
    return LIKELY;
  }
  if (number > PACKET_LAST_KNOWN) return POSSIBLE;
  if (!begins_message(body, cut)) return UNLIKE;
  if (number >= PACKET_TRACE_CONFIG) return LIKELY;
  bool holds_entries = number == PACKET_FTRACE_EVENTS || number == PACKET_PROCESS_TREE ||
                       number == PACKET_CLOCK_SNAPSHOT;
  return holds_entries && begins_with_entry(body) ? LIKELY : POSSIBLE;
}

static likeness packet_likeness(reader packet, bool cut) {
  bool likely = false, stamped = false, has_message = false;
  for (int count = 0; packet.left; count++) {
    wire_field f;
    if (!wire_head(&packet, &f)) {
      if (cut && packet.overrun) break;
      return UNLIKE;
    }
    bool partial = wire_body_size(&f) > packet.left;
    if (count == MAX_FIELDS || !fits_packet(&f, has_message) || (partial && !cut)) return UNLIKE;
    reader body = read_part(&packet, min_u64(wire_body_size(&f), packet.left));
    stamped |= f.number == PACKET_TIMESTAMP || f.number == PACKET_SEQUENCE_ID;
    if (f.type != WIRE_BYTES) continue;
    likeness payload = payload_likeness(f.number, body, partial);
    if (payload == UNLIKE) return UNLIKE;
    // A message too long to see the end of must do without the fields that follow it.
    likely |= payload == LIKELY || (partial && f.number == PACKET_INTERNED_DATA);
    has_message = true;
  }
  return likely || (stamped && has_message) ? LIKELY : POSSIBLE;
}

static bool read_packet_head(reader *r, wire_field *f) {
  return wire_head(r, f) && f->number == TRACE_PACKET && f->type == WIRE_BYTES;
}

bool is_packet_boundary(reader bytes) {
  wire_field f;
  if (!read_packet_head(&bytes, &f) || f.value > bytes.left) return false;
  reader packet = read_part(&bytes, f.value);
  bool next_begins = bytes.left == 0 || read_u8(&bytes) == (TRACE_PACKET << 3 | WIRE_BYTES);
  return next_begins && packet_likeness(packet, false) == LIKELY;
}

// A text that starts with an empty line starts as a packet does.
static bool is_text(reader r) {
  while (r.left) {
    uint8_t byte = read_u8(&r);
    if (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t') return false;
  }
  return true;
}

bool begins_trace(reader start, bool more) {
  if (is_text(start)) return false;
  for (wire_field f; read_packet_head(&start, &f);) {
    bool cut = f.value > start.left;
    if (cut && !more) return false;
    likeness packet = packet_likeness(read_part(&start, min_u64(f.value, start.left)), cut);
    if (packet != POSSIBLE) return packet == LIKELY;
  }
  return false;
}
