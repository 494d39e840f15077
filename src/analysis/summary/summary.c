#include "analysis/summary/summary.h"

#include <inttypes.h>

summary *summary_create(const question *q) {
  summary *s = mem_alloc(1, sizeof *s);
  *s = (summary){current_region(), q->shape, q->keys, .code.is_across_builds = q->by_run};
  s->from_ts = s->to_ts = NO_VALUE;
  vec_fill_to(&s->is_found, q->selection.terms.count, 0);
  return s;
}

// ---- Events ----

static _Noreturn void fail_overflow(const summary *s, const event_part *part) {
  const char *name = part_event(s, part)->given;
  fail(FAIL_USAGE, "the weights of %s overflow a 64-bit integer: give sample_set() smaller ones",
       name ? name : "these samples");
}

static uint64_t scaled_magnitude(uint64_t magnitude, int64_t factor) {
  uint64_t scaled;
  return __builtin_mul_overflow(magnitude, (uint64_t)factor, &scaled) ? UINT64_MAX : scaled;
}

static void scale_event(summary *s, uint32_t event, int64_t factor) {
  for (event_part *p = s->parts.items; p < vec_end(&s->parts); p++) {
    if (p->event != event) continue;
    if ((p->magnitude = scaled_magnitude(p->magnitude, factor)) > INT64_MAX) fail_overflow(s, p);
    p->total.weight *= factor;
  }
  for (cost_sum *sum = s->sums.items; sum < vec_end(&s->sums); sum++) {
    if (s->parts.items[sum->part].event != event) continue;
    sum->self.weight *= factor;
    sum->total.weight *= factor;
  }
  for (size_t i = 0; i < s->facts.count; i++) {
    if (s->parts.items[s->sums.items[i].part].event == event) s->facts.items[i].excess *= factor;
  }
}

static uint32_t add_event(summary *s, const char *name, measure m, bool may_scale) {
  name = intern_string(&s->code.pool, name);
  m.unit = intern_string(&s->code.pool, m.unit);
  uint32_t *last = last_event_of(s, name);
  for (uint32_t id = *last; id != NO_ID; id = s->events.items[id].namesake) {
    measure *known = &s->events.items[id].measure, common;
    if ((!may_scale && known->unit != m.unit) || !measure_common(*known, m, &common)) continue;
    int64_t factor = measure_factor(*known, common);
    if (factor != 1) scale_event(s, id, factor);
    common.unit = intern_string(&s->code.pool, common.unit);
    *known = common;
    return id;
  }
  vec_push(&s->events, (summed_event){name, m, .namesake = *last, .plain_part = NO_ID});
  return *last = vec_last_id(&s->events);
}

uint32_t summary_event(summary *s, const char *name, measure m) {
  return add_event(s, name, m, false);
}

static const char *label_key(summary *s, const cost_labels *labels) {
  if (!labels || !labels->count) return NULL;
  text *key = &s->code.scratch;
  key->count = 0;
  for (const cost_label *l = labels->items; l < vec_end(labels); l++) {
    const char *parts[] = {l->key, l->text, l->unit};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
      text_printf(key, "%" PRIu32 " ", string_id(intern_string(&s->code.pool, parts[i])));
    }
    text_printf(key, "%" PRId64 " ", l->number);
  }
  return intern_string(&s->code.pool, key->items);
}

uint32_t summary_part(summary *s, uint32_t event, uint32_t run, const cost_labels *labels) {
  event_part part = {event, run, .label_key = label_key(s, labels)};
  uint32_t *slot = run || part.label_key ? map_slot(&s->parts_by_key, (uint64_t)event << 32 | run,
                                                    (uintptr_t)part.label_key)
                                         : &s->events.items[event].plain_part;
  if (*slot != NO_ID) return *slot;
  strings *pool = &s->code.pool;
  for (size_t i = 0; part.label_key && i < labels->count; i++) {
    const cost_label *l = &labels->items[i];
    vec_push(&part.labels, (cost_label){intern_string(pool, l->key), intern_string(pool, l->text),
                                        intern_string(pool, l->unit), l->number});
  }
  vec_push(&s->parts, part);
  return *slot = vec_last_id(&s->parts);
}

static uint64_t magnitude(int64_t n) { return n < 0 ? -(uint64_t)n : (uint64_t)n; }

static inline void grow_part(summary *s, event_part *part, uint64_t more) {
  part->magnitude = range_end(part->magnitude, more);
  if (part->magnitude > INT64_MAX) fail_overflow(s, part);
}

