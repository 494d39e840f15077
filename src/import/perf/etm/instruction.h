// The instructions of a range. Only its last can be a branch, and OpenCSD has said what that one
// is, so just sizes, conditions and direct targets are worked out here.
#ifndef IMPORT_PERF_ETM_INSTRUCTION_H
#define IMPORT_PERF_ETM_INSTRUCTION_H

#include "import/perf/etm/decoder.h"

typedef struct {
  int64_t element_index;
  uint64_t position;  // How many instructions of the trace came before.
  uint64_t address;
  int64_t opcode;  // A 32-bit Thumb instruction has its first halfword on top.
  int64_t branch_address;
  uint32_t trace, index;
  uint8_t size, type, sub_type;  // The last two are OpenCSD's enums.
  bool is_conditional;
} etm_instruction;

enum { ETM_BATCH_SIZE = 128 };

// Goes through the instructions of a decoder's ranges, a batch at a time. Zero it and set
// `decoder`.
typedef struct {
  etm_decoder *decoder;
  etm_element range;  // The last one.
  uint32_t done;      // How many of its instructions have been in a batch.
  uint64_t address;   // Of the next of them.
  size_t wanted;      // A batch ends with the range that reaches so many. It grows after a seek.
  // No element in [first, end) of this trace has instructions. A join asks for each in turn.
  struct {
    uint32_t trace;
    int64_t first, end;
  } gap;
  size_t next, count;
  etm_instruction batch[ETM_BATCH_SIZE];
} etm_walker;

// These three are as for elements.
void etm_walker_seek(etm_walker *w, uint32_t trace_id, int64_t from);
const etm_instruction *etm_walker_next(etm_walker *w);

static inline const etm_instruction *etm_walker_next_at_hand(etm_walker *w) {
  return w->next < w->count ? &w->batch[w->next++] : NULL;
}

#endif
