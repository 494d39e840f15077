#include "import/perf/auxtrace/streams.h"

// Recorders pad a payload to this many bytes, and count the padding in its size.
enum { PAYLOAD_ALIGNMENT = 8 };
enum { RECORDS_PER_STEP = 4096 };

static uint64_t payload_end(const aux_payload *p) { return p->start + p->bytes.size; }

void aux_add_payload(aux_streams *s, int64_t cpu, int64_t tid, const aux_payload *payload) {
  if (cpu != NO_VALUE) tid = NO_VALUE;
  uint32_t *id = map_slot(&s->by_owner, (uint64_t)cpu, (uint64_t)tid);
  if (*id == NO_ID) {
    vec_push(&s->all, (aux_stream){.cpu = cpu, .tid = tid});
    *id = vec_last_id(&s->all);
  }
  aux_payload added = *payload;
  added.bytes.size = range_end(added.start, added.bytes.size) - added.start;
  if (!added.bytes.size) return;
  aux_stream *stream = &s->all.items[*id];
  vec_push(&stream->payload_order, (pair){added.start, stream->payloads.count});
  vec_push(&stream->payloads, added);
}

static void count_absent(stats *counts, const aux_chunk *record, uint64_t size) {
  stat_id id = record->flags & AUX_OVERWRITE ? STAT_aux_overwritten_bytes : STAT_aux_missing_bytes;
  if (size) stats_add(counts, id, size, record->record_offset);
}

static uint32_t find_stream(const aux_streams *s, const aux_chunk *record) {
  uint32_t id = map_get(&s->by_owner, (uint64_t)record->cpu, (uint64_t)NO_VALUE);
  if (id == NO_ID) id = map_get(&s->by_owner, (uint64_t)NO_VALUE, (uint64_t)record->tid);
  if (id != NO_ID || s->all.count != 1) return id;
  // A record that does not say whose it is can only be the one stream's.
  return (s->all.items[0].cpu == NO_VALUE ? record->tid : record->cpu) == NO_VALUE ? 0 : NO_ID;
}

static void route_record(aux_streams *s, stats *counts, uint32_t index) {
  aux_chunk *record = &s->records.items[index];
  record->order = index;
  record->stream = find_stream(s, record);
  if (record->stream == NO_ID) {
    count_absent(counts, record, record->size);
  } else {
    aux_stream *stream = &s->all.items[record->stream];
    vec_push(&stream->record_order, (pair){record->start, index});
    stream->last_record = index;
  }
}

// Adds a payload that starts no earlier than the others, and trims the last if the two overlap.
static void add_apart(aux_payloads *apart, const aux_payload *next, stats *counts) {
  if (!next->bytes.size) return;
  if (apart->count && next->start < payload_end(&vec_last(apart))) {
    aux_payload *last = &vec_last(apart);
    uint64_t overlap = min_u64(payload_end(last) - next->start, next->bytes.size);
    if (overlap >= PAYLOAD_ALIGNMENT)
      stats_add(counts, STAT_aux_repeated_bytes, overlap, next->record_offset);
    if (payload_end(next) < payload_end(last)) return;
    // The earlier one gives way, since its end may be padding.
    last->bytes.size = next->start - last->start;
    if (!last->bytes.size) apart->count--;
  }
  vec_push(apart, *next);
}

static void separate_payloads(aux_pairing *p, aux_stream *stream, stats *counts) {
  const pair_vec *order = &stream->payload_order;
  if (!p->payloads_done) sort_pairs(&stream->payload_order, &p->sorter);
  while (p->payloads_done < order->count) {
    add_apart(&p->apart, &stream->payloads.items[order->items[p->payloads_done++].value], counts);
    checkpoint();
  }
  vec_free(&stream->payloads);
  stream->payloads = p->apart;
  p->separated = true;
}

// What is known of bytes that have no AUX record of their own.
static aux_chunk unannounced(const aux_streams *s, uint32_t id, const aux_chunk *neighbour) {
  const aux_stream *stream = &s->all.items[id];
  return (aux_chunk){.ts = NO_VALUE,
                     .cpu = stream->cpu,
                     .tid = stream->tid,
                     .stream = id,
                     .utid = NO_ID,
                     .starts_before = neighbour ? neighbour->starts_before : NO_ID,
                     .order = neighbour ? neighbour->order : NO_ID,
                     .flags = neighbour ? neighbour->flags & (AUX_RAW | AUX_OVERWRITE) : 0};
}

// A walk along one stream, which has come as far as `at`.
typedef struct {
  aux_streams *streams;
  const aux_stream *stream;
  stats *counts;
  size_t payload;
  uint64_t at;
} walk;

