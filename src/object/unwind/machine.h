// A thread's state while it is unwound: its registers, by their DWARF numbers, and its stack dump.
#ifndef OBJECT_UNWIND_MACHINE_H
#define OBJECT_UNWIND_MACHINE_H

#include "base/reader.h"

enum {
  X86_64_FP = 6,
  X86_64_SP = 7,
  X86_64_PC = 16,
  AARCH64_FP = 29,
  AARCH64_LR = 30,
  AARCH64_SP = 31,
  AARCH64_PC = 32,
  AARCH64_VG = 46,  // The length of SVE's vectors, which the size of a frame may depend on.
  REGISTER_COUNT
};

typedef struct {
  uint64_t values[REGISTER_COUNT];
  uint64_t known;  // A bit for each.
} registers;

typedef struct {
  uint64_t start;
  reader bytes;
} stack_dump;

static inline bool register_get(const registers *r, uint64_t number, uint64_t *value) {
  if (number >= REGISTER_COUNT || !(r->known >> number & 1)) return false;
  *value = r->values[number];
  return true;
}

static inline void register_set(registers *r, unsigned number, uint64_t value) {
  r->values[number] = value;
  r->known |= UINT64_C(1) << number;
}

// The dump from an address on. An overrun if the address is outside it.
static inline reader stack_at(const stack_dump *stack, uint64_t address) {
  reader r = stack->bytes;
  read_bytes(&r, address - stack->start);
  return r;
}

static inline bool stack_load(const stack_dump *stack, uint64_t address, uint64_t *value) {
  reader r = stack_at(stack, address);
  *value = read_u64(&r);
  return !r.overrun;
}

#endif
