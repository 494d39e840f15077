// Tells one TracePacket's parts apart without unpacking them, and tells packets from other bytes.
// A trace is a run of packets, each as field 1 of the file.
#ifndef IMPORT_PERFETTO_FRAMING_H
#define IMPORT_PERFETTO_FRAMING_H

#include "base/reader.h"

// An absent part has a NULL `at`.
typedef struct {
  uint64_t timestamp;
  uint32_t sequence, clock, machine, flags;
  bool has_timestamp, follows_loss;
  reader interned, defaults, snapshot;
  uint32_t payload_field;  // A PACKET_ number, or 0 if the payload is of no use here.
  reader payload;
} packet_parts;

// Returns false if the packet is malformed.
bool split_packet(const uint8_t *bytes, size_t size, packet_parts *parts);

// Whether `start` could be the first bytes of a packet of `size` bytes.
bool begins_packet(reader start, uint64_t size);

// Whether the bytes begin with a whole packet that chance is unlikely to have made.
bool is_packet_boundary(reader bytes);

// Whether these are the first bytes of a trace. `more` says that the file goes on after them.
bool begins_trace(reader start, bool more);

#endif
