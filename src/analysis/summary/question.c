#include "analysis/summary/question.h"

#include "base/map.h"

uint64_t question_samples_hash(const question *q) {
  bool tests_stacks = q->selection.keys & TERMS_THAT_TEST_STACKS;
  return hash_pair(selection_hash(&q->selection), (tests_stacks ? q->inlining + 1U : 0) << 3 |
                                                      q->by_threads << 2 | q->by_run << 1 |
                                                      q->by_labels);
}

uint64_t question_hash(const question *q, uint64_t samples_hash) {
  uint64_t hash = hash_pair(samples_hash, q->is_among_many << 26 | q->for_total_gate << 25 |
                                              q->spans_builds << 24 | q->shape << 16 |
                                              q->keys << 8 | q->inlining);
  return q->only ? hash_pair(hash, hash_bytes(q->only, strlen(q->only))) : hash;
}