// ---- Stacks ----

static inline uint32_t new_sum(summary *s, uint32_t part, uint32_t above, uint32_t key) {
  if (s->sums.count == MAX_TREE_NODES) {
    fail(FAIL_USAGE, "over the limit of %d frames in a tree", MAX_TREE_NODES);
  }
  vec_push(&s->sums, (cost_sum){.part = part, .key = key, .above = above, .is_inlined = true});
  return vec_last_id(&s->sums);
}

static uint32_t find_sum(summary *s, uint32_t part, uint32_t above, uint32_t key) {
  id_search search =
      id_table_search(&s->sums_by_hash, hash_pair((uint64_t)above << 32 | key, part));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    const cost_sum *sum = &s->sums.items[id];
    if (sum->key == key && sum->above == above && sum->part == part) return id;
  }
  return id_search_add(&search, new_sum(s, part, above, key));
}

// Most stacks are made just after their start. Those are found there, and are not in the table.
static inline uint32_t stack_sum(summary *s, uint32_t part, uint32_t above, uint32_t key) {
  if (above == NO_ID) return find_sum(s, part, above, key);
  if (above + 1 == s->sums.count) return new_sum(s, part, above, key);
  const cost_sum *next = &s->sums.items[above + 1];
  return next->above == above && next->key == key ? above + 1 : find_sum(s, part, above, key);
}

// A sum's total is all that passes between its first coming onto the stack and its last leaving, so
// recursion counts once.
static inline void pop_to(summary *s, open_stack *o, size_t depth) {
  const uint32_t *held = o->held.items;
  cost_sum *sums = s->sums.items;
  tally passed = o->passed;
  size_t count = o->held.count;
  o->held.count = min_u64(depth, count);
  while (s->shape == SUM_KEYS && count > depth) {
    known_key *known = &o->by_key.items[held[--count]];
    if (--known->count == 0) tally_add(&known->total, passed);
  }
  while (s->shape == SUM_CALLS && count > depth) {
    cost_sum *sum = &sums[held[--count]];
    sum->count -= 1U;
    if (!sum->count) tally_add(&sum->total, passed);
  }
}

static inline known_key *key_in(open_stack *o, uint32_t key) {
  vec_fill_to(&o->by_key, (size_t)key + 1, 0);
  return &o->by_key.items[key];
}

static inline void settle_key(summary *s, const known_key *known) {
  if (known->part_plus_one) tally_add(&s->sums.items[known->sum].total, known->total);
}

// These three return the sum in which the stack ends, or NO_ID.

static inline uint32_t follow_keys(summary *s, open_stack *o, const uint32_t *keys, size_t depth) {
  pop_to(s, o, o->kept);
  for (size_t i = o->held.count; i < depth; i++) {
    known_key *known = key_in(o, keys[i]);
    if (known->part_plus_one != o->part + 1) {
      settle_key(s, known);
      *known = (known_key){o->part + 1, find_sum(s, o->part, NO_ID, keys[i]), .count = 0};
    }
    if (known->count++ == 0) tally_subtract(&known->total, o->passed);
    o->held.items[o->held.count++] = keys[i];
  }
  return depth ? o->by_key.items[keys[depth - 1]].sum : NO_ID;
}

// A stack has one call for each key but the outermost.
static uint32_t follow_calls(summary *s, open_stack *o, const uint32_t *keys, size_t depth) {
  pop_to(s, o, o->kept - (o->kept > 0));
  for (size_t i = o->held.count + 1; i < depth; i++) {
    known_key *known = key_in(o, keys[i]);
    if (known->part_plus_one != o->part + 1 || known->caller != keys[i - 1]) {
      *known = (known_key){o->part + 1, find_sum(s, o->part, keys[i - 1], keys[i]),
                           .caller = keys[i - 1]};
    }
    cost_sum *sum = &s->sums.items[o->held.items[o->held.count++] = known->sum];
    if (sum->count++ == 0) tally_subtract(&sum->total, o->passed);
  }
  return o->held.count ? vec_last(&o->held) : NO_ID;
}

static uint32_t follow_path(summary *s, open_stack *o, const uint32_t *keys, size_t depth) {
  pop_to(s, o, o->kept);
  uint32_t id = o->held.count ? vec_last(&o->held) : NO_ID;
  for (size_t i = o->held.count; i < depth; i++) {
    id = o->held.items[o->held.count++] = stack_sum(s, o->part, id, keys[i] & ~KEY_IS_INLINED);
    if (!(keys[i] & KEY_IS_INLINED)) s->sums.items[id].is_inlined = false;
  }
  return id;
}

