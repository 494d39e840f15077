// The callstacks of track events. The record pass makes them along with those of samples, so that
// the stack tables never wait for the timeline.
#ifndef IMPORT_PERFETTO_EVENT_STACKS_H
#define IMPORT_PERFETTO_EVENT_STACKS_H

#include "import/perfetto/packet.h"

// Whether the track event is worth a closer look. Both fields' tags end in the byte 3.
static inline bool may_have_stack(reader event) {
  return event.left > 2 && memchr(event.at + 1, 3, event.left - 2);
}

void read_event_stack(const packet *p, reader event);
void replay_event_stack(perfetto_state *state, const replay_event *event);

// In the timeline pass: the callsite of the packet's event, or NO_ID.
uint32_t event_callsite(const packet *p);

#endif
