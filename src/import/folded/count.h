// The counts of folded stacks: decimal numbers, kept exact and read alike in every locale.
#ifndef IMPORT_FOLDED_COUNT_H
#define IMPORT_FOLDED_COUNT_H

#include "base/reader.h"

// `digits` times ten to the power of `exponent`. A fraction's digits do not end in 0.
typedef struct {
  int64_t digits;
  int exponent;
} folded_count;

// Takes 12, -3, 0.25 and 1e+06.
bool count_parse(span word, folded_count *count);

// The count times ten to the power of `decimals`, rounded. The caller knows that it fits.
int64_t count_scaled(folded_count count, int decimals);

// Roughly, and without its sign.
double count_size(folded_count count);

#endif
