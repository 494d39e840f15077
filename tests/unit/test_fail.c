// Failure, interruption, and the heaps that make both safe.
#include <string.h>

#include "unit.h"

static char released[8];

static void note_release(void *block) { released[strlen(released)] = *(char *)block; }

static void *owner(char label) {
  char *block = mem_alloc_owner(1, note_release);
  *block = label;
  return block;
}

static void own_three_then_fail(void *context) {
  (void)context;
  owner('a');
  void *early = owner('b');
  owner('c');
  mem_free(early);
  fail(FAIL_INPUT, "record %d is bad", 7);
}

static void a_heap_releases_what_a_failure_left(void) {
  heap *child = heap_create_child();
  failure why;
  assert_false(attempt(child, own_three_then_fail, NULL, &why));
  assert_int_equal(why.code, FAIL_INPUT);
  assert_string_equal(why.message, "record 7 is bad");
  assert_ptr_not_equal(current_heap(), child);
  assert_string_equal(released, "b");
  heap_destroy(child);
  assert_string_equal(released, "bca");
}

static void allocate_too_much(void *count) { mem_alloc(*(size_t *)count, 16); }

static void sizes_that_overflow_are_out_of_memory(void) {
  size_t wraps = SIZE_MAX / 16 + 2, nearly = SIZE_MAX / 16;
  assert_int_equal(outcome(allocate_too_much, &wraps), FAIL_MEMORY);
  assert_int_equal(outcome(allocate_too_much, &nearly), FAIL_MEMORY);
}

static void fail_with(void *code) { fail(*(fail_code *)code, "on purpose"); }

static void tolerate_failure(void *code) {
  failure why;
  assert_false(tolerate(fail_with, code, &why));
}

static void only_bad_input_is_tolerated(void) {
  assert_int_equal(outcome(tolerate_failure, &(fail_code){FAIL_INPUT}), FAIL_NONE);
  assert_int_equal(outcome(tolerate_failure, &(fail_code){FAIL_MEMORY}), FAIL_MEMORY);
  assert_int_equal(outcome(tolerate_failure, &(fail_code){FAIL_INTERRUPTED}), FAIL_INTERRUPTED);
}

static bool always(void *host) {
  (void)host;
  return true;
}

static void spin(void *steps) {
  for (;; ++*(uint64_t *)steps) checkpoint();
}

static void spin_in_a_nested_attempt(void *steps) {
  assert_int_equal(outcome(spin, steps), FAIL_INTERRUPTED);
}

static void an_interrupt_reaches_nested_work_after_some_progress(void) {
  uint64_t steps = 0;
  failure why;
  attempt_interruptible(NULL, &(interrupter){always, NULL}, spin_in_a_nested_attempt, &steps, &why);
  assert_true(steps > 0);
}

RUN_UNITS(UNIT(a_heap_releases_what_a_failure_left), UNIT(sizes_that_overflow_are_out_of_memory),
          UNIT(only_bad_input_is_tolerated),
          UNIT(an_interrupt_reaches_nested_work_after_some_progress))
