// The DWARF expressions of unwind rules, as PLTs, signal frames and realigned stacks use them.
#ifndef BUILDER_UNWIND_EXPRESSION_H
#define BUILDER_UNWIND_EXPRESSION_H

#include "object/unwind/machine.h"
#include "profile/samples.h"

// `cfa` is pushed first unless it is NULL. Gives up after a fixed number of operations.
unwind_error evaluate_expression(reader code, const registers *from, const stack_dump *stack,
                                 const uint64_t *cfa, uint64_t *result);

#endif
