// The instructions of a range. Only its last can be a branch, and OpenCSD has said what that one
// is, so just sizes, conditions and direct targets are worked out here.
#ifndef ETM_INSTRUCTION_H
#define ETM_INSTRUCTION_H

#include "etm/decoder.h"

typedef struct {
  int64_t element_index;
  uint64_t address;
  int64_t opcode;  // A 32-bit Thumb instruction has its first halfword on top.
  int64_t branch_address;
  uint32_t trace, index;
  uint8_t size, type, sub_type;  // The last two are OpenCSD's enums.
  bool is_conditional;
} etm_instruction;

// Reads instruction `index` of an INSTR_RANGE element, which lies at `address`.
void etm_instruction_read(etm_decoder *d, const etm_element *element, uint32_t index,
                          uint64_t address, etm_instruction *out);

#endif
