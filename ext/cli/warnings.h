// What a person must know before believing an answer: a line of each kind, on standard error.
#ifndef CLI_WARNINGS_H
#define CLI_WARNINGS_H

#include "choice.h"

// Returns the files of a set that could not be read. Fails instead if the command line names one of
// them, if that is all of them, and under --fail-over.
const result *tolerate_bad_files(const request *r);

// The same, with a warning.
void warn_of_bad_files(const request *r);

// Losses, and much that is unnamed or cut short in the chosen samples.
void warn_of_problems(const choice *c);

// Fails if the trace has no samples.
void require_samples(const choice *c);

#endif
