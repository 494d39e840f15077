// A packet is a header of one or two bytes and a little-endian payload. In a header's last byte,
// bits 5 and 4 (ss) give the payload's size as a power of two, whatever the packet is.
//
//   00000000  padding       01ss0010  events         010010cc  operation of class c
//   00000001  end           01ss0011  data source    10110iii  address i
//   01110001  timestamp     011001ii  context i      10011iii  counter i
//   001000II  then an address or counter header: index IIiii
//   001000nn  then 0: skip to a multiple of 2^(n+1)
#include "import/perf/spe/packets.h"

#include "base/reader.h"

enum {
  HEADER_PADDING = 0x00,
  HEADER_END = 0x01,
  HEADER_EXTENDED = 0x20,
  HEADER_FIRST_WITH_PAYLOAD = 0x40,
  HEADER_EVENTS = 0x42,
  HEADER_DATA_SOURCE = 0x43,
  HEADER_OPERATION = 0x48,
  HEADER_CONTEXT = 0x64,
  HEADER_TIMESTAMP = 0x71,
  HEADER_COUNTER = 0x98,
  HEADER_ADDRESS = 0xb0,
  SIZE_BITS = 0x30,
};

enum { CLASS_OTHER, CLASS_MEMORY, CLASS_BRANCH };

#define ADDRESS_BITS ((UINT64_C(1) << 56) - 1)

static void clear_record(spe_parser *p) {
  p->record.summary = (spe_summary){0};
  p->record.events = 0;
}

static void lose_record(spe_parser *p) {
  if (!p->lost) p->damaged++;
  p->lost = true;
  clear_record(p);
}

void spe_parser_break(spe_parser *p, bool left_over) {
  if (left_over || p->record.summary.has) lose_record(p);
  p->lost = false;
}

static inline void set_word(spe_fields *r, spe_word word, uint64_t value) {
  r->words[word] = value;
  r->summary.has |= SPE_HAS_WORD(word);
}

// The top byte holds a tag or attributes. In a virtual address, it stands for copies of bit 55.
static inline void set_address(spe_parser *p, unsigned index, uint64_t payload) {
  if (index == SPE_PC) {
    if (p->record.summary.has & SPE_HAS_WORD(SPE_PC)) lose_record(p);
    p->lost = false;
    p->record.summary.exception_level = payload >> 61 & 3;
  }
  bool high = index != SPE_DATA_PHYSICAL && (payload >> 55 & 1);
  set_word(&p->record, index, high ? payload | ~ADDRESS_BITS : payload & ADDRESS_BITS);
}

// `extension` is a two-byte header's first byte, or 0.
static inline void set_field(spe_parser *p, unsigned extension, unsigned header, uint64_t payload) {
  spe_fields *r = &p->record;
  spe_summary *s = &r->summary;
  unsigned index = (extension & 0x1f) << 3 | (header & 7);
  unsigned short_header = extension ? 0 : header;
  if ((header & ~7U) == HEADER_ADDRESS && index < SPE_ADDRESSES) {
    set_address(p, index, payload);
  } else if ((header & ~7U) == HEADER_COUNTER && index < SPE_LATENCIES) {
    s->latencies[index] = (uint16_t)payload;
    s->has |= SPE_HAS_LATENCY(index);
  } else if ((short_header & ~SIZE_BITS) == HEADER_EVENTS) {
    r->events = payload;
    s->has |= SPE_HAS_EVENTS;
  } else if ((short_header & ~3U) == HEADER_OPERATION) {
    s->operation_class = header & 3;
    s->operation_subclass = (uint8_t)payload;
    s->has |= SPE_HAS_OPERATION;
  } else if (short_header == HEADER_TIMESTAMP) {
    set_word(r, SPE_TIMESTAMP, payload);
  } else if ((short_header & ~SIZE_BITS) == HEADER_DATA_SOURCE) {
    set_word(r, SPE_DATA_SOURCE, payload);
  } else if ((short_header & ~1U) == HEADER_CONTEXT) {
    // With both CONTEXTIDR_EL1 and _EL2, the kernel runs at EL2 and the first is a guest's.
    if (header & 1 || !(s->has & SPE_HAS_CONTEXT)) r->context = (uint32_t)payload;
    s->has |= SPE_HAS_CONTEXT;
  } else {
    p->unknown_packets++;
  }
}

static inline uint64_t load_payload(const uint8_t *bytes, size_t size) {
  return size == 8   ? load_u64(bytes, HOST_IS_BIG_ENDIAN)
         : size == 4 ? load_u32(bytes, HOST_IS_BIG_ENDIAN)
         : size == 2 ? load_u16(bytes, HOST_IS_BIG_ENDIAN)
                     : bytes[0];
}

