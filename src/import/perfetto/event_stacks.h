// The callstacks of track events. The record pass makes them along with those of samples, so that
// the stack tables never wait for the timeline.
#ifndef IMPORT_PERFETTO_EVENT_STACKS_H
#define IMPORT_PERFETTO_EVENT_STACKS_H

#include "import/perfetto/fields.h"
#include "import/perfetto/packet.h"

// Whether the tag of either callstack field starts at one of eight bytes. It reads nine.
static inline bool has_stack_tag(const uint8_t *at) {
  const uint64_t ones = UINT64_MAX / 0xff;
  uint64_t first, second;
  memcpy(&first, at, sizeof first);
  memcpy(&second, at + 1, sizeof second);
  second ^= ones * (TRACK_EVENT_CALLSTACK >> 4);
  uint64_t own =
      second | (first ^ ones * (uint8_t)(TRACK_EVENT_CALLSTACK << 3 | WIRE_BYTES | 0x80));
  uint64_t interned = second | (first ^ ones * (uint8_t)(TRACK_EVENT_CALLSTACK_IID << 3 | 0x80));
  return (((own - ones) & ~own) | ((interned - ones) & ~interned)) & ones << 7;  // A zero byte.
}

// Whether the track event is worth a closer look. The record pass asks this of every one.
static inline bool may_have_stack(reader event) {
  enum { WINDOW = 9 };
  if (event.left < WINDOW) {
    bool found = false;
    for (size_t i = 1; i + 1 < event.left; i++) {
      found |= event.at[i - 1] >= 0x80 && event.at[i] == TRACK_EVENT_CALLSTACK >> 4;
    }
    return found;
  }
  const uint8_t *last = event.at + event.left - WINDOW;
  bool found = has_stack_tag(last);
  for (size_t at = 0; at < event.left - WINDOW; at += 8) found |= has_stack_tag(event.at + at);
  return found;
}

void read_event_stack(const packet *p, reader event);
void replay_event_stack(perfetto_state *state, const replay_event *event);

// In the timeline pass: the callsite of the packet's event, or NO_ID.
uint32_t event_callsite(const packet *p);

#endif
