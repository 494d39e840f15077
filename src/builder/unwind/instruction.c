#include "builder/unwind/instruction.h"

#include "symbols/binary.h"

enum { LONGEST = 15, RETURNS = 1 << 8 };

// Takes a ModRM byte with its index and displacement, and returns its middle field.
static unsigned skip_operand(reader *r) {
  enum { IN_REGISTER = 3, HAS_INDEX = 4, NO_BASE = 5 };
  unsigned byte = read_u8(r), mode = byte >> 6, base = byte & 7;
  if (mode != IN_REGISTER && base == HAS_INDEX) base = read_u8(r) & 7;
  read_bytes(r, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == NO_BASE) ? 4 : 0);
  return byte >> 3 & 7;
}

// The size of an instruction that compilers move the stack pointer with, RETURNS, or 0.
static uint32_t decode(reader r) {
  enum { GROUP_PUSH = 6 };
  size_t before = r.left;
  uint8_t opcode = read_u8(&r);
  if (opcode == 0xf2 || opcode == 0xf3) return read_u8(&r) == 0xc3 ? RETURNS : 0;  // bnd, rep
  if (opcode >> 4 == 4) opcode = read_u8(&r);                                      // REX
  switch (opcode) {
    case 0xc2:
    case 0xc3:
      return RETURNS;
    case 0x68:  // push a constant
    case 0x6a:
      read_bytes(&r, opcode == 0x68 ? 4 : 1);
      break;
    case 0x81:  // add, sub or and with a constant
    case 0x83:
      skip_operand(&r);
      read_bytes(&r, opcode == 0x81 ? 4 : 1);
      break;
    case 0x89:  // mov
    case 0x8b:
    case 0x8d:  // lea
      skip_operand(&r);
      break;
    case 0xff:
      if (skip_operand(&r) != GROUP_PUSH) return 0;
      break;
    default:
      if (opcode >> 4 != 5 && opcode != 0xc9) return 0;  // push or pop a register; leave
  }
  return r.overrun ? 0 : (uint32_t)(before - r.left);
}

instruction instruction_at(builder *b, uint32_t mapping_id, uint64_t address) {
  map *decoded = &b->decoded_instructions;
  mapping m = *mapping_at(b, mapping_id);
  uint64_t rel_pc = mapping_rel_pc(&m, address);
  uint32_t found = m.binary == NO_ID ? 0 : map_get(decoded, m.binary, rel_pc);
  if (found == NO_ID) {
    uint8_t bytes[LONGEST];
    file *image = binary_open(&binary_locate(b->profile, m.binary)->image);
    size_t size = mapping_read(b->profile, &m, image, address, bytes, sizeof bytes);
    mem_free(image);
    map_put(decoded, m.binary, rel_pc, found = decode(reader_of(bytes, size, false)));
  }
  return (instruction){found == RETURNS, (uint8_t)found};
}