static void close_stack(summary *s, open_stack *o) {
  pop_to(s, o, 0);
  o->passed = (tally){0};
  o->kept = 0;
}

void summary_end_stacks(summary *s) {
  for (open_stack *o = s->open; o < s->open + OPEN_STACKS; o++) {
    close_stack(s, o);
    for (size_t key = 0; key < o->by_key.count; key++) settle_key(s, &o->by_key.items[key]);
    vec_free(&o->by_key);
  }
}

static inline open_stack *stack_of_part(summary *s, uint32_t part, size_t kept) {
  open_stack *found = NULL;
  for (open_stack *o = s->open; o < s->open + min_u64(s->opened, OPEN_STACKS); o++) {
    o->kept = min_u64(o->kept, kept);
    if (o->part == part) found = o;
  }
  if (found) return found;
  found = &s->open[s->opened++ % OPEN_STACKS];
  close_stack(s, found);
  found->part = part;
  return found;
}

static inline void add_to_sums(summary *s, uint32_t part, tally amount, const uint32_t *keys,
                               size_t depth, size_t kept) {
  open_stack *o = stack_of_part(s, part, kept);
  vec_reserve(&o->held, depth);
  s->last_sum = s->shape == SUM_KEYS    ? follow_keys(s, o, keys, depth)
                : s->shape == SUM_CALLS ? follow_calls(s, o, keys, depth)
                                        : follow_path(s, o, keys, depth);
  o->kept = depth;
  if (s->last_sum != NO_ID) tally_add(&s->sums.items[s->last_sum].self, amount);
  tally_add(&o->passed, amount);
}

void summary_add_stack(summary *s, uint32_t part, tally amount, const uint32_t *keys, size_t depth,
                       size_t kept) {
  grow_part(s, &s->parts.items[part], max_u64(magnitude(amount.samples), magnitude(amount.weight)));
  tally_add(&s->parts.items[part].total, amount);
  s->parts.items[part].files = 1;
  if (s->shape != SUM_EVENTS) add_to_sums(s, part, amount, keys, depth, kept);
}

// ---- Call graphs ----

static void add_facts(summary *s, uint32_t id, call_facts more) {
  vec_fill_to(&s->facts, (size_t)id + 1, 0);
  s->facts.items[id].calls += more.calls;
  s->facts.items[id].excess += more.excess;
}

// A graph's totals need not agree with its self costs, so they widen the magnitude themselves.
void summary_add_counted(summary *s, cost_sum more, call_facts facts) {
  uint32_t id = find_sum(s, more.part, more.above, more.key);
  cost_sum *sum = &s->sums.items[id];
  tally_add(&sum->self, more.self);
  tally_add(&sum->total, more.total);
  add_facts(s, id, facts);
  int64_t all[] = {sum->self.weight, sum->total.weight, s->facts.items[id].calls,
                   s->facts.items[id].excess};
  uint64_t *greatest = &s->parts.items[more.part].magnitude;
  for (size_t i = 0; i < COUNT_OF(all); i++) *greatest = max_u64(*greatest, magnitude(all[i]));
}

// ---- Other summaries ----

typedef struct {
  uint32_t part;
  int64_t factor;
} moved_part;

static moved_part *add_parts(summary *s, const summary *more, match_rule rule) {
  uint32_t *events = mem_resize(NULL, more->events.count, sizeof *events);
  for (size_t i = 0; i < more->events.count; i++) {
    events[i] = add_event(s, more->events.items[i].given, more->events.items[i].measure, true);
  }
  moved_part *moved = mem_resize(NULL, more->parts.count, sizeof *moved);
  for (size_t i = 0; i < more->parts.count; i++) {
    const event_part *from = &more->parts.items[i];
    uint32_t event = events[from->event];
    moved[i] = (moved_part){
        summary_part(s, event, from->run, &from->labels),
        measure_factor(part_event(more, from)->measure, s->events.items[event].measure)};
    if (!from->files) continue;
    event_part *part = &s->parts.items[moved[i].part];
    double factor = (double)moved[i].factor;
    part->seen.samples += from->seen.samples;
    part->seen.weight += from->seen.weight * factor;
    part->seen.squares += from->seen.squares * factor * factor;
    part->files = rule == MATCH_EXACTLY ? 1 : part->files + from->files;
    grow_part(s, part, scaled_magnitude(from->magnitude, moved[i].factor));
    tally_add(&part->total, (tally){from->total.samples, from->total.weight * moved[i].factor});
  }
  mem_free(events);
  return moved;
}

