// Turns the addresses of samples into frames, through a cache that outlasts most changes
// to mappings and JIT code. Addresses wait for each other, so that the tables' cache
// lines can be fetched ahead. Results depend neither on the cache nor on how long they wait.
#ifndef BUILDER_FRAME_FINDER_H
#define BUILDER_FRAME_FINDER_H

#include "builder/builder.h"

typedef enum { REALM_USER, REALM_KERNEL, REALM_OTHER } realm;

// When and where addresses were seen.
typedef struct {
  size_t sample_index;
  uint32_t upid;  // May be NO_ID.
  int64_t ts;
  range_map user, kernel;
} sample_setting;

typedef struct frame_finder frame_finder;

// `frames` takes the results of finder_add(). Its owner may empty it after finder_settle().
frame_finder *finder_create(builder *b, id_vec *frames);

void finder_free(frame_finder *f);

// Says what the addresses of the next calls mean. Interruptible.
void finder_enter(frame_finder *f, const sample_setting *now);

// Never 0. While it stays the same, so does the frame of each address in the realm.
uint32_t finder_version(const frame_finder *f, realm where);

// Asks for a frame for each address. They are appended by finder_settle() at the latest.
void finder_add(frame_finder *f, realm where, const uint64_t *addresses, size_t count);

// Interruptible.
void finder_settle(frame_finder *f);

// One frame, at once. Interruptible.
uint32_t finder_frame(frame_finder *f, realm where, uint64_t address);

#endif
