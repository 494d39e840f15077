// Stands in for the allocator and for file calls throughout the process, libraries included, and
// makes a chosen call fail.
#ifndef FAULTS_SHORTAGE_H
#define FAULTS_SHORTAGE_H

#include "base/types.h"

typedef enum {
  SHORT_OF_MEMORY,
  SHORT_OF_SQLITE_MEMORY,
  SHORT_OF_READS,
  SHORT_OF_DESCRIPTORS,
  SHORT_OF_DISK,
  SHORTAGE_COUNT
} shortage;

typedef enum {
  ONCE,
  LASTING,  // Every call after the chosen one fails too.
  // As under a cap on memory: only allocations that raise the statement's peak count, and after the
  // chosen one all of those fail.
  CAPPED,
  DURATION_COUNT
} duration;

enum { SITE_DEPTH = 32 };

typedef struct {
  shortage kind;
  duration duration;
  _Atomic bool armed;
  long spared;  // Chosen calls that were a fragile library's, and did not fail.
  _Atomic long calls;
  long chosen;
  void *site[SITE_DEPTH];  // The stack of the chosen call.
} injection;

// Call it before SQLite is first used.
void shortage_install(injection *chosen);

// Starts or stops counting and failing calls.
void shortage_arm(bool armed);

// Blocks that are not SQLite's, and descriptors. Under AddressSanitizer, which finds leaks itself,
// only descriptors.
long resources_in_use(void);

#endif
