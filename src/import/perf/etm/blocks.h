// How often each range ran and where it led, over all traces. The memory that this takes depends
// on how much code ran, not on how long.
#ifndef IMPORT_PERF_ETM_BLOCKS_H
#define IMPORT_PERF_ETM_BLOCKS_H

#include "import/perf/etm/decoder.h"

typedef struct {
  etm_element range;  // The first that was seen.
  int64_t count;
} etm_block;

typedef VEC(etm_block) etm_blocks;

// Decodes all traces, side by side, after the record pass. Returns false if that was done already.
// Interruptible.
bool etm_count_blocks(aux_recording *r);

// In order of first appearance. Empty until all is counted.
const etm_blocks *etm_blocks_of(aux_recording *r);

#endif
