// An AArch64 program with each kind of branch. It is never run: tests walk through it to write the
// trace that a CPU would.
  .text
  .macro function name
  .global \name
  .type \name, %function
\name:
  .endm

function main
  adr x19, table
1:
  mov x0, x19
  mov x1, #16
  bl sum
  bl collatz
  adr x2, scramble
  blr x2
  cbnz x0, 1b
  mov x8, #124  // sched_yield
  svc #0
  isb
  b 1b
  .size main, . - main

function sum
  mov x2, xzr
1:
  ldr x3, [x0], #8
  ldr x4, [x0], #8
  madd x2, x3, x4, x2
  subs x1, x1, #2
  b.ne 1b
  mov x0, x2
  ret
  .size sum, . - sum

function collatz
  stp x29, x30, [sp, #-16]!
1:
  tbz x0, #0, 2f
  add x0, x0, x0, lsl #1
  add x0, x0, #1
  bl scramble
2:
  lsr x0, x0, #1
  cmp x0, #1
  b.hi 1b
  ldp x29, x30, [sp], #16
  ret
  .size collatz, . - collatz

function scramble
  eor x0, x0, x0, lsl #13
  eor x0, x0, x0, lsr #7
  eor x0, x0, x0, lsl #17
  str x0, [x19]
  ret
  .size scramble, . - scramble

  .bss
table:
  .zero 128
