#include "object/disassembly.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "base/process_lock.h"
#include "base/text.h"

// Capstone 4 sets up static tables at their first use, without a lock of its own.
static process_lock capstone_lock;

struct disassembler {
  csh handle;
  cs_insn *decoded;
  uint16_t machine;
  // What was last put into a register, and the address after that: JITs make far calls so.
  unsigned loaded_register;
  uint64_t loaded_value, loaded_before;
};

static void release(void *block) {
  disassembler *d = block;
  if (d->decoded) cs_free(d->decoded, 1);
  if (d->handle) cs_close(&d->handle);
}

disassembler *disassembler_open(uint16_t machine) {
  if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64) return NULL;
  disassembler *d = mem_alloc_owner(sizeof *d, release);
  d->machine = machine;
  process_lock_take(&capstone_lock);
  cs_err error = machine == EM_AARCH64 ? cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &d->handle)
                 : machine == EM_386   ? cs_open(CS_ARCH_X86, CS_MODE_32, &d->handle)
                                       : cs_open(CS_ARCH_X86, CS_MODE_64, &d->handle);
  process_lock_release(&capstone_lock);
  if (error != CS_ERR_OK) fail_memory();
  if (machine != EM_AARCH64) cs_option(d->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
  cs_option(d->handle, CS_OPT_DETAIL, CS_OPT_ON);
  d->decoded = cs_malloc(d->handle);
  if (!d->decoded) fail_memory();
  return d;
}

uint16_t machine_named(const char *architecture) {
  if (strcmp(architecture, "x86_64") == 0) return EM_X86_64;
  if (strcmp(architecture, "aarch64") == 0 || strcmp(architecture, "arm64") == 0) return EM_AARCH64;
  return architecture[0] == 'i' && ends_with(architecture, "86") ? EM_386 : 0;
}

// ---- What Capstone does not know ----

// The bytes of an x86 operand: ModRM, then perhaps SIB and a displacement.
static size_t operand_size(const uint8_t *at) {
  unsigned mode = at[0] >> 6, base = at[0] & 7;
  if (mode == 3) return 1;
  size_t size = base == 4 ? 2 : 1;
  if (base == 4) base = at[1] & 7;
  return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

// Newer x86 instructions, such as the AVX-512 of glibc's string functions, follow a few patterns.
// Their sizes keep the instructions after them in step. 0 if it is none of those.
static size_t extension_size(span code) {
  enum { LONGEST = 15 };
  uint8_t bytes[LONGEST + 8] = {0};
  memcpy(bytes, code.at, min_u64(code.size, LONGEST));
  size_t at = 0;
  while (at < 4 && bytes[at] && strchr("\x66\x67\xf2\xf3\x64\x65", bytes[at])) at++;
  if (bytes[at] >> 4 == 4) at++;  // REX
  unsigned lead = bytes[at], next = bytes[at + 1], opcode_map = 1;
  if (lead == 0x62 || lead == 0xc4) {  // EVEX, or VEX of three bytes
    opcode_map = next & 7;
    at += lead == 0x62 ? 4 : 3;
  } else if (lead == 0xc5 || (lead == 0x0f && (next == 0x38 || next == 0x3a))) {
    if (lead == 0x0f) opcode_map = next == 0x38 ? 2 : 3;
    at += 2;
  } else if (lead == 0x0f && (next == 0x01 || next == 0x1e || next == 0xae || next == 0xc7)) {
    at++;
  } else {
    return 0;
  }
  unsigned opcode = bytes[at++];
  bool has_immediate =
      opcode_map == 3 || (opcode_map == 1 && (opcode >> 2 == 0x70 >> 2 || opcode == 0xc2 ||
                                              (opcode >= 0xc4 && opcode <= 0xc6)));
  at += operand_size(bytes + at) + has_immediate;
  return at <= min_u64(code.size, LONGEST) ? at : 0;
}

static void describe_bytes(const disassembler *d, span code, decoded_instruction *out) {
  size_t size = d->machine == EM_AARCH64 ? 4 : d->machine == EM_X86_64 ? extension_size(code) : 1;
  out->size = min_u64(max_u64(size, 1), code.size);
  size_t used = 0;
  for (size_t i = 0; i < out->size; i++) {
    used += (size_t)snprintf(out->text + used, sizeof out->text - used, "%s0x%02x",
                             i ? ", " : ".byte ", (uint8_t)code.at[i]);
  }
}

// ---- Calls and jumps ----

static void follow_x86(disassembler *d, decoded_instruction *out) {
  const cs_x86 *x86 = &d->decoded->detail->x86;
  const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];
  out->is_call = cs_insn_group(d->handle, d->decoded, CS_GRP_CALL);
  if (x86->op_count == 1 && (out->is_call || cs_insn_group(d->handle, d->decoded, CS_GRP_JUMP))) {
    if (first->type == X86_OP_IMM) out->target = (uint64_t)first->imm;
    bool is_loaded = d->decoded->address == d->loaded_before && first->type == X86_OP_REG;
    if (is_loaded && first->reg == d->loaded_register) out->target = d->loaded_value;
  } else if (d->decoded->id == X86_INS_MOVABS && first->type == X86_OP_IMM &&
             second->type == X86_OP_REG) {
    d->loaded_register = second->reg;
    d->loaded_value = (uint64_t)first->imm;
    d->loaded_before = d->decoded->address + d->decoded->size;
  }
}

static void follow_arm(const disassembler *d, decoded_instruction *out) {
  const cs_arm64 *arm = &d->decoded->detail->arm64;
  out->is_call = d->decoded->id == ARM64_INS_BL || d->decoded->id == ARM64_INS_BLR;
  bool branches = out->is_call || cs_insn_group(d->handle, d->decoded, CS_GRP_JUMP);
  if (branches && arm->op_count && arm->operands[arm->op_count - 1].type == ARM64_OP_IMM) {
    out->target = (uint64_t)arm->operands[arm->op_count - 1].imm;
  }
}

void disassemble(disassembler *d, span code, uint64_t address, decoded_instruction *out) {
  *out = (decoded_instruction){0};
  const uint8_t *at = (const uint8_t *)code.at;
  size_t left = code.size;
  process_lock_take(&capstone_lock);
  bool known = cs_disasm_iter(d->handle, &at, &left, &address, d->decoded);
  process_lock_release(&capstone_lock);
  if (!known) {
    describe_bytes(d, code, out);
    return;
  }
  const cs_insn *i = d->decoded;
  out->size = i->size;
  snprintf(out->text, sizeof out->text, "%s%s%s", i->mnemonic, *i->op_str ? " " : "", i->op_str);
  if (d->machine == EM_AARCH64) {
    follow_arm(d, out);
  } else {
    follow_x86(d, out);
  }
}
