#include "import/perf/fold_lane.h"

#include "builder/perf_rows.h"
#include "builder/written_names.h"
#include "import/perf/stack_reader.h"

enum { MOST_KNOWN_SITES = 1 << 18, WORK_PER_CHECKPOINT = 4096, SAMPLE_WORK = 64 };

struct fold_lane {
  perf_state *perf;
  stack_stream *stream;
  stack_detail detail;

  // The stretch, and how far it has got.
  byte_vec bytes;
  bool is_loaded, counts;
  stretch_walk walk;
  counter_totals totals;
  // Of the sample that `walk` is at:
  bool is_started, is_wanted;  // The second is for the cost at `next_cost`.
  size_t next_cost;            // 0 is its own, and then come its counters'.
  uint64_t period;

  thread_hint thread;
  view views[REALM_COUNT];
  stack_reader reader;

  // The last stack, root first.
  u64_vec addresses;  // Of its outermost segment,
  view addresses_in;  // which was seen in this.
  id_vec keys;
  size_t given;  // So many of them are also those that the stream last got.

  address_cache cache;
  map keys_by_site;
  ranges spans;
  VEC(range_map) keys_by_span;  // By mapping.
  id_vec twins;                 // By mapping: the first that it has seen of the same code.
  map twins_by_hash;

  census census;
  bool misses_stacks;
  map gaps;
  pair_vec gap_list;
};

fold_lane *lane_create(perf_state *p, stack_stream *stream, stack_detail detail) {
  fold_lane *l = mem_alloc(1, sizeof *l);
  l->perf = l->reader.perf = p;
  l->stream = stream;
  l->detail = detail;
  if (detail != DETAIL_NONE) l->cache = address_cache_create(p->builder);
  return l;
}

void lane_free(fold_lane *l) {
  vec_free(&l->bytes);
  stack_reader_free(&l->reader);
  mem_free(l->cache.block);
  map_free(&l->keys_by_site);
  vec_free(&l->spans.nodes);
  map_free(&l->gaps);
  vec_free(&l->gap_list);
}

// ---- From an address to its key ----

static bool is_twin(const mapping *a, const mapping *b) {
  return a->binary == b->binary && a->name == b->name && a->pc_kind == b->pc_kind &&
         a->exact_offset == b->exact_offset && a->end - a->start == b->end - b->start;
}

// Each process maps a library at another address, which changes no name.
static uint32_t first_twin(fold_lane *l, uint32_t id) {
  const builder *b = l->perf->builder;
  vec_fill_to(&l->twins, (size_t)id + 1, 0xff);
  if (l->twins.items[id] != NO_ID) return l->twins.items[id];
  const mapping *m = mapping_at(b, id);
  if (!mapping_names_go_by_offset(b, m)) return l->twins.items[id] = id;
  uint32_t *first = map_slot(&l->twins_by_hash, hash_pair(m->exact_offset, m->end - m->start),
                             (uint64_t)m->binary << 32 | string_id(m->name));
  if (*first == NO_ID) *first = id;
  return l->twins.items[id] = is_twin(m, mapping_at(b, *first)) ? *first : id;
}

static code_site site_of(fold_lane *l, const address_meaning *found) {
  const builder *b = l->perf->builder;
  code_site site = {.mapping = found->mapping, .jit_code = found->code, .rel_pc = found->rel_pc};
  if (found->code != NO_ID) {
    if (l->detail != DETAIL_LINES) site.rel_pc = 0;
  } else if (found->mapping == NO_ID || mapping_has_no_names(b, mapping_at(b, found->mapping))) {
    site.rel_pc = 0;
  } else {
    site.mapping = first_twin(l, found->mapping);
  }
  return site;
}

typedef struct {
  fold_lane *lane;
  code_site site;
  uint64_t first, end;  // Of the rel_pcs that have its key, if it is known of others.
} question;

static void look_up_site(void *context) {
  question *q = context;
  stack_stream *stream = q->lane->stream;
  builder *b = q->lane->perf->builder;
  code_site site = q->site;
  source_line lines[MAX_WRITTEN_CHAIN];
  mapping_note_use(b, site.mapping, site.rel_pc);
  if (!stream && q->lane->detail == DETAIL_LINES && site.jit_code == NO_ID && site.mapping != NO_ID)
    mapping_foresee_lines(b, site.mapping, site.rel_pc);
  if (!stream) return;
  if (site.jit_code != NO_ID) {
    const char *written = b->jit.rows->code.items[site.jit_code].name;
    span name = {written, written ? string_size(written) : 0};
    site.written = lines;
    site.written_count = name_is_annotated(name) ? written_name_lines(b, name, lines) : 0;
  } else if (site.mapping != NO_ID && q->lane->detail == DETAIL_FUNCTIONS) {
    mapping_span_of_name(b, mapping_at(b, site.mapping), site.rel_pc, &q->first, &q->end);
  }
  stream->look_up(stream, &site);
}

