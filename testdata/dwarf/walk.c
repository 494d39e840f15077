// A short program without a C library that passes through every kind of frame. `record` steps
// through it and takes a sample at each instruction.
#include <elf.h>

#define KEEP __attribute__((noipa))

enum { SIGUSR1 = 10, SA_RESTORER = 0x04000000 };

static volatile long sink;

#ifdef __x86_64__
enum { CALL_SIGACTION = 13, CALL_GETPID = 39, CALL_KILL = 62, CALL_EXIT = 60 };

static inline long system_call(long number, long a, long b, long c, long d) {
  register long r10 __asm__("r10") = d;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
}

// The trampoline's rules are expressions that read the ucontext_t at the stack pointer.
__asm__(
    ".macro saved register, offset\n"
    "  .cfi_escape 0x10, \\register, 3, 0x77, (\\offset & 127) | 128, \\offset >> 7\n"
    ".endm\n"
    ".globl _start\n"
    ".type _start, @function\n"
    "_start: .cfi_startproc\n .cfi_undefined rip\n xor %ebp, %ebp\n call run\n .cfi_endproc\n"
    ".size _start, . - _start\n"
    ".cfi_startproc simple\n .cfi_signal_frame\n .cfi_escape 0x0f, 4, 0x77, 0xa0, 1, 0x06\n"
    " saved 6, 120\n saved 3, 128\n saved 7, 160\n saved 16, 168\n nop\n"
    ".type trampoline, @function\n"
    "trampoline: mov $15, %eax\n syscall\n .cfi_endproc\n"
    ".size trampoline, . - trampoline\n"
    ".type without_rules, @function\n"
    "without_rules: push %rbp\n mov %rsp, %rbp\n sub $32, %rsp\n call *%rdi\n leave\n ret\n"
    ".size without_rules, . - without_rules\n");
#else
enum { CALL_SIGACTION = 134, CALL_GETPID = 172, CALL_KILL = 129, CALL_EXIT = 93 };

static inline long system_call(long number, long a, long b, long c, long d) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
}

// The trampoline has no rules, like the kernel's.
__asm__(
    ".globl _start\n"
    ".type _start, @function\n"
    "_start: .cfi_startproc\n .cfi_undefined x30\n mov x29, 0\n bl run\n .cfi_endproc\n"
    ".size _start, . - _start\n nop\n"
    ".type trampoline, @function\n"
    "trampoline: mov x8, 139\n svc 0\n"
    ".size trampoline, . - trampoline\n"
    ".type without_rules, @function\n"
    "without_rules: stp x29, x30, [sp, -48]!\n mov x29, sp\n blr x0\n ldp x29, x30, [sp], 48\n ret\n"
    ".size without_rules, . - without_rules\n");
#endif

void trampoline(void);
void without_rules(void (*callee)(void));

static inline __attribute__((always_inline)) void count(long amount) { sink += amount; }
static inline __attribute__((always_inline)) void count_twice(long amount) {
  count(amount);
  count(amount * 3);
}

KEEP static void leaf(void) { count_twice(sink); }

KEEP static void use(void *memory) { sink = memory != 0; }

// An indirect function is called through the PLT.
static void (*choose_leaf(void))(void) { return leaf; }
void through_plt(void) __attribute__((ifunc("choose_leaf")));

KEEP static long recursive(long depth) {
  if (depth == 0) return sink;
  long before = sink;
  long below = recursive(depth - 1);
  sink = below;
  return before ^ below;
}

// On x86-64 its CFA is an expression.
KEEP static void realigned(long size) {
  _Alignas(64) char aligned[64];
  use(aligned);
  use(__builtin_alloca(size));
}

KEEP static void called_without_rules(void) {
  leaf();
  count(1);
}

KEEP static void calls_without_rules(void) {
  char room[40];
  use(room);
  without_rules(called_without_rules);
  count(1);
}

KEEP static void handler(int number) {
  leaf();
  count(number);
}

KEEP static void signalled(void) {
  static const struct {
    void (*handler)(int);
    long flags;
    void (*restorer)(void);
    long mask;
  } action = {handler, SA_RESTORER, trampoline, 0};
  system_call(CALL_SIGACTION, SIGUSR1, (long)&action, 0, sizeof action.mask);
  system_call(CALL_KILL, system_call(CALL_GETPID, 0, 0, 0, 0), SIGUSR1, 0, 0);
  count(1);
}

// Its one call is its last instruction, so the return address lies outside it.
KEEP _Noreturn static void finish(void) {
  for (;;) system_call(CALL_EXIT, 0, 0, 0, 0);
}

_Noreturn void run(void) {
  extern const Elf64_Rela __rela_iplt_start[];
  *(long *)__rela_iplt_start->r_offset = ((long (*)(void))__rela_iplt_start->r_addend)();
  through_plt();
  recursive(2);
  realigned(16);
  calls_without_rules();
  signalled();
  finish();
}
