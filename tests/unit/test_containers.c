// Arrays, the hash map, arenas, the string pool and sorting.
#include <math.h>

#include "base/sort.h"
#include "base/strings.h"
#include "unit.h"

static void arrays_keep_their_items_as_they_grow(void) {
  id_vec ids = {0};
  for (uint32_t i = 0; i < 10000; i++) vec_push(&ids, i * 3);
  vec_fill_to(&ids, 10002, 0xff);
  const uint32_t more[] = {5, 6};
  vec_append(&ids, more, 2);
  assert_int_equal(ids.count, 10004);
  for (uint32_t i = 0; i < 10000; i++) assert_int_equal(ids.items[i], i * 3);
  assert_int_equal(ids.items[10001], NO_ID);
  assert_int_equal(vec_last(&ids), 6);
}

static void reserve_too_many(void *ids) { vec_reserve((id_vec *)ids, (size_t)UINT32_MAX); }

static void arrays_refuse_more_rows_than_ids_can_number(void) {
  id_vec ids = {0};
  vec_push(&ids, 7);
  failure why;
  assert_false(attempt(NULL, reserve_too_many, &ids, &why));
  assert_string_equal(why.message, "over the limit of 4294967294 rows or bytes");
  assert_int_equal(vec_last(&ids), 7);
}

static void maps_tell_both_keys_apart(void) {
  map m = {0};
  assert_int_equal(map_get(&m, 0, 0), NO_ID);
  for (uint32_t i = 0; i < 40000; i++) map_put(&m, (uint64_t)(i / 200) << 40, i % 200, i);
  map_put(&m, 0, 5, 77);
  assert_int_equal(m.count, 40000);
  for (uint32_t i = 0; i < 40000; i++) {
    assert_int_equal(map_get(&m, (uint64_t)(i / 200) << 40, i % 200), i == 5 ? 77 : i);
  }
  assert_int_equal(*map_slot(&m, 5, 0), NO_ID);
}

static void maps_keep_changes_while_they_grow(void) {
  enum { COUNT = 250000 };
  map m = {0};
  for (uint32_t i = 0; i < COUNT; i++) {
    map_put(&m, i, 0, i);
    if (i % 2) ++*map_slot(&m, i / 2, 0);
    assert_int_equal(map_get(&m, i / 3, 0), i / 3 + (i > 0));
  }
  assert_int_equal(m.count, COUNT);
  for (uint32_t i = 0; i < COUNT; i++) assert_int_equal(map_get(&m, i, 0), i + (i < COUNT / 2));
}

static void arena_blocks_are_aligned_and_apart(void) {
  arena a = {0};
  uint8_t *blocks[200];
  size_t sizes[200];
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    sizes[i] = 1 + next_random() % (i % 50 ? 999 : 3000000);
    blocks[i] = memset(arena_alloc(&a, sizes[i]), (int)i, sizes[i]);
    assert_int_equal((uintptr_t)blocks[i] % 8, 0);
  }
  for (size_t i = 0; i < COUNT_OF(blocks); i++) {
    assert_int_equal(blocks[i][0], i);
    assert_int_equal(blocks[i][sizes[i] - 1], i);
  }
}

static void equal_strings_share_one_copy(void) {
  strings pool = {0};
  const char *first = intern(&pool, "main\0tail", 9);
  for (int i = 0; i < 20000; i++) intern_printf(&pool, "name %d", i);
  assert_ptr_equal(intern_string(&pool, "main"), first);
  assert_int_equal(string_size(first), 4);
  assert_ptr_equal(pool.all.items[string_id(first)], first);
  assert_string_equal(intern(&pool, "a\xff", 2), "a\uFFFD");
  assert_string_equal(intern_raw(&pool, "a\xff", 2), "a\xff");
}