// Whether this can be the program counter's packet: instructions lie at multiples of 4, and an
// address's upper bits are all alike.
static bool begins_record(const uint8_t *packet) {
  return packet[0] == HEADER_ADDRESS && packet[1] % 4 == 0 &&
         (packet[7] >> 4 == 0 || packet[7] >> 4 == 0xf);
}

static bool end_record(spe_parser *p, spe_fields *out) {
  if (!(p->record.summary.has & SPE_HAS_WORD(SPE_PC))) {
    lose_record(p);
    return false;
  }
  *out = p->record;
  clear_record(p);
  return true;
}

// Reads the packets that nearly all records consist of, up to any other or the last bytes. Each
// case has a constant size, so the next header is fetched without waiting for this one.
static const uint8_t *read_usual(spe_parser *p, const uint8_t *at, const uint8_t *end) {
#define PACKET(header, size)                             \
  case header:                                           \
    set_field(p, 0, header, load_payload(at + 1, size)); \
    at += 1 + (size);                                    \
    break
  while (end - at > (ptrdiff_t)sizeof(uint64_t)) {
    switch (*at) {
      PACKET(HEADER_ADDRESS + SPE_PC, 8);
      PACKET(HEADER_ADDRESS + SPE_BRANCH_TARGET, 8);
      PACKET(HEADER_ADDRESS + SPE_DATA_VIRTUAL, 8);
      PACKET(HEADER_ADDRESS + SPE_DATA_PHYSICAL, 8);
      PACKET(HEADER_COUNTER + SPE_TOTAL_LATENCY, 2);
      PACKET(HEADER_COUNTER + SPE_ISSUE_LATENCY, 2);
      PACKET(HEADER_COUNTER + SPE_TRANSLATION_LATENCY, 2);
      PACKET(HEADER_CONTEXT, 4);
      PACKET(HEADER_CONTEXT + 1, 4);
      PACKET(HEADER_OPERATION + CLASS_OTHER, 1);
      PACKET(HEADER_OPERATION + CLASS_MEMORY, 1);
      PACKET(HEADER_OPERATION + CLASS_BRANCH, 1);
      PACKET(HEADER_EVENTS, 1);
      PACKET(HEADER_EVENTS + 0x10, 2);
      PACKET(HEADER_EVENTS + 0x20, 4);
      PACKET(HEADER_DATA_SOURCE, 1);
      PACKET(HEADER_DATA_SOURCE + 0x10, 2);
      case HEADER_PADDING:
        at++;
        break;
      default:
        return at;
    }
  }
  return at;
#undef PACKET
}

bool spe_parse(spe_parser *p, const uint8_t *bytes, size_t *at, size_t end, uint64_t position,
               spe_fields *out) {
  position -= *at;
  while (*at < end) {
    const uint8_t *packet = p->lost ? bytes + *at : read_usual(p, bytes + *at, bytes + end);
    *at = (size_t)(packet - bytes);
    if (*at == end) break;
    size_t left = end - *at;
    unsigned header = packet[0], extension = 0;
    if (p->lost && header == HEADER_ADDRESS && left <= sizeof(uint64_t)) return false;
    if (header == HEADER_PADDING || (p->lost && !begins_record(packet))) {
      ++*at;
      continue;
    }
    if (header >= HEADER_EXTENDED && header < HEADER_FIRST_WITH_PAYLOAD) {
      if (left < 2) return false;
      extension = header, header = packet[1];
    }
    if (header >= HEADER_FIRST_WITH_PAYLOAD) {
      size_t header_size = extension ? 2 : 1, size = (size_t)1 << (header >> 4 & 3);
      if (left < header_size + size) return false;
      *at += header_size + size;
      set_field(p, extension, header, load_payload(packet + header_size, size));
      if (header == HEADER_TIMESTAMP && !extension && end_record(p, out)) return true;
    } else if ((extension & ~3U) == HEADER_EXTENDED && header == HEADER_PADDING) {
      *at += 2;
      *at += -(position + *at) % (UINT64_C(2) << (extension & 3));
    } else if (header == HEADER_END && !extension) {
      ++*at;
      if (end_record(p, out)) return true;
    } else {
      ++*at;
      lose_record(p);
    }
  }
  return false;
}

const char *spe_operation_name(const spe_summary *record) {
  unsigned subclass = record->operation_subclass;
  switch (record->operation_class) {
    case CLASS_OTHER:  // Bit 3 marks SVE and SME; with bit 7 it is an SME array operation.
      return !(subclass & 8) ? "OTHER" : subclass & 0x81 ? "UNKNOWN" : "SVE_VEC_OP";
    case CLASS_MEMORY:
      return subclass & 1 ? "STORE" : "LOAD";
    case CLASS_BRANCH:
      return "BRANCH";
    default:
      return "UNKNOWN";
  }
}
