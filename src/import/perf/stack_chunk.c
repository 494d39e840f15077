#include "import/perf/stack_chunk.h"

#include "builder/stack_series.h"

enum { ENTRIES_PER_CHECKPOINT = 16, DUMP_BYTES_PER_WEIGHT = 8 };

// Leaves out the outer addresses that the series' last stack had too.
static void keep_stack(stack_chunk *c, chunk_entry *e, u64_vec *last) {
  const stack_decoder *d = &c->decoder;
  size_t count = d->addresses.count, depth = count + d->outline.repeated, outermost = 0;
  size_t same =
      series_follow(last, count ? &vec_last(&d->addresses) : NULL, -1, d->outline.repeated, depth);
  for (size_t i = d->segments.count; !outermost && i-- > 0;) {
    outermost = depth - d->segments.items[i].first;
  }
  // The calling thread may put another in its place.
  last->count = d->outline.may_have_jit_rules ? 0 : outermost;
  e->outline = d->outline;
  e->outline.repeated = (uint32_t)min_u64(same, outermost);
  e->outline.address_count = (uint32_t)(depth - e->outline.repeated);
  vec_append(&c->addresses, d->addresses.items, e->outline.address_count);
  for (size_t i = 0; i < d->segments.count; i++) vec_push(&c->segments, d->segments.items[i]);
}

// Returns false if the sample needs a later record.
static bool decode_entry(stack_chunk *c, chunk_entry *e, u64_vec *last) {
  const stack_layout *layout = &c->layouts.items[e->layout];
  if (e->file) {
    vec_reserve(&c->body, e->size);
    source_read_shared(e->file, record_offset(e->place.record) + RECORD_HEADER_SIZE, c->body.items,
                       e->size);
  }
  reader body =
      reader_of(e->file ? c->body.items : c->bodies.items + c->bodies_used, e->size, layout->swap);
  perf_sample fields;
  perf_sample_parse(&layout->attr, &body, &fields);
  sample_to_decode s = {layout, &fields, e->leaf, e->place.user};
  uint64_t cookie;
  if (decode_callchain(&c->decoder, &s, last, &cookie)) return false;
  decode_finish(&c->decoder, &s);
  keep_stack(c, e, last);
  return true;
}

static void decode_entries(void *context) {
  stack_chunk *c = context;
  c->decoder.unwinder = c->unwinders ? &c->unwinders[c->task.lane] : NULL;
  vec_reserve(&c->addresses, 1);
  vec_reserve(&c->segments, 1);
  for (; c->decoded < c->entries.count; c->decoded++) {
    if (c->decoded % ENTRIES_PER_CHECKPOINT == 0) checkpoint();
    chunk_entry *e = &c->entries.items[c->decoded];
    u64_vec *last = &c->last[e->utid % SERIES_COUNT];
    if (!e->is_left) e->is_left = !decode_entry(c, e, last);
    if (e->is_left) last->count = 0;
    if (!e->file) c->bodies_used += e->size;
  }
}

stack_chunk *stack_chunk_create(void) {
  stack_chunk *c = mem_alloc(1, sizeof *c);
  c->task.job = (job){decode_entries, c};
  vec_reserve(&c->bodies, 1);
  return c;
}

void stack_chunk_free(stack_chunk *c) {
  region_destroy(c->task.memory);
  vec_free(&c->entries);
  vec_free(&c->layouts);
  vec_free(&c->bodies);
  mem_free(c);
}

void stack_chunk_empty(stack_chunk *c) {
  c->entries.count = c->layouts.count = c->bodies.count = c->weight = 0;
  c->taken = c->addresses_taken = c->segments_taken = 0;
  c->decoded = c->bodies_used = c->addresses.count = c->segments.count = 0;
  for (size_t i = 0; i < SERIES_COUNT; i++) c->last[i].count = 0;
}

void stack_chunk_add(stack_chunk *c, const chunk_entry *entry, const stack_layout *layout,
                     const uint8_t *body) {
  if (!c->layouts.count || vec_last(&c->layouts).event != layout->event) {
    vec_push(&c->layouts, *layout);
  }
  vec_push(&c->entries, *entry);
  vec_last(&c->entries).layout = vec_last_id(&c->layouts);
  if (body) vec_append(&c->bodies, body, entry->size);
  c->weight += sizeof *entry + (body ? entry->size : entry->size / DUMP_BYTES_PER_WEIGHT);
}
