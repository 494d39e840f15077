// heapprofd's ProfilePackets. Each dump gives running totals by callstack; rows are the changes.
#ifndef PERFETTO_HEAP_PROFILE_H
#define PERFETTO_HEAP_PROFILE_H

#include "perfetto/packet.h"

// A row of heap_profile_allocation.
typedef struct {
  int64_t ts, count, size;
  const char *heap_name;
  uint32_t upid, callsite;
} allocation;

typedef VEC(allocation) allocations;

void read_heap_profile(const packet *p, reader message);

// Takes what there is of a dump that is still waiting for packets. Call it before the sequence's
// interned data goes, and at the end of the file.
void heap_profile_flush(const packet *p);

void replay_allocation(trace *t, const timeline_event *event);

const allocations *heap_allocations(trace *t);

#endif
