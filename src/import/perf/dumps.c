#include "import/perf/dumps.h"

// A glimpse holds the tail of one record, a few small ones, and the head of the next.
enum { GLIMPSE_SIZE = 1024 - 2 * sizeof(uint64_t), GLIMPSE_COUNT = 1024 };

typedef struct glimpse {
  const source *source;
  uint64_t offset;
  uint8_t bytes[GLIMPSE_SIZE];
} glimpse;

static glimpse *slot_for(const dump_reader *d, uint64_t offset) {
  return &d->glimpses[offset / LEAST_DUMP_SIZE % GLIMPSE_COUNT];
}

static const uint8_t *within(const glimpse *g, const source *s, uint64_t offset, size_t size) {
  bool holds = g->source == s && size <= GLIMPSE_SIZE && offset - g->offset <= GLIMPSE_SIZE - size;
  return holds ? g->bytes + (offset - g->offset) : NULL;
}

const uint8_t *dumps_peek(const dump_reader *d, const source *s, uint64_t offset, size_t size) {
  if (!d->glimpses) return NULL;
  const uint8_t *bytes = within(slot_for(d, offset), s, offset, size);
  return bytes ? bytes : within(slot_for(d, offset - GLIMPSE_SIZE), s, offset, size);
}

void dumps_confirm(dump_reader *d) {
  if (d->unconfirmed) source_confirm(d->unconfirmed);
  d->unconfirmed = NULL;
}

static bool read_directly(dump_reader *d, source *s, uint64_t offset, void *into, size_t size) {
  const file *shared = source_share(s, offset, size);
  if (!shared) return false;
  if (d->unconfirmed != s) dumps_confirm(d);
  d->unconfirmed = s;
  source_read_shared(shared, offset, into, size);
  return true;
}

static const uint8_t *look_at(dump_reader *d, source *s, uint64_t offset, size_t size) {
  const uint8_t *known = dumps_peek(d, s, offset, size);
  if (known) return known;
  if (!d->glimpses) d->glimpses = mem_alloc(GLIMPSE_COUNT, sizeof *d->glimpses);
  glimpse *g = slot_for(d, offset);
  if (!read_directly(d, s, offset, g->bytes, GLIMPSE_SIZE)) return NULL;
  g->source = s;
  g->offset = offset;
  return g->bytes;
}

const uint8_t *dumps_read_head(dump_reader *d, source *s, uint64_t offset) {
  return look_at(d, s, offset, DUMP_HEAD_SIZE);
}

const uint8_t *dumps_read_ends(dump_reader *d, source *s, uint64_t offset, size_t size) {
  vec_fill_to(&d->record, size, 0);
  const uint8_t *part = dumps_read_head(d, s, offset);
  if (!part) return NULL;
  memcpy(d->record.items, part, DUMP_HEAD_SIZE);
  part = look_at(d, s, offset + size - DUMP_TAIL_SIZE, DUMP_TAIL_SIZE);
  if (!part) return NULL;
  memcpy(d->record.items + size - DUMP_TAIL_SIZE, part, DUMP_TAIL_SIZE);
  return d->record.items;
}

const uint8_t *dumps_read_whole(dump_reader *d, source *s, uint64_t offset, size_t size) {
  vec_fill_to(&d->record, size, 0);
  return read_directly(d, s, offset, d->record.items, size) ? d->record.items : NULL;
}

void dumps_free(dump_reader *d) {
  dumps_confirm(d);
  mem_free(d->glimpses);
  d->glimpses = NULL;
  vec_free(&d->record);
}
