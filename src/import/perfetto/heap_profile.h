// heapprofd's ProfilePackets. Each dump gives running totals by callstack; rows are the changes.
#ifndef IMPORT_PERFETTO_HEAP_PROFILE_H
#define IMPORT_PERFETTO_HEAP_PROFILE_H

#include "import/perfetto/packet.h"

// Interruptible.
void read_heap_profile(const packet *p, reader message);

// Takes what there is of a dump that is still waiting for packets. Call it before the sequence's
// interned data goes. Interruptible.
void heap_profile_flush(const packet *p);

// The same at the end of the file, and frees the sequence's totals. Interruptible.
void heap_profile_finish(const packet *p);

// Until then an allocation has no time, its `upid` is a task_mention(), and its callsite is the
// draft's.
void replay_allocation(perfetto_state *state, const replay_event *event);

#endif
