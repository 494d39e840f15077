#include "io/window.h"

#include "base/fail.h"

enum { READ_AHEAD = 256 << 10, READ_STEP = 4 << 20 };

void window_fill(window *w, uint64_t offset, uint64_t size) {
  // Reading ahead in proportion keeps the cost linear when each request is a little further on.
  uint64_t wanted_end = range_end(offset, size + max_u64(READ_AHEAD, size / 4));
  uint64_t end = source_reach(w->input, wanted_end);
  size_t room = end > offset ? end - offset : 0;
  vec_reserve(&w->bytes, room + 1);

  size_t kept = 0;
  if (offset >= w->start && offset - w->start < w->bytes.count) {
    kept = min_u64(w->bytes.count - (offset - w->start), room);
    if (offset > w->start) memmove(w->bytes.items, w->bytes.items + (offset - w->start), kept);
  }
  w->start = offset;
  w->bytes.count = kept;
  w->at_end = false;
  while (w->bytes.count < room) {
    checkpoint();
    size_t had = w->bytes.count, step = min_u64(room - had, READ_STEP);
    source_read(w->input, offset + had, w->bytes.items + had, step);
    w->bytes.count += step;
  }
  w->at_end = end < wanted_end;
}