static void sorting_is_stable(void) {
  const uint64_t masks[] = {0, 0xf, 0xff00ff0000, UINT64_MAX};
  const size_t counts[] = {0, 1, 2, 50, 100000};
  for (size_t round = 0; round < COUNT_OF(masks) * COUNT_OF(counts); round++) {
    pair_vec pairs = {0};
    u64_vec keys = {0};
    for (size_t i = 0; i < counts[round / COUNT_OF(masks)]; i++) {
      vec_push(&keys, next_random() & masks[round % COUNT_OF(masks)]);
      vec_push(&pairs, (pair){vec_last(&keys), i});
    }
    sort_pairs(&pairs, NULL);
    assert_int_equal(pairs.count, keys.count);
    for (size_t i = 0; i < keys.count; i++) {
      const pair *p = &pairs.items[i];
      assert_int_equal(p->key, keys.items[p->value]);
      assert_true(i == 0 || p[-1].key < p->key || (p[-1].key == p->key && p[-1].value < p->value));
    }
  }
}

static void a_few_runs_merge_stably(void) {
  for (size_t runs = 1; runs <= 10; runs++) {
    pair_vec pairs = {0};
    for (size_t run = 0; run < runs; run++) {
      for (uint64_t key = next_random() % 20; key < 100; key += next_random() % 4) {
        pair added = {key, pairs.count << 8 | key};
        vec_push(&pairs, added);
      }
    }
    sort_pairs(&pairs, NULL);
    for (const pair *p = pairs.items + 1; p < pairs.items + pairs.count; p++) {
      assert_int_equal(p->key, p->value & 0xff);
      assert_true(p[-1].key < p->key || (p[-1].key == p->key && p[-1].value < p->value));
    }
  }
}

static void an_id_table_offers_every_id_of_a_hash(void) {
  enum { HASHES = 50000, IDS_EACH = 3 };
  id_table table = {0};
  for (uint32_t id = 0; id < HASHES * IDS_EACH; id++) {
    id_search search = id_table_search(&table, hash_pair(id % HASHES, 0));
    uint32_t earlier = 0;
    for (uint32_t found; (found = id_search_next(&search)) != NO_ID;) {
      earlier += found % HASHES == id % HASHES;
    }
    assert_int_equal(earlier, id / HASHES);
    id_search_add(&search, id);
  }
}

static void text_sorts_by_unsigned_bytes(void) {
  const char *const names[] = {"\u00e9", "b", "a long shared prefix 2", "",
                               "a long shared prefix 1"};
  const uint64_t expected[] = {3, 4, 2, 1, 0};
  pair_vec pairs = {0};
  for (size_t i = 0; i < COUNT_OF(names); i++) vec_push(&pairs, (pair){(uintptr_t)names[i], i});
  sort_pairs_by_text(&pairs, NULL);
  for (size_t i = 0; i < COUNT_OF(names); i++) assert_int_equal(pairs.items[i].value, expected[i]);
}

static void keys_order_as_their_numbers(void) {
  const double reals[] = {-INFINITY, -2.5, -1e-300, 0, 1e-300, 2.5, INFINITY};
  for (size_t i = 1; i < COUNT_OF(reals); i++) {
    assert_true(real_key(reals[i - 1]) < real_key(reals[i]));
  }
  assert_int_equal(real_key(-0.0), real_key(0.0));
  assert_true(signed_key(INT64_MIN) < signed_key(-1) && signed_key(-1) < signed_key(0));
}

static void upper_bound_counts_ties(void) {
  const pair pairs[] = {{2, 0}, {5, 0}, {5, 0}, {9, 0}};
  assert_int_equal(pairs_upper_bound(pairs, 4, 1), 0);
  assert_int_equal(pairs_upper_bound(pairs, 4, 5), 3);
  assert_int_equal(pairs_upper_bound(pairs, 4, UINT64_MAX), 4);
}

RUN_UNITS(UNIT(arrays_keep_their_items_as_they_grow),
          UNIT(arrays_refuse_more_rows_than_ids_can_number), UNIT(maps_tell_both_keys_apart),
          UNIT(maps_keep_changes_while_they_grow), UNIT(arena_blocks_are_aligned_and_apart),
          UNIT(equal_strings_share_one_copy), UNIT(sorting_is_stable),
          UNIT(a_few_runs_merge_stably), UNIT(an_id_table_offers_every_id_of_a_hash),
          UNIT(text_sorts_by_unsigned_bytes), UNIT(keys_order_as_their_numbers),
          UNIT(upper_bound_counts_ties))