static uint32_t key_of_site(fold_lane *l, const code_site *site) {
  range_map *spans = NULL;
  if (site->jit_code == NO_ID && site->mapping != NO_ID) {
    vec_fill_to(&l->keys_by_span, (size_t)site->mapping + 1, 0);
    spans = &l->keys_by_span.items[site->mapping];
  }
  uint64_t owner = (uint64_t)site->jit_code << 32 | site->mapping;
  uint32_t key = spans ? ranges_find(&l->spans, *spans, site->rel_pc) : NO_ID;
  if (key == NO_ID) key = map_get(&l->keys_by_site, owner, site->rel_pc);
  if (key != NO_ID) return key;
  question q = {l, .site = *site};
  shared_region_visit(&l->perf->shared, look_up_site, &q);
  key = l->stream ? l->stream->key(l->stream) : 0;
  if (spans && q.first < q.end) {
    *spans = ranges_put(&l->spans, *spans, q.first, q.end, key);
  } else {
    if (l->keys_by_site.count == MOST_KNOWN_SITES) map_free(&l->keys_by_site);
    map_put(&l->keys_by_site, owner, site->rel_pc, key);
  }
  return key;
}

static void note_gap(fold_lane *l, const address_meaning *found) {
  uint32_t *slot = map_slot(&l->gaps, found->mapping, found->rel_pc);
  if (*slot == NO_ID) vec_push(&l->gap_list, (pair){found->mapping, found->rel_pc});
  *slot = 0;
}

static uint32_t find_key(fold_lane *l, const view *v, uint64_t address) {
  address_meaning found = view_find(l->perf->builder, v, address);
  if (found.is_gap) note_gap(l, &found);
  code_site site = site_of(l, &found);
  uint32_t key = key_of_site(l, &site);
  address_cache_put(&l->cache, v, (cached_address){address, key, found.valid});
  return key;
}

// The next sample is mostly of the same process and layout, and differs in its innermost addresses.
// So their entries can be on their way while this one is added.
static inline void fetch_next_keys(const fold_lane *l, const sample_record *s) {
  enum { INNERMOST = 12 };
  const reader *chain = &s->fields.callchain;
  if (!chain->left || chain->swap || !l->cache.entries) return;
  const uint8_t *next = chain->at + RECORD_HEADER_SIZE + s->record.body.left;
  if ((size_t)(next - l->bytes.items) + INNERMOST * sizeof(uint64_t) > l->bytes.count) return;
  for (size_t i = 1; i < INNERMOST; i++) {
    uint64_t address = load_u64(next + i * sizeof address, false) - (i > 1);
    __builtin_prefetch(address_cache_pair(&l->cache, &l->views[REALM_USER], address));
  }
}

// Sets the keys from `first` to `end`, by the addresses there.
static inline void find_keys(fold_lane *l, const view *in, size_t first, size_t end) {
  const view v = *in;
  const address_cache cache = l->cache;
  const uint64_t *addresses = l->addresses.items;
  uint32_t *keys = l->keys.items;
  for (size_t i = first; i < end; i++) {
    __builtin_prefetch(address_cache_pair(&cache, &v, addresses[i]));
  }
  for (size_t i = first; i < end; i++) {
    const cached_address *cached = address_cache_entry(&cache, &v, addresses[i]);
    uint32_t key = cached->value;
    if (!cached_address_holds(cached, &v, addresses[i])) key = find_key(l, in, addresses[i]);
    if (i < l->given && keys[i] != key) l->given = i;
    keys[i] = key;
  }
}

static void follow_stack(fold_lane *l, const decoded_stack *stack) {
  size_t depth = outline_depth(&stack->outline), outermost = 0;
  size_t same = decoded_stack_follow(stack, &l->addresses);
  vec_reserve(&l->keys, depth);
  l->addresses.count = 0;  // Until the keys are theirs again, since this may be interrupted.
  for (size_t i = stack->outline.segment_count, done = 0; i-- > 0;) {
    const view *v = &l->views[stack->segments[i].realm];
    size_t end = depth - stack->segments[i].first;
    if (!outermost && end) {
      done = view_equals(v, &l->addresses_in) ? min_u64(same, end) : 0;
      l->addresses_in = *v;
      outermost = end;
    }
    find_keys(l, v, done, end);
    done = end;
  }
  l->addresses.count = outermost;
  l->keys.count = min_u64(depth, MAX_STACK_DEPTH);
}

// The ends of branches are no costs, but symbol_file has their binaries.
static void note_branches(fold_lane *l, reader r) {
  const builder *b = l->perf->builder;
  while (r.left) {
    branch taken = read_branch(&r);
    const uint64_t ends[] = {taken.from, taken.to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
      const view *v = &l->views[views_guess_realm(b, l->views, ends[i])];
      if (!cached_address_holds(address_cache_entry(&l->cache, v, ends[i]), v, ends[i])) {
        find_key(l, v, ends[i]);
      }
    }
  }
}

// ---- Samples ----

static void read_stack(fold_lane *l, sample_record *s, uint32_t upid) {
  views_at(l->perf->builder, upid, &s->at, l->views);
  stack_read(&l->reader, s, l->views, &l->addresses);
}

