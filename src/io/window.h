// A buffer that moves forward through a source, for files that are one long run of fields. Set
// `input` in a zeroed one.
#ifndef IO_WINDOW_H
#define IO_WINDOW_H

#include "io/source.h"

typedef struct {
  source *input;
  byte_vec bytes;
  uint64_t start;  // The offset of `bytes`.
  bool at_end;     // The source ends where they do.
} window;

// Interruptible.
void window_fill(window *w, uint64_t offset, uint64_t size);

// The bytes from `offset` on: at least `size` of them, unless the source ends first. They are valid
// until the next call. Interruptible.
static inline reader window_at(window *w, uint64_t offset, uint64_t size) {
  uint64_t end = w->start + w->bytes.count;
  if (offset < w->start || offset > end || (size > end - offset && !w->at_end)) {
    window_fill(w, offset, size);
  }
  size_t skipped = offset - w->start;
  return reader_of(w->bytes.items + skipped, w->bytes.count - skipped, false);
}

#endif
