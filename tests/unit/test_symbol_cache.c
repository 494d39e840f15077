// The process's cache of what was read from binaries.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "symbols/locate.h"
#include "unit.h"

enum { ENTRY_SIZE = 1 << 20 };

static cache_ref *hold(const char *name) {
  text key = {0};
  key_add(&key, name);
  return cache_hold(&key, ENTRY_SIZE);
}

static void count(void *state, void *result) { *(int *)result = ++*(int *)state; }

static int count_in(cache_ref *held) {
  int visits = 0;
  cache_use(held, count, NULL, &visits);
  return visits;
}

// How often the entry has been visited, this time included.
static int visit(const char *name) {
  cache_ref *held = hold(name);
  int visits = count_in(held);
  mem_free(held);
  return visits;
}

static void an_entry_goes_with_its_last_hold(void) {
  cache_ref *held = hold("a");
  assert_int_equal(visit("a"), 1);
  assert_int_equal(visit("a"), 2);
  mem_free(held);
  assert_int_equal(visit("a"), 1);
}

static void a_keeper_keeps_the_most_recent(void) {
  cache_keeper *keeper = cache_keep(ENTRY_SIZE * 5 / 2);
  assert_int_equal(visit("a"), 1);
  assert_int_equal(visit("b"), 1);
  assert_int_equal(visit("a"), 2);
  assert_int_equal(visit("c"), 1);
  assert_int_equal(visit("a"), 3);
  assert_int_equal(visit("b"), 1);
  mem_free(keeper);
  assert_int_equal(visit("a"), 1);
}

static void leave(void *state, void *code) {
  (void)state;
  fail(*(fail_code *)code, "left");
}

static void leave_a(void *code) { cache_use(hold("a"), leave, NULL, code); }

static void only_an_interruption_keeps_the_state(void) {
  cache_ref *held = hold("a");
  assert_int_equal(count_in(held), 1);
  assert_int_equal(outcome(leave_a, &(fail_code){FAIL_INTERRUPTED}), FAIL_INTERRUPTED);
  assert_int_equal(count_in(held), 2);
  assert_int_equal(outcome(leave_a, &(fail_code){FAIL_MEMORY}), FAIL_MEMORY);
  assert_int_equal(count_in(held), 1);
}

static atomic_bool inside, may_leave;

static void stay(void *state, void *context) {
  (void)context;
  ++*(int *)state;
  inside = true;
  while (!may_leave) sched_yield();
}

static void stay_in(void *held) { cache_use(held, stay, NULL, NULL); }

static void *occupy(void *held) {
  region *memory = region_create();
  failure why;
  attempt(memory, stay_in, held, &why);
  region_destroy(memory);
  return NULL;
}

static bool always(void *host) { return (void)host, true; }
static void wait_for(void *held) { count_in(held); }

static void a_busy_entry_holds_up_no_interrupt_and_no_child(void) {
  cache_ref *held = hold("a");
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, occupy, held), 0);
  while (!inside) sched_yield();
  failure why;
  attempt_interruptible(NULL, &(interrupter){always, NULL, 0}, wait_for, held, &why);
  pid_t child = fork();
  if (!child) _exit(count_in(held));
  int status = 0;
  waitpid(child, &status, 0);
  may_leave = true;
  pthread_join(thread, NULL);
  assert_int_equal(why.code, FAIL_INTERRUPTED);
  assert_int_equal(WEXITSTATUS(status), 1);
  assert_int_equal(count_in(held), 2);
}

static bool is_found(const char *path, const char *folder, uint64_t scope) {
  symbol_options options = {.folder = folder, .scope = scope};
  strings pool = {0};
  binaries all = {.scope = scope ? scope : cache_new_scope()};
  binary b = {.path = path};
  locate_binary(&(recording){&options, &pool, .binaries = &all}, &b);
  return b.image.path;
}

static void a_set_searches_once_but_notices_a_lost_file(void) {
  char folder[] = "/tmp/profimport-XXXXXX";
  assert_non_null(mkdtemp(folder));
  const char *path = mem_printf("%s/app", folder);
  uint64_t early = cache_keep(ENTRY_SIZE)->scope, late = cache_keep(ENTRY_SIZE)->scope;
  assert_false(is_found(path, "/missing/1", early));
  assert_int_equal(symlink("/proc/self/exe", path), 0);
  assert_false(is_found(path, "/missing/2", early));
  assert_true(is_found(path, folder, early));
  assert_true(is_found(path, "/missing/2", 0));
  assert_true(is_found(path, "/missing/2", late));
  assert_int_equal(remove(path) | remove(folder), 0);
  assert_false(is_found(path, "/missing/2", late));
}

RUN_UNITS(UNIT(an_entry_goes_with_its_last_hold), UNIT(a_keeper_keeps_the_most_recent),
          UNIT(only_an_interruption_keeps_the_state),
          UNIT(a_busy_entry_holds_up_no_interrupt_and_no_child),
          UNIT(a_set_searches_once_but_notices_a_lost_file))
