// The tracks that descriptors announce. The task pass collects them, since one may come after its
// events, and the timeline pass makes those that are used.
#ifndef IMPORT_PERFETTO_TRACKS_H
#define IMPORT_PERFETTO_TRACKS_H

#include "import/perfetto/packet.h"

void reread_track_descriptor(const packet *p, reader message);
void reread_thread_descriptor(const packet *p, reader message);

// The track with that uuid at that time. One that has no descriptor is made, and named `name`.
uint32_t described_track(const packet *p, uint64_t uuid, int64_t ts, const char *name);

// Adds a value to a counter, as scaled and summed as its descriptor says.
void count_on_track(const packet *p, uint64_t uuid, int64_t ts, double value);

void tracks_finish(perfetto_state *state);

#endif
