// Walks a dumped user stack of x86-64 or AArch64, on any host: by the binaries' call-frame
// information, and by frame pointers where there is none. See docs/unwinding.md.
#ifndef BUILDER_UNWIND_UNWIND_H
#define BUILDER_UNWIND_UNWIND_H

#include "builder/unwind/places.h"

typedef struct {
  uint16_t machine;  // EM_X86_64 or EM_AARCH64.
  range_map memory;  // A frozen version of the process's address space.
  registers registers;
  reader stack;  // From the stack pointer up.
  // For x86-64: the instruction at the pc has run, and the other registers are from after it.
  bool is_precise;
} thread_state;

// Appends addresses innermost first, the callers' moved into their call instructions. Returns why
// the stack ends early, if it does. Interruptible.
unwind_error unwind_thread(unwinder *u, const thread_state *state, u64_vec *addresses);

// For AArch64 without a dump: the call that `link` returns to, if the rules say that the function
// at `pc` has its return address in the link register. Else 0. Interruptible.
uint64_t unwind_link_register(unwinder *u, range_map memory, uint64_t pc, uint64_t link);

#endif
