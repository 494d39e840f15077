// cmocka for code that must run inside an attempt. UNIT(fn) lists a `void fn(void)`, which gets a
// region of its own.
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
// The four above must come first.
#include <cmocka.h>
#undef fail

#include "base/region.h"

typedef struct {
  void (*run)(void);
} unit;

static inline void call_unit(void *context) { ((const unit *)context)->run(); }

static inline void run_unit(void **state) {
  region *memory = region_create();
  failure why = {0};
  attempt(memory, call_unit, *state, &why);
  region_destroy(memory);
  if (why.code != FAIL_NONE) assert_string_equal(why.message, "no failure");
}

#define UNIT(function) \
  { .name = #function, .test_func = run_unit, .initial_state = &(unit){function}, }

#define RUN_UNITS(...)                                \
  int main(void) {                                    \
    const struct CMUnitTest tests[] = {__VA_ARGS__};  \
    return cmocka_run_group_tests(tests, NULL, NULL); \
  }

// How `work` fails, or FAIL_NONE.
static inline fail_code outcome(work_fn *work, void *context) {
  failure why;
  attempt(NULL, work, context, &why);
  return why.code;
}

// The same numbers on every run and machine.
static inline uint64_t next_random(void) {
  static uint64_t state = 1;
  state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return state ^ (state >> 32);
}

#endif
