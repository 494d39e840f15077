#include "base/sort.h"

enum {
  DIGIT_BITS = 11,
  BUCKETS = 1 << DIGIT_BITS,
  BATCH = 1 << 14,  // Pairs between checkpoints.
  SHORT = 32,       // Up to here, insertion sort wins.
  FEW_RUNS = 8,     // Up to here, merging the parts that are in order does.
};

// Both sorts are passes that copy the pairs to `spare`, which then takes their place.
typedef struct sort_progress {
  pair *spare;
  size_t done;  // Pairs that the current pass has handled.
  // Radix sort:
  uint64_t unsorted_bits;  // Where keys differ, and no pass has been yet.
  bool counted;
  size_t buckets[BUCKETS];
  // Merge sort:
  size_t run, left, right;
} progress;

static progress *begin(const pair_vec *pairs, sorter *s) {
  s->progress = mem_alloc(1, sizeof(progress));
  s->progress->spare = mem_resize(NULL, pairs->count, sizeof(pair));
  return s->progress;
}

static void end_pass(pair_vec *pairs, progress *p) {
  pair *sorted = p->spare;
  p->spare = pairs->items;
  p->done = 0;
  pairs->items = sorted;
  pairs->capacity = pairs->count;
}

void sort_abandon(sorter *s) {
  if (!s->progress) return;
  mem_free(s->progress->spare);
  mem_free(s->progress);
  s->progress = NULL;
}

static void insertion_sort(pair *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    pair moved = items[i];
    size_t at = i;
    for (; at > 0 && items[at - 1].key > moved.key; at--) items[at] = items[at - 1];
    items[at] = moved;
  }
}

// Merges the pairs from `start` to `end` into those before them. Both parts are in order.
static void merge_run(pair *items, size_t start, size_t end, pair *spare) {
  memcpy(spare, items + start, (end - start) * sizeof *items);
  for (size_t left = start, right = end - start; right > 0;) {
    bool take_left = left > 0 && items[left - 1].key > spare[right - 1].key;
    items[--end] = take_left ? items[--left] : spare[--right];
  }
}

// Returns false, having done nothing, if there are too many.
static bool merge_few_runs(pair_vec *pairs) {
  size_t ends[FEW_RUNS], runs = 0;
  for (size_t i = 1; i <= pairs->count; i++) {
    if (i < pairs->count && pairs->items[i].key >= pairs->items[i - 1].key) continue;
    if (runs == FEW_RUNS) return false;
    ends[runs++] = i;
  }
  if (runs < 2) return true;
  pair *spare = mem_resize(NULL, pairs->count - ends[0], sizeof *spare);
  for (size_t i = 1; i < runs; i++) merge_run(pairs->items, ends[i - 1], ends[i], spare);
  mem_free(spare);
  return true;
}

// 0 if the pairs are in order.
static uint64_t bits_to_sort(const pair_vec *pairs) {
  uint64_t bits = 0;
  bool unordered = false;
  for (size_t i = 1; i < pairs->count; i++) {
    bits |= pairs->items[i].key ^ pairs->items[0].key;
    unordered |= pairs->items[i].key < pairs->items[i - 1].key;
  }
  return unordered ? bits : 0;
}

static void radix_batch(pair_vec *pairs, progress *p) {
  int shift = __builtin_ctzll(p->unsorted_bits);
  const pair *from = pairs->items + p->done;
  size_t count = min_u64(BATCH, pairs->count - p->done);
  pair *to = p->spare;
  if (p->counted) {
    for (size_t i = 0; i < count; i++) to[p->buckets[(from[i].key >> shift) % BUCKETS]++] = from[i];
  } else {
    for (size_t i = 0; i < count; i++) p->buckets[(from[i].key >> shift) % BUCKETS]++;
  }
  p->done += count;
  if (p->done < pairs->count) return;
  if (p->counted) {
    end_pass(pairs, p);
    p->unsorted_bits &= ~((uint64_t)(BUCKETS - 1) << shift);
    memset(p->buckets, 0, sizeof p->buckets);
  } else {
    for (size_t i = 0, start = 0; i < BUCKETS; i++) {
      size_t size = p->buckets[i];
      p->buckets[i] = start;
      start += size;
    }
    p->done = 0;
  }
  p->counted = !p->counted;
}

void sort_pairs(pair_vec *pairs, sorter *s) {
  sorter own = {0};
  sorter *state = s ? s : &own;
  if (pairs->count <= SHORT) {
    insertion_sort(pairs->items, pairs->count);
    return;
  }
  if (!state->progress) {
    if (pairs->count <= BATCH && merge_few_runs(pairs)) return;
    uint64_t bits = bits_to_sort(pairs);
    if (!bits) return;
    begin(pairs, state)->unsorted_bits = bits;
  }
  while (state->progress->unsorted_bits) {
    if (s) checkpoint();
    radix_batch(pairs, state->progress);
  }
  sort_abandon(state);
}

// Merges neighbouring runs of `p->run` pairs. `left` and `right` count what each has given.
static void merge_batch(pair_vec *pairs, progress *p) {
  const pair *from = pairs->items;
  for (size_t stop = min_u64(p->done + BATCH, pairs->count); p->done < stop; p->done++) {
    if (p->left + p->right == 2 * p->run) p->left = p->right = 0;
    size_t start = p->done - p->left - p->right;
    size_t left = start + p->left, right = start + p->run + p->right;
    bool take_left =
        p->left < p->run &&
        (p->right == p->run || right >= pairs->count || from[left].key == from[right].key ||
         strcmp(key_text(from[left].key), key_text(from[right].key)) <= 0);
    p->spare[p->done] = from[take_left ? left : right];
    ++*(take_left ? &p->left : &p->right);
  }
  if (p->done < pairs->count) return;
  end_pass(pairs, p);
  p->run *= 2;
  p->left = p->right = 0;
}

void sort_pairs_by_text(pair_vec *pairs, sorter *s) {
  sorter own = {0};
  sorter *state = s ? s : &own;
  if (!state->progress) begin(pairs, state)->run = 1;
  while (state->progress->run < pairs->count) {
    if (s) checkpoint();
    merge_batch(pairs, state->progress);
  }
  sort_abandon(state);
}

size_t pairs_upper_bound(const pair *pairs, size_t count, uint64_t key) {
  size_t low = 0;
  while (count > 0) {
    size_t half = count / 2;
    bool beyond = pairs[low + half].key <= key;
    low += beyond ? half + 1 : 0;
    count = beyond ? count - half - 1 : half;
  }
  return low;
}
