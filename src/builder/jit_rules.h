// The unwinding rules that a jitdump gives for its code.
#ifndef BUILDER_JIT_RULES_H
#define BUILDER_JIT_RULES_H

#include "base/map.h"
#include "io/source.h"
#include "object/unwind/rules.h"

typedef struct {
  extent eh_frame;
  bool swap;
} jit_frames;

// A zeroed one is empty.
typedef struct {
  VEC(jit_frames) frames;
  map frames_by_code;
  VEC(const frame_rule *) rules;
  map rules_by_place;
  arena memory;
  byte_vec bytes;
} jit_rules;

void jit_rules_add(jit_rules *all, uint32_t code, jit_frames frames);

// The rule at an offset in the code, or NULL. Interruptible.
const frame_rule *jit_rules_find(jit_rules *all, uint32_t code, uint64_t code_size,
                                 uint64_t offset);

#endif
