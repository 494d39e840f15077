#include "builder/unwind/expression.h"

#include <dwarf.h>

#include "object/dwarf/numbers.h"

enum { MAX_VALUES = 32, MAX_OPERATIONS = 256 };

typedef struct {
  reader whole, code;
  const registers *registers;
  const stack_dump *stack;
  uint64_t values[MAX_VALUES];
  size_t count;
  unwind_error error;
} evaluation;

static uint64_t give_up(evaluation *e, unwind_error why) {
  if (!e->error) e->error = why;
  return 0;
}

static void push(evaluation *e, uint64_t value) {
  if (e->count == MAX_VALUES) {
    give_up(e, UNWIND_UNWIND_INFO);
  } else {
    e->values[e->count++] = value;
  }
}

static uint64_t peek(evaluation *e, size_t depth) {
  return depth < e->count ? e->values[e->count - 1 - depth] : give_up(e, UNWIND_UNWIND_INFO);
}

static uint64_t pop(evaluation *e) {
  return e->count ? e->values[--e->count] : give_up(e, UNWIND_UNWIND_INFO);
}

static void push_register(evaluation *e, uint64_t number) {
  uint64_t value = 0;
  if (!register_get(e->registers, number, &value)) give_up(e, UNWIND_UNWIND_INFO);
  push(e, value + read_sleb(&e->code));
}

static void dereference(evaluation *e, unsigned size) {
  reader r = stack_at(e->stack, pop(e));
  push(e, size <= sizeof(uint64_t) ? read_sized(&r, size) : give_up(e, UNWIND_UNWIND_INFO));
  if (r.overrun) give_up(e, UNWIND_MEMORY_INVALID);
}

static void jump(evaluation *e, bool taken) {
  uint64_t distance = sign_extend(read_u16(&e->code), 16);
  if (!taken || e->code.overrun) return;
  e->code = reader_from(e->whole, e->whole.left - e->code.left + distance);
}

// Moves the top value down under the next `count` - 1.
static void rotate(evaluation *e, size_t count) {
  uint64_t top = peek(e, 0);
  peek(e, count - 1);
  if (e->error) return;
  uint64_t *lowest = &e->values[e->count - count];
  memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
  *lowest = top;
}

static uint64_t combine(evaluation *e, uint8_t operation, uint64_t a, uint64_t b) {
  int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
  switch (operation) {
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_xor:
      return a ^ b;
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_div:
      if (signed_b == -1) return -a;
      return b ? (uint64_t)(signed_a / signed_b) : give_up(e, UNWIND_UNWIND_INFO);
    case DW_OP_mod:
      return b ? a % b : give_up(e, UNWIND_UNWIND_INFO);
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_shr:
      return b < 64 ? a >> b : 0;
    case DW_OP_shra:
      return (uint64_t)(signed_a >> min_u64(b, 63));
    case DW_OP_eq:
      return a == b;
    case DW_OP_ne:
      return a != b;
    case DW_OP_ge:
      return signed_a >= signed_b;
    case DW_OP_gt:
      return signed_a > signed_b;
    case DW_OP_le:
      return signed_a <= signed_b;
    default:
      return signed_a < signed_b;
  }
}

// DW_OP_const1u to DW_OP_const8s: sizes double, and each is unsigned and then signed.
static uint64_t read_constant(reader *code, unsigned variant) {
  unsigned size = 1U << variant / 2;
  uint64_t number = read_sized(code, size);
  return variant % 2 ? sign_extend(number, 8 * size) : number;
}

static void perform_named(evaluation *e, uint8_t operation) {
  switch (operation) {
    case DW_OP_nop:
      break;
    case DW_OP_constu:
      push(e, read_uleb(&e->code));
      break;
    case DW_OP_consts:
      push(e, read_sleb(&e->code));
      break;
    case DW_OP_bregx:
      push_register(e, read_uleb(&e->code));
      break;
    case DW_OP_deref:
    case DW_OP_deref_size:
      dereference(e, operation == DW_OP_deref ? sizeof(uint64_t) : read_u8(&e->code));
      break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
      push(e, peek(e, operation == DW_OP_pick ? read_u8(&e->code) : operation == DW_OP_over));
      break;
    case DW_OP_drop:
      pop(e);
      break;
    case DW_OP_swap:
    case DW_OP_rot:
      rotate(e, operation == DW_OP_swap ? 2 : 3);
      break;
    case DW_OP_abs:
    case DW_OP_neg: {
      uint64_t value = pop(e);
      push(e, operation == DW_OP_neg || (int64_t)value < 0 ? -value : value);
      break;
    }
    case DW_OP_not:
      push(e, ~pop(e));
      break;
    case DW_OP_plus_uconst:
      push(e, pop(e) + read_uleb(&e->code));
      break;
    case DW_OP_skip:
    case DW_OP_bra:
      jump(e, operation == DW_OP_skip || pop(e));
      break;
    default:
      give_up(e, UNWIND_UNSUPPORTED);
  }
}

static bool is_binary(uint8_t operation) {
  return operation >= DW_OP_and && operation <= DW_OP_ne && operation != DW_OP_neg &&
         operation != DW_OP_not && operation != DW_OP_plus_uconst && operation != DW_OP_bra;
}

static void perform(evaluation *e, uint8_t operation) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
    push(e, operation - DW_OP_lit0);
  } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
    push_register(e, operation - DW_OP_breg0);
  } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
    push(e, read_constant(&e->code, operation - DW_OP_const1u));
  } else if (is_binary(operation)) {
    uint64_t b = pop(e), a = pop(e);
    push(e, combine(e, operation, a, b));
  } else {
    perform_named(e, operation);
  }
}

unwind_error evaluate_expression(reader code, const registers *from, const stack_dump *stack,
                                 const uint64_t *cfa, uint64_t *result) {
  evaluation e = {.whole = code, .code = code, .registers = from, .stack = stack};
  if (cfa) push(&e, *cfa);
  for (unsigned done = 0; e.code.left && !e.error; done++) {
    if (done == MAX_OPERATIONS) return UNWIND_UNWIND_INFO;
    perform(&e, read_u8(&e.code));
  }
  if (e.code.overrun) give_up(&e, UNWIND_UNWIND_INFO);
  *result = pop(&e);
  return e.error;
}