// Moves past the next run of saved bytes before `end`, and returns its size.
static uint64_t next_run(walk *w, uint64_t end, aux_chunk *run) {
  run->size = 0;
  for (; w->payload < w->stream->payloads.count; w->payload++) {
    const aux_payload *p = &w->stream->payloads.items[w->payload];
    if (payload_end(p) <= w->at) continue;
    uint64_t from = max_u64(w->at, p->start);
    if (from >= end || (run->size && from > w->at)) break;
    if (!run->size) run->start = from, run->record_offset = p->record_offset;
    w->at = min_u64(end, payload_end(p));
    run->size = w->at - run->start;
    if (w->at == end) break;
  }
  return run->size;
}

static void add_unannounced(walk *w, uint64_t end, aux_chunk run) {
  while (next_run(w, end, &run)) {
    if (run.size < PAYLOAD_ALIGNMENT) continue;
    stats_add(w->counts, STAT_aux_unannounced_bytes, run.size, run.record_offset);
    vec_push(&w->streams->chunks, run);
  }
}

static void add_announced(walk *w, const aux_chunk *record) {
  uint64_t end = record->start + record->size;
  uint64_t repeated = w->at > record->start ? min_u64(w->at, end) - record->start : 0;
  if (repeated) stats_add(w->counts, STAT_aux_repeated_bytes, repeated, record->record_offset);
  uint64_t absent = record->size - repeated;
  w->at = max_u64(w->at, record->start);
  aux_chunk run = *record;
  if (w->stream->cpu != NO_VALUE) run.cpu = w->stream->cpu;
  while (next_run(w, end, &run)) {
    absent -= run.size;
    run.misalignment = (run.start - record->start) % 16;
    vec_push(&w->streams->chunks, run);
  }
  count_absent(w->counts, record, absent);
  w->at = max_u64(w->at, end);
}

static void pair_stream(aux_streams *s, uint32_t id, stats *counts) {
  aux_stream *stream = &s->all.items[id];
  aux_pairing *p = &s->pairing;
  const pair_vec *order = &stream->record_order;
  if (!p->separated) separate_payloads(p, stream, counts);
  if (!p->records_done) sort_pairs(&stream->record_order, &p->sorter);
  walk w = {s, stream, counts, p->payload, p->at};
  while (p->records_done < order->count) {
    const aux_chunk *record = &s->records.items[order->items[p->records_done++].value];
    add_unannounced(&w, record->start, unannounced(s, id, record));
    add_announced(&w, record);
    p->payload = w.payload;
    p->at = w.at;
    checkpoint();
  }
  const aux_chunk *last = order->count ? &s->records.items[vec_last(order).value] : NULL;
  add_unannounced(&w, UINT64_MAX, unannounced(s, id, last));
}

// Lays the payloads out in file order, a byte apart so that none continues another.
static void lay_out_snapshots(aux_streams *s, uint32_t id) {
  aux_stream *stream = &s->all.items[id];
  aux_chunk chunk = unannounced(s, id, &s->records.items[stream->last_record]);
  for (size_t i = 0; i < stream->payloads.count; i++) {
    aux_payload *p = &stream->payloads.items[i];
    p->start = chunk.start;
    chunk.size = p->bytes.size;
    chunk.record_offset = p->record_offset;
    vec_push(&s->chunks, chunk);
    chunk.start += chunk.size + 1;
  }
}

bool aux_pair(aux_streams *s, stats *counts, bool offsets_wrap) {
  if (s->records_routed < s->records.count) {
    size_t end = min_u64(s->records.count, s->records_routed + RECORDS_PER_STEP);
    while (s->records_routed < end) route_record(s, counts, (uint32_t)s->records_routed++);
    return true;
  }
  if (s->streams_paired == s->all.count) {
    vec_free(&s->records);
    return false;
  }
  uint32_t id = (uint32_t)s->streams_paired;
  aux_stream *stream = &s->all.items[id];
  if (offsets_wrap && stream->record_order.count &&
      s->records.items[stream->last_record].flags & AUX_OVERWRITE) {
    lay_out_snapshots(s, id);
  } else {
    pair_stream(s, id, counts);
  }
  stream->first_chunk = id ? stream[-1].first_chunk + stream[-1].chunk_count : 0;
  stream->chunk_count = s->chunks.count - stream->first_chunk;
  vec_free(&stream->payload_order);
  vec_free(&stream->record_order);
  s->pairing = (aux_pairing){0};
  s->streams_paired++;
  return true;
}

void aux_read(const aux_streams *s, uint32_t stream, uint64_t start, void *into, size_t size) {
  const aux_payload *p = s->all.items[stream].payloads.items;
  for (size_t count = s->all.items[stream].payloads.count; count > 1;) {
    size_t half = count / 2;
    if (p[half].start <= start) p += half;
    count -= half;
  }
  for (size_t done = 0; done < size; p++) {
    uint64_t skipped = start + done - p->start;
    size_t part = min_u64(size - done, p->bytes.size - skipped);
    if (source_read(p->bytes.source, p->bytes.offset + skipped, (char *)into + done, part) != part)
      fail(FAIL_IO, "the file ends inside its hardware trace");
    done += part;
  }
}
