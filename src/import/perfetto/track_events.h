// Track events, and the legacy Chrome events inside them.
#ifndef IMPORT_PERFETTO_TRACK_EVENTS_H
#define IMPORT_PERFETTO_TRACK_EVENTS_H

#include "import/perfetto/packet.h"

// In the task pass and the timeline pass.
void read_track_event(const packet *p, reader message);

// Its samples move the time that old track events count from.
void reread_streaming_profile(const packet *p, reader message);

#endif
