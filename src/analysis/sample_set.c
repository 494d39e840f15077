#include "analysis/sample_set.h"

#include <endian.h>
#include <inttypes.h>
#include <lzma.h>

#include "analysis/pace.h"

static const char MAGIC[] = "sampset1";

enum {
  WORD = 8,
  HEADER_WORDS = 2,
  ENTRY_WORDS = 3,
  CHECKSUM_BATCH = 1 << 18,
  LEAST_BATCH = 1 << 16
};
enum { HEADER_SIZE = HEADER_WORDS * WORD, ENTRY_SIZE = ENTRY_WORDS * WORD };

// Merges the samples that were added into the entries.
static void merge_added(set_builder *b) {
  sort_pairs(&b->added, &(sorter){0});
  vec_fill_to(&b->blob, HEADER_WORDS, 0);
  size_t most = b->blob.count + b->added.count * ENTRY_WORDS;
  u64_vec merged = {mem_resize(NULL, most, WORD), 0, most};
  uint64_t *out = merged.items + HEADER_WORDS;
  const uint64_t *old = b->blob.items + HEADER_WORDS, *old_end = b->blob.items + b->blob.count;
  for (size_t i = 0, steps = 0; i < b->added.count || old < old_end;) {
    checkpoint_at(++steps);
    uint64_t id = i < b->added.count ? b->added.items[i].key : NO_ID, count = 0;
    int64_t weight = 0;
    if (old < old_end && le64toh(old[0]) <= id) {
      id = le64toh(*old++);
      count = le64toh(*old++);
      weight = (int64_t)le64toh(*old++);
    }
    for (; i < b->added.count && b->added.items[i].key == id; i++, count++) {
      if (__builtin_add_overflow(weight, (int64_t)b->added.items[i].value, &weight)) {
        fail(FAIL_USAGE, "the weights overflow a 64-bit integer");
      }
    }
    *out++ = htole64(id);
    *out++ = htole64(count);
    *out++ = htole64((uint64_t)weight);
  }
  merged.count = (size_t)(out - merged.items);
  vec_free(&b->blob);
  b->blob = merged;
  b->added.count = 0;
}

void sample_set_add(set_builder *b, int64_t callsite_id, int64_t weight) {
  if (callsite_id < 0 || callsite_id >= NO_ID) {
    fail(FAIL_USAGE, "%" PRId64 " is not a callsite id", callsite_id);
  }
  vec_push(&b->added, (pair){(uint64_t)callsite_id, (uint64_t)weight});
  // Waiting for as many samples as there are entries keeps the whole work linear.
  if (b->added.count >= max_u64(LEAST_BATCH, b->blob.count / ENTRY_WORDS)) merge_added(b);
}

static uint64_t checksum(span set) {
  uint64_t crc = 0;
  for (size_t at = HEADER_SIZE; at < set.size; at += CHECKSUM_BATCH) {
    checkpoint();
    crc = lzma_crc64((const uint8_t *)set.at + at, min_u64(set.size - at, CHECKSUM_BATCH), crc);
  }
  return crc;
}

span sample_set_encode(set_builder *b) {
  merge_added(b);
  vec_free(&b->added);
  span set = {(const char *)b->blob.items, b->blob.count * WORD};
  memcpy(b->blob.items, MAGIC, WORD);
  b->blob.items[1] = htole64(checksum(set));
  return set;
}

static uint64_t word_at(span set, size_t index) {
  return load_u64(set.at + index * WORD, HOST_IS_BIG_ENDIAN);
}

void sample_set_check(span set) {
  if (set.size < HEADER_SIZE || memcmp(set.at, MAGIC, WORD) != 0) {
    fail(FAIL_USAGE, "malformed sample set: make one with sample_set(callsite_id [, weight])");
  }
  if ((set.size - HEADER_SIZE) % ENTRY_SIZE || word_at(set, 1) != checksum(set)) {
    fail(FAIL_USAGE, "malformed sample set: it was cut or changed after sample_set() made it");
  }
}

size_t sample_set_count(span set) { return (set.size - HEADER_SIZE) / ENTRY_SIZE; }

cost sample_set_entry(span set, size_t index, size_t callsite_count) {
  size_t first = HEADER_WORDS + index * ENTRY_WORDS;
  uint64_t id = word_at(set, first);
  if (id >= callsite_count) {
    fail(FAIL_USAGE, "the sample set has callsite %" PRIu64 ", but this trace has only %zu", id,
         callsite_count);
  }
  return (cost){.callsite = (uint32_t)id,
                .samples = (int64_t)word_at(set, first + 1),
                .weight = (int64_t)word_at(set, first + 2)};
}
