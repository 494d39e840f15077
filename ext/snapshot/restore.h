// Rebuilds from a snapshot what the analyses read: mappings, frames, lines, callsites and costs.
#ifndef EXT_SNAPSHOT_RESTORE_H
#define EXT_SNAPSHOT_RESTORE_H

#include "stored_rows.h"

// Set the first two in a zeroed one.
typedef struct {
  builder *builder;
  const stored_trace *from;
  size_t stage;
  stored_rows *reading;
  map sums;  // By event and callsite.
} restorer;

// What trace_file says, and the defaults of the analyses.
void restore_facts(restorer *r);

// Interruptible.
void restore_profile(restorer *r);

#endif
