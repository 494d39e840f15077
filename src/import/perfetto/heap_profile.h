// heapprofd's ProfilePackets. Each dump gives running totals by callstack; rows are the changes.
#ifndef IMPORT_PERFETTO_HEAP_PROFILE_H
#define IMPORT_PERFETTO_HEAP_PROFILE_H

#include "import/perfetto/packet.h"

// A row of heap_profile_allocation. Until its turn comes it has no time, its `upid` is a
// task_mention(), and its callsite is the draft's.
typedef struct {
  int64_t ts, count, size;
  const char *heap_name;
  uint32_t upid, callsite;
} allocation;

typedef struct {
  VEC(allocation) all;  // In file order.
  id_vec rows;          // In time order, as indexes of `all`.
} allocations;

// These three are interruptible.

void read_heap_profile(const packet *p, reader message);

// Takes what there is of a dump that is still waiting for packets. Call it before the sequence's
// interned data goes.
void heap_profile_flush(const packet *p);

// The same at the end of the file, and frees the sequence's totals.
void heap_profile_finish(const packet *p);

void replay_allocation(trace *t, const timeline_event *event);

const allocations *heap_allocations(trace *t);

#endif
