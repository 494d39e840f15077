#include "import/perf/auxtrace/expand.h"

enum { STEP_SIZE = 32768 };

static bool is_packed(const extent *bytes) {
  static const uint8_t MAGIC[] = {0x28, 0xb5, 0x2f, 0xfd};
  uint8_t start[sizeof MAGIC];
  return bytes->size >= sizeof start &&
         source_read(bytes->source, bytes->offset, start, sizeof start) == sizeof start &&
         memcmp(start, MAGIC, sizeof start) == 0;
}

static void begin_payload(aux_expander *x, aux_payload *p) {
  if (!x->zstd) x->zstd = inflater_create(CODEC_ZSTD);
  if (!x->expanded) x->expanded = source_create_spill();
  inflater_reset(x->zstd);
  x->packed = p->bytes;
  p->bytes = (extent){x->expanded, source_append(x->expanded, "", 0), 0};
}

// Returns true at the payload's end. What came out before any damage is kept.
static bool expand_some(aux_expander *x, aux_payload *p, stats *counts) {
  uint8_t bytes[STEP_SIZE];
  reader input = source_peek_some(x->packed.source, x->packed.offset,
                                  min_u64(x->packed.size, STEP_SIZE), false);
  size_t offered = input.left;
  size_t made = inflater_run(x->zstd, &input, bytes, sizeof bytes);
  source_append(x->expanded, bytes, made);
  p->bytes.size = range_end(p->start, p->bytes.size + made) - p->start;
  x->packed.offset += offered - input.left;
  x->packed.size -= offered - input.left;
  if (made || input.left < offered) return false;
  if (inflater_error(x->zstd) || !inflater_at_boundary(x->zstd))
    stats_count(counts, STAT_aux_bad_compressed_data, p->record_offset);
  x->packed = (extent){0};
  return true;
}

bool aux_expand(aux_expander *x, aux_streams *s, stats *counts) {
  if (x->stream == s->all.count) {
    mem_free(x->zstd);
    x->zstd = NULL;
    return false;
  }
  aux_stream *stream = &s->all.items[x->stream];
  if (x->payload == stream->payloads.count) {
    x->stream++;
    x->payload = 0;
    return true;
  }
  aux_payload *p = &stream->payloads.items[x->payload];
  if (!x->packed.source && is_packed(&p->bytes)) begin_payload(x, p);
  if (!x->packed.source || expand_some(x, p, counts)) x->payload++;
  return true;
}
