// Pieces of work on several threads.
#include "base/pool.h"
#include "unit.h"

enum { PIECES = 1000, THREADS = 5 };

typedef struct {
  int runs[PIECES];
  atomic_int in_lane[THREADS], arrived, faults;
} tally;

// The first pieces wait for each other, so they end only if each has a thread.
static void count_piece(void *context, size_t piece, unsigned lane) {
  tally *t = context;
  t->faults += t->in_lane[lane]++ != 0 || worker_threads() != 1;
  if (piece < THREADS) t->arrived++;
  while (t->arrived < THREADS) checkpoint();
  t->runs[piece]++;
  mem_alloc(1, 100);
  t->in_lane[lane]--;
}

static void each_piece_runs_once_and_all_threads_take_part(void) {
  static tally t;
  unsigned before = worker_allow_threads(THREADS);
  pool_each(PIECES, count_piece, &t);
  assert_int_equal(worker_allow_threads(before), THREADS);
  for (int i = 0; i < PIECES; i++) assert_int_equal(t.runs[i], 1);
  assert_int_equal(t.faults, 0);
}

static void spin_or_fail(void *context, size_t piece, unsigned lane) {
  (void)lane;
  if (piece == *(const size_t *)context) fail(FAIL_IO, "piece %zu", piece);
  while (piece < *(const size_t *)context) checkpoint();
}

static void run_two(void *context) { pool_each(2, spin_or_fail, context); }

static bool always(void *host) { return !host; }

static void a_failure_is_passed_on(void) {
  unsigned before = worker_allow_threads(2);
  failure why;
  assert_false(attempt(NULL, run_two, &(size_t){1}, &why));
  assert_string_equal(why.message, "piece 1");
  worker_allow_threads(before);
}

static void an_interrupt_stops_every_piece(void) {
  unsigned before = worker_allow_threads(2);
  failure why;
  attempt_interruptible(NULL, &(interrupter){always, NULL, 0}, run_two, &(size_t){2}, &why);
  assert_int_equal(why.code, FAIL_INTERRUPTED);
  worker_allow_threads(before);
}

RUN_UNITS(UNIT(each_piece_runs_once_and_all_threads_take_part), UNIT(a_failure_is_passed_on),
          UNIT(an_interrupt_stops_every_piece))
