#include "import/perf/etm/instruction.h"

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

// `bytes` is NULL if the code can no longer be read.
static void describe(const etm_element *e, const uint8_t *bytes, etm_instruction *out) {
  enum { FIRST_WIDE_THUMB = 0xe800, ALWAYS = 0xe };
  if (!bytes) return;
  uint32_t opcode = load_u32(bytes, HOST_IS_BIG_ENDIAN);
  if (e->isa == ocsd_isa_thumb2) {
    out->size = (uint16_t)opcode >= FIRST_WIDE_THUMB ? 4 : 2;
    opcode = out->size == 4 ? opcode << 16 | opcode >> 16 : (uint16_t)opcode;
  }
  out->opcode = opcode;
  out->is_conditional = e->isa == ocsd_isa_arm && opcode >> 28 < ALWAYS;
  if (out->index + 1 < e->instruction_count) return;
  out->type = e->last_type;
  out->sub_type = e->last_sub_type;
  out->is_conditional = e->last_conditional;
  if (out->type == OCSD_INSTR_BR) out->branch_address = (int64_t)branch_target(e->isa, out);
}

// Adds as many of the range's instructions as fit.
static void add_instructions(etm_walker *w) {
  const etm_element *e = &w->range;
  size_t count = min_u64(e->instruction_count - w->done, ETM_BATCH_SIZE - w->count);
  uint8_t code[4 * ETM_BATCH_SIZE];
  size_t size = etm_decoder_read_code(w->decoder, e, w->address, code, 4 * count);
  for (size_t at = 0; count; count--, w->done++) {
    etm_instruction *i = &w->batch[w->count++];
    *i = (etm_instruction){.element_index = e->index,
                           .position = e->instructions_before + w->done,
                           .address = w->address,
                           .opcode = NO_VALUE,
                           .branch_address = NO_VALUE,
                           .trace = e->trace,
                           .index = w->done,
                           .size = 4};
    describe(e, at + 4 <= size ? code + at : NULL, i);
    at += i->size;
    w->address += i->size;
  }
}

// Takes only elements at hand once the batch has rows, which a reader may never get past.
static bool next_range(etm_walker *w) {
  for (;;) {
    const etm_element *e =
        w->count ? etm_decoder_next_at_hand(w->decoder) : etm_decoder_next(w->decoder);
    if (!e) return false;
    if (e->type == OCSD_GEN_TRC_ELEM_INSTR_RANGE && e->instruction_count) {
      w->range = *e;
      w->done = 0;
      w->address = (uint64_t)e->start;
      return true;
    }
    if (w->count) continue;
    if (e->trace != w->gap.trace || e->index != w->gap.end) w->gap.first = e->index;
    w->gap.trace = e->trace;
    w->gap.end = e->index + 1;
  }
}

void etm_walker_seek(etm_walker *w, uint32_t trace_id, int64_t from) {
  w->next = w->count = w->wanted = 0;
  w->done = w->range.instruction_count;
  bool in_gap = trace_id == w->gap.trace && from >= w->gap.first && from < w->gap.end;
  etm_decoder_seek(w->decoder, trace_id, in_gap ? w->gap.end : from);
}

const etm_instruction *etm_walker_next(etm_walker *w) {
  if (w->next == w->count) {
    w->next = w->count = 0;
    w->wanted = min_u64(w->wanted + 1, ETM_BATCH_SIZE);
    while (w->count < w->wanted && (w->done < w->range.instruction_count || next_range(w)))
      add_instructions(w);
  }
  return etm_walker_next_at_hand(w);
}
