// A sample set: how many samples, of what weight, each of some callsites has. SQL carries it as a
// blob, which may be stored and read by another process:
//
//   8 bytes   "sampset1"
//   8 bytes   the CRC-64 of the rest
//   entries   callsite, samples and weight, by rising callsite
//
// Numbers are 64 bits, little-endian.
#ifndef ANALYSIS_SAMPLE_SET_H
#define ANALYSIS_SAMPLE_SET_H

#include "base/sort.h"
#include "profile/profile.h"

// A zeroed one is empty.
typedef struct {
  u64_vec blob;    // The set so far, without its header's content.
  pair_vec added;  // Callsites and weights that are not yet in it.
} set_builder;

// Adds one sample. A callsite that no trace can have is FAIL_USAGE, and so is an overflow, here or
// in sample_set_encode(). Both are interruptible, and after any failure the builder holds no set.
void sample_set_add(set_builder *b, int64_t callsite_id, int64_t weight);

// The blob, which the builder owns.
span sample_set_encode(set_builder *b);

// FAIL_USAGE unless the bytes are a set. Interruptible.
void sample_set_check(span set);

// These two take a checked set. A callsite that is not below `callsite_count` is FAIL_USAGE.
size_t sample_set_count(span set);
cost sample_set_entry(span set, size_t index, size_t callsite_count);

#endif
