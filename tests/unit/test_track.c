// Range maps, address spaces, tasks and stacks.
#include "builder/spaces.h"
#include "builder/stacks.h"
#include "builder/tasks.h"
#include "unit.h"

enum { ADDRESSES = 64, VERSIONS = 300 };

static void frozen_versions_agree_with_plain_arrays(void) {
  static uint32_t model[VERSIONS][ADDRESSES];
  range_map versions[VERSIONS] = {0};
  ranges pool = {0};
  memset(model[0], 0xff, sizeof model[0]);
  for (uint32_t v = 1; v < VERSIONS; v++) {
    uint64_t parent = next_random() % v;
    versions[v] = versions[parent];
    memcpy(model[v], model[parent], sizeof model[v]);
    for (uint32_t change = 0; change < 4; change++) {
      uint64_t start = next_random() % ADDRESSES;
      uint64_t end = min_u64(start + next_random() % 12, ADDRESSES);
      uint32_t id = next_random() % 5 ? 4 * v + change : NO_ID;
      versions[v] = ranges_put(&pool, versions[v], start, end, id);
      for (uint64_t at = start; at < end; at++) model[v][at] = id;
    }
    ranges_freeze(&pool);
  }
  for (size_t v = 0; v < VERSIONS; v++) {
    for (size_t at = 0; at < ADDRESSES; at++) {
      assert_int_equal(ranges_find(&pool, versions[v], at), model[v][at]);
    }
  }
}

static void a_change_to_a_frozen_map_copies_little(void) {
  ranges pool = {0};
  range_map version = 0;
  for (uint64_t i = 0; i < 20000; i++) {
    version = ranges_put(&pool, version, 2 * i, 2 * i + 1, 1);
    ranges_freeze(&pool);
  }
  assert_in_range(pool.nodes.count / 20000, 1, 100);
}

static void spaces_remember_their_past(void) {
  spaces s = {.mmaps = &(mmap_rows){0}, .keep_history = true};
  spaces_map(&s, 3, 10, 0x1000, 0x2000, 7);
  spaces_replace(&s, 4, 15, spaces_snapshot(&s, 3));
  spaces_map(&s, 3, 20, 0x1000, 0x2000, 8);
  assert_int_equal(spaces_find(&s, spaces_at(&s, 3, 9), 0x1000), NO_ID);
  assert_int_equal(spaces_find(&s, spaces_at(&s, 3, 19), 0x1000), 7);
  assert_int_equal(spaces_find(&s, spaces_at(&s, 3, 20), 0x1000), 8);
  assert_int_equal(spaces_find(&s, spaces_at(&s, 4, 30), 0x1fff), 7);
  assert_int_equal(spaces_find(&s, spaces_snapshot(&s, KERNEL_UPID), 0x1000), NO_ID);
}

static void a_tid_means_its_latest_holder(void) {
  tasks rows = {0};
  task_tracker t = {.rows = &rows};
  uint32_t first = tasks_thread(&t, NO_VALUE, 11);
  assert_int_equal(tasks_thread(&t, 10, 11), first);
  assert_int_equal(t.rows->threads.items[first].upid, tasks_find_process(&t, 10));
  assert_false(tasks_is_main_thread(t.rows, first));
  uint32_t second = tasks_thread(&t, 11, 11);
  assert_int_not_equal(second, first);
  assert_int_equal(tasks_find_thread(&t, 11), second);
  assert_true(tasks_is_main_thread(t.rows, second));
}

static void callsites_are_numbered_by_first_use(void) {
  enum { FRAMES = 40, CALLSITES = 5000 };
  static uint32_t known[CALLSITES + 1][FRAMES];  // By parent + 1 and frame: the child + 1.
  stacks rows = {0};
  stack_tracker s = {.rows = &rows};
  for (uint32_t count = 0; count < CALLSITES;) {
    uint32_t slot = (uint32_t)(next_random() % (count / 20 + 1));
    uint32_t called = (uint32_t)(next_random() % FRAMES);
    if (!known[slot][called]) known[slot][called] = ++count;
    assert_int_equal(stacks_callsite(&s, slot - 1, called), known[slot][called] - 1);
  }
}

static void stacks_end_at_the_depth_limit(void) {
  stacks rows = {0};
  stack_tracker s = {.rows = &rows};
  uint32_t leaf = NO_ID;
  for (int i = 0; i < MAX_STACK_DEPTH + 10; i++) leaf = stacks_callsite(&s, leaf, 0);
  assert_in_range(s.rows->callsites.count, MAX_STACK_DEPTH, MAX_STACK_DEPTH + 1);
  assert_int_equal(stacks_callsite(&s, leaf, 1), leaf);
}

RUN_UNITS(UNIT(frozen_versions_agree_with_plain_arrays),
          UNIT(a_change_to_a_frozen_map_copies_little), UNIT(spaces_remember_their_past),
          UNIT(a_tid_means_its_latest_holder), UNIT(callsites_are_numbered_by_first_use),
          UNIT(stacks_end_at_the_depth_limit))