// Returns false if the sample has no stack, and so no cost.
static bool has_stack(fold_lane *l, sample_record *s, uint32_t upid) {
  if (s->attr->sample_type & SAMPLE_IP) return true;
  read_stack(l, s, upid);
  return outline_depth(&l->reader.decoder.outline);
}

static bool cost_at(const fold_lane *l, const sample_record *s, size_t index, cost *out) {
  const counter_reading *r = index ? &l->totals.readings.items[index - 1] : NULL;
  if (r && !r->is_cost) return false;
  *out = events_cost(&l->perf->events, r ? r->event : s->event, r ? r->delta : sample_period(s));
  return true;
}

static void find_stack(fold_lane *l, sample_record *s, uint32_t upid) {
  read_stack(l, s, upid);
  decoded_stack stack = decoded_stack_of(&l->reader.decoder);
  follow_stack(l, &stack);
  if (!l->counts) return;
  note_branches(l, s->fields.branches);
  census_count(&l->census, l->perf->builder, &stack.outline, l->views[REALM_USER].memory,
               record_offset(s->record.place));
}

// It can be interrupted only before the first call of `add`.
static void fold_sample(fold_lane *l, sample_record *s) {
  perf_state *p = l->perf;
  if (!l->is_started) {
    l->totals.readings.count = l->next_cost = 0;
    if (s->attr->sample_type & SAMPLE_READ) counters_read(p, s, NULL, &l->totals);
    l->period = s->fields.period;
    l->is_started = true;
  }
  cost_origin origin = {s->fields.origin.ts, survey_thread(&p->survey, s, &l->thread), NO_ID};
  uint32_t upid = perf_process_of(p, origin.utid);
  bool has_costs = l->stream && has_stack(l, s, upid), is_found = l->detail == DETAIL_NONE;
  s->fields.period = l->period;
  for (; has_costs && l->next_cost <= l->totals.readings.count; l->next_cost++) {
    cost c;
    if (!l->is_wanted) {
      l->is_wanted = cost_at(l, s, l->next_cost, &c) && l->stream->begin(l->stream, &c, &origin);
    }
    if (!l->is_wanted) continue;
    if (!is_found) find_stack(l, s, upid);
    s->fields.period = l->period;
    l->stream->add(l->stream, l->keys.items, l->keys.count, min_u64(l->given, l->keys.count));
    l->given = l->keys.count;
    l->is_wanted = false;
    is_found = true;
  }
  if (!is_found && !has_costs) {
    find_stack(l, s, upid);
  } else if (!is_found || l->detail == DETAIL_NONE) {
    l->misses_stacks |= l->counts;
  }
  l->is_started = false;
}

// ---- Stretches ----

typedef struct {
  source *source;
  uint64_t offset;
  byte_vec *into;
  const file *shared;
} loading;

static void share_or_read(void *context) {
  loading *l = context;
  l->shared = source_share(l->source, l->offset, l->into->count);
  if (!l->shared) source_read(l->source, l->offset, l->into->items, l->into->count);
}

static void load(fold_lane *l, size_t index) {
  perf_state *p = l->perf;
  const stretch *next = &p->survey.stretches.items[index];
  vec_reserve(&l->bytes, next->size);
  l->bytes.count = next->size;
  loading bytes = {framer_source(&p->framer, next->start), record_offset(next->start), &l->bytes,
                   NULL};
  shared_region_visit(&p->shared, share_or_read, &bytes);
  if (bytes.shared) source_read_shared(bytes.shared, bytes.offset, l->bytes.items, next->size);
  counters_start_at(p, index, &l->totals);
  l->walk = stretch_walk_of(&p->survey, index);
  l->is_loaded = true;
}

void lane_fold(fold_lane *l, size_t stretch_index, bool counts) {
  perf_state *p = l->perf;
  const stretch *in = &p->survey.stretches.items[stretch_index];
  if (!l->is_loaded) load(l, stretch_index);
  l->counts = counts;
  sample_record s = {0};
  for (size_t work = 0; l->walk.offset < in->size;) {
    stretch_walk after = l->walk;
    framer_record_in(&p->framer, l->bytes.items + after.offset, in->size - after.offset,
                     in->start + after.offset, &s.record);
    perf_walk_over(p, in, &after, &s);
    if (s.record.type == RECORD_SAMPLE && s.attr &&
        perf_sample_parse(s.attr, &s.record.body, &s.fields)) {
      fetch_next_keys(l, &s);
      fold_sample(l, &s);
    }
    l->walk = after;
    work += SAMPLE_WORK + l->keys.count;
    if (work >= WORK_PER_CHECKPOINT && after.offset < in->size) work = 0, checkpoint();
  }
  l->is_loaded = false;
}

bool lane_has_census(const fold_lane *l) { return !l->misses_stacks; }

void lane_give_census(const fold_lane *l, folded_census *into) {
  census_add(&into->counts, &l->census);
  for (size_t i = 0; i < l->gap_list.count; i++) {
    map_put(&into->gaps, l->gap_list.items[i].key, l->gap_list.items[i].value, 0);
  }
}
