#include "analysis/sample_set.h"

#include <endian.h>
#include <inttypes.h>
#include <lzma.h>

#include "analysis/pace.h"
#include "base/sort.h"

static const char MAGIC[] = "sampset1";

enum { WORD = 8, HEADER_WORDS = 2, ENTRY_WORDS = 3, CHECKSUM_BATCH = 1 << 18 };
enum { HEADER_SIZE = HEADER_WORDS * WORD, ENTRY_SIZE = ENTRY_WORDS * WORD };

void sample_set_add(set_builder *b, int64_t callsite_id, int64_t weight) {
  if (callsite_id < 0 || callsite_id >= NO_ID) {
    fail(FAIL_USAGE, "%" PRId64 " is not a callsite id", callsite_id);
  }
  uint32_t *slot = map_slot(&b->by_callsite, (uint64_t)callsite_id, 0);
  if (*slot == NO_ID) {
    vec_push(&b->costs, (cost){.callsite = (uint32_t)callsite_id});
    *slot = vec_last_id(&b->costs);
  }
  cost *sum = &b->costs.items[*slot];
  sum->samples++;
  if (__builtin_add_overflow(sum->weight, weight, &sum->weight)) {
    fail(FAIL_USAGE, "the weights overflow a 64-bit integer");
  }
}

static uint64_t checksum(span set) {
  uint64_t crc = 0;
  for (size_t at = HEADER_SIZE; at < set.size; at += CHECKSUM_BATCH) {
    checkpoint();
    crc = lzma_crc64((const uint8_t *)set.at + at, min_u64(set.size - at, CHECKSUM_BATCH), crc);
  }
  return crc;
}

span sample_set_encode(const set_builder *b) {
  pair_vec order = {0};
  vec_reserve(&order, b->costs.count);
  for (size_t i = 0; i < b->costs.count; i++) {
    checkpoint_at(i);
    vec_push(&order, (pair){b->costs.items[i].callsite, i});
  }
  sort_pairs(&order, &(sorter){0});

  uint64_t *words = mem_alloc(HEADER_WORDS + order.count * ENTRY_WORDS, WORD);
  uint64_t *at = words + HEADER_WORDS;
  for (size_t i = 0; i < order.count; i++) {
    checkpoint_at(i);
    const cost *entry = &b->costs.items[order.items[i].value];
    *at++ = htole64(entry->callsite);
    *at++ = htole64((uint64_t)entry->samples);
    *at++ = htole64((uint64_t)entry->weight);
  }
  span set = {(const char *)words, HEADER_SIZE + order.count * ENTRY_SIZE};
  memcpy(words, MAGIC, WORD);
  words[1] = htole64(checksum(set));
  vec_free(&order);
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
