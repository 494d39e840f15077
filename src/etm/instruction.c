#include "etm/instruction.h"

static uint32_t field(uint32_t opcode, unsigned low, unsigned width) {
  return opcode >> low & ((1U << width) - 1);
}

static uint64_t sign_extend(uint32_t value, unsigned width) {
  uint64_t sign = UINT64_C(1) << (width - 1);
  return (value ^ sign) - sign;
}

static uint64_t a64_target(uint32_t opcode, uint64_t address) {
  if (field(opcode, 26, 5) == 0x05)
    return address + 4 * sign_extend(field(opcode, 0, 26), 26);  // B, BL
  unsigned width = field(opcode, 25, 6) == 0x1b   ? 14           // TBZ, TBNZ
                   : field(opcode, 25, 6) == 0x3a ? 9            // CB<cc>
                                                  : 19;          // B.cond, CBZ, CBNZ
  return address + 4 * sign_extend(field(opcode, 5, width), width);
}

static uint64_t a32_target(uint32_t opcode, uint64_t address) {
  uint32_t halfword = opcode >> 28 == 0xf ? field(opcode, 24, 1) : 0;  // BLX
  return address + 8 + 4 * sign_extend(field(opcode, 0, 24), 24) + 2 * halfword;
}

static uint64_t narrow_thumb_offset(uint32_t opcode) {
  if (opcode >> 12 == 0xd) return sign_extend(field(opcode, 0, 8), 8);    // B<cond>
  if (opcode >> 12 == 0xe) return sign_extend(field(opcode, 0, 11), 11);  // B
  return field(opcode, 9, 1) << 5 | field(opcode, 3, 5);                  // CBZ, CBNZ
}

static uint64_t wide_thumb_target(uint32_t opcode, uint64_t address) {
  uint32_t s = field(opcode, 26, 1), j1 = field(opcode, 13, 1), j2 = field(opcode, 11, 1);
  uint32_t low = field(opcode, 0, 11);
  bool links = field(opcode, 14, 1), stays_thumb = field(opcode, 12, 1);
  if (!links && !stays_thumb) {  // B<cond>
    uint32_t offset = s << 19 | j2 << 18 | j1 << 17 | field(opcode, 16, 6) << 11 | low;
    return address + 4 + 2 * sign_extend(offset, 20);
  }
  uint32_t top = s << 2 | (uint32_t)(j1 == s) << 1 | (j2 == s);
  uint64_t target =
      address + 4 + 2 * sign_extend(top << 21 | field(opcode, 16, 10) << 11 | low, 24);
  return stays_thumb ? target : target & ~UINT64_C(3);  // B and BL, or BLX
}

static uint64_t branch_target(unsigned isa, const etm_instruction *i) {
  uint32_t opcode = (uint32_t)i->opcode;
  if (isa == ocsd_isa_aarch64) return a64_target(opcode, i->address);
  return (uint32_t)(isa == ocsd_isa_arm ? a32_target(opcode, i->address)
                    : i->size == 4      ? wide_thumb_target(opcode, i->address)
                                        : i->address + 4 + 2 * narrow_thumb_offset(opcode));
}

void etm_instruction_read(etm_decoder *d, const etm_element *element, uint32_t index,
                          uint64_t address, etm_instruction *out) {
  enum { FIRST_WIDE_THUMB = 0xe800, ALWAYS = 0xe };
  *out = (etm_instruction){element->index,    address, NO_VALUE, NO_VALUE,
                           element->trace,    index,   4,        OCSD_INSTR_OTHER,
                           OCSD_S_INSTR_NONE, false};
  uint8_t bytes[4];
  if (etm_decoder_read_code(d, element, address, bytes, sizeof bytes) < sizeof bytes) return;
  uint32_t opcode = load_u32(bytes, HOST_IS_BIG_ENDIAN);
  if (element->isa == ocsd_isa_thumb2) {
    out->size = (uint16_t)opcode >= FIRST_WIDE_THUMB ? 4 : 2;
    opcode = out->size == 4 ? opcode << 16 | opcode >> 16 : (uint16_t)opcode;
  }
  out->opcode = opcode;
  out->is_conditional = element->isa == ocsd_isa_arm && opcode >> 28 < ALWAYS;
  if (index + 1 < element->instruction_count) return;
  out->type = element->last_type;
  out->sub_type = element->last_sub_type;
  out->is_conditional = element->last_conditional;
  if (out->type == OCSD_INSTR_BR) out->branch_address = (int64_t)branch_target(element->isa, out);
}
