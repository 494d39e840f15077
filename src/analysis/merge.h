// Folds the costs of many profiles into one, on which any analysis can then run. A frame of it is a
// function, or a chain of source lines, and has no address. So its size follows the distinct stacks
// and not the number of files. It lives in one region.
#ifndef ANALYSIS_MERGE_H
#define ANALYSIS_MERGE_H

#include "analysis/costs.h"

typedef struct merge merge;

// Of the question, only its set and the fields on inlining, self cost and runs count. It is copied.
merge *merge_open(const question *q, const symbol_options *options);
bool merge_serves(const merge *m, const question *q);

// What to prepare a file's catalog for.
question merge_question_for(const merge *m, const profile *p);

// Adds the file with that number. FAIL_USAGE, with nothing added, if the sample set has a callsite
// that the file has not. The order of the files decides that of ties.
void merge_add(merge *m, const catalog *from, uint32_t number);

// After the last file. Interruptible.
void merge_finish(merge *m);

// Changes the question into one that gives the same answer there.
const catalog *merge_catalog(const merge *m, question *q);

#endif