// By key of `more`.
static uint32_t *add_keys(summary *s, const summary *more, match_rule rule) {
  const code_table *from = &more->code;
  const char **paths = rule == MATCH_EXACTLY ? NULL
                                             : binaries_match(&s->binaries, &s->code.pool,
                                                              &more->binaries, &from->pool);
  uint32_t *functions = match_functions(&s->matcher, &s->code, from, paths, rule);
  uint32_t *places =
      s->keys == KEYS_ARE_FUNCTIONS ? NULL : mem_resize(NULL, from->places.count, sizeof *places);
  for (size_t i = 0; places && i < from->places.count; i++) {
    code_place place = from->places.items[i];
    place.function = functions[place.function];
    if (place.enclosing != NO_ID) place.enclosing = functions[place.enclosing];
    if (place.mapping != NO_ID) {
      code_mapping m = from->mappings.items[place.mapping];
      if (paths && m.mapping.name) m.mapping.name = paths[string_id(m.mapping.name)];
      place.mapping = code_mapping_add(&s->code, m);
    }
    places[i] = place_add(&s->code, place);
  }
  mem_free((void *)paths);
  if (places) mem_free(functions);
  return places ? places : functions;
}

static void add_sums(summary *s, const summary *more, const moved_part *parts,
                     const uint32_t *keys) {
  uint32_t *ids = mem_resize(NULL, more->sums.count, sizeof *ids);
  const uint32_t *above = s->shape == SUM_STACKS ? ids : keys;
  for (size_t i = 0; i < more->sums.count; i++) {
    const cost_sum *from = &more->sums.items[i];
    moved_part to = parts[from->part];
    uint32_t start = from->above == NO_ID ? NO_ID : above[from->above];
    ids[i] = s->shape == SUM_STACKS ? stack_sum(s, to.part, start, keys[from->key])
                                    : find_sum(s, to.part, start, keys[from->key]);
    cost_sum *sum = &s->sums.items[ids[i]];
    tally_add(&sum->self, (tally){from->self.samples, from->self.weight * to.factor});
    tally_add(&sum->total, (tally){from->total.samples, from->total.weight * to.factor});
    sum->is_inlined &= from->is_inlined;
    call_facts facts = sum_facts(more, from);
    if (i < more->facts.count)
      add_facts(s, ids[i], (call_facts){facts.calls, facts.excess * to.factor});
  }
  mem_free(ids);
}

// Each stack of the tree is added as if it came from the file.
static void add_stacks(summary *s, const summary *tree, const moved_part *parts,
                       const uint32_t *keys) {
  const cost_sum *sums = tree->sums.items;
  uint32_t *depths = mem_resize(NULL, tree->sums.count, sizeof *depths);
  id_vec path = {0}, stack = {0};  // The sums of the last stack, and their keys.
  for (uint32_t i = 0; i < tree->sums.count; i++) {
    depths[i] = sums[i].above == NO_ID ? 1 : depths[sums[i].above] + 1;
    if (!sums[i].self.samples && !sums[i].self.weight) continue;
    checkpoint();
    size_t kept = depths[i];
    vec_reserve(&path, kept);
    vec_reserve(&stack, kept);
    for (uint32_t at = i; kept && (kept > path.count || path.items[kept - 1] != at);) {
      path.items[--kept] = at;
      stack.items[kept] = keys[sums[at].key];
      at = sums[at].above;
    }
    path.count = depths[i];
    moved_part to = parts[sums[i].part];
    add_to_sums(s, to.part, (tally){sums[i].self.samples, sums[i].self.weight * to.factor},
                stack.items, path.count, kept);
  }
  summary_end_stacks(s);
  vec_free(&path);
  vec_free(&stack);
  mem_free(depths);
}

void summary_add(summary *s, const summary *more, match_rule rule) {
  moved_part *parts = add_parts(s, more, rule);
  uint32_t *keys = add_keys(s, more, rule);
  (more->shape == s->shape ? add_sums : add_stacks)(s, more, parts, keys);
  for (size_t i = 0; i < s->is_found.count; i++) s->is_found.items[i] |= more->is_found.items[i];
  if (!s->default_event) s->default_event = intern_string(&s->code.pool, more->default_event);
  if (s->from_ts == NO_VALUE) s->from_ts = more->from_ts;
  if (s->to_ts == NO_VALUE) s->to_ts = more->to_ts;
  mem_free(keys);
  mem_free(parts);
}
