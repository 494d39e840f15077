#include "import/perf/etm/blocks.h"

enum { ELEMENTS_PER_STEP = 8192 };

typedef struct etm_block_counter {
  etm_blocks blocks;
  map by_hash;
  etm_decoder *decoder;
  uint32_t trace;
  int64_t element;  // The next to count.
  bool done;
} counter;

static counter *counter_of(aux_recording *r) { return mem_on_demand(r->etm_blocks); }

const etm_blocks *etm_blocks_of(aux_recording *r) {
  static const etm_blocks NONE;
  const counter *c = counter_of(r);
  return c->done ? &c->blocks : &NONE;
}

static bool same_block(const etm_element *a, const etm_element *b) {
  return a->end == b->end && a->next == b->next && a->mapping == b->mapping &&
         a->next_mapping == b->next_mapping && a->last_taken == b->last_taken;
}

static void count(counter *c, const etm_element *e) {
  uint64_t rest = (uint64_t)e->next ^ (uint64_t)e->end << 44 ^ (uint64_t)e->mapping << 24;
  for (;; rest++) {
    uint32_t *id = map_slot(&c->by_hash, (uint64_t)e->start, rest);
    if (*id == NO_ID) {
      vec_push(&c->blocks, (etm_block){*e, 0});
      *id = vec_last_id(&c->blocks);
    }
    if (same_block(&c->blocks.items[*id].range, e)) {
      c->blocks.items[*id].count++;
      return;
    }
  }
}

bool etm_count_blocks(aux_recording *r) {
  counter *c = counter_of(r);
  if (c->done) return false;
  if (c->trace == etm_rows_of(r)->traces.count) {
    if (c->decoder) etm_decoder_return(c->decoder);
    map_free(&c->by_hash);
    return c->done = true;
  }
  if (!c->decoder) c->decoder = etm_decoder_borrow(r);
  etm_decoder_seek(c->decoder, c->trace, c->element);
  for (unsigned work = 0; work < ELEMENTS_PER_STEP; work++, c->element++) {
    const etm_element *e = etm_decoder_next(c->decoder);
    if (!e) {
      c->trace++;
      c->element = 0;
      break;
    }
    if (e->type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) count(c, e);
  }
  return true;
}
