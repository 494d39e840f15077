// The three kinds of packet that hold timed stack samples.
#ifndef IMPORT_PERFETTO_SAMPLES_H
#define IMPORT_PERFETTO_SAMPLES_H

#include "import/perfetto/packet.h"

void read_perf_sample(const packet *p, reader message);
void read_stack_sample(const packet *p, reader message);
void read_streaming_profile(const packet *p, reader message);  // Interruptible.

void replay_sample(perfetto_state *state, const replay_event *event);

// Frees what the replay needed.
void samples_finish_replay(perfetto_state *state);

#endif
