// Makes a summary ready to be read: names its events, and puts them and their sums in order.
#include "analysis/select/nearest.h"
#include "analysis/summary/summary.h"

// ---- Events ----

// As in "cpu (nanoseconds)".
static const char *unit_after(const char *wanted, const char *name) {
  return starts_with(wanted, name) && starts_with(wanted + strlen(name), " (")
             ? wanted + strlen(name) + 2
             : NULL;
}

bool event_may_be_chosen(const selection *chosen, const char *name, const char *unit) {
  if (!selection_has(chosen, TERM_EVENT)) return true;
  char *longest = mem_printf("%s (%s)", name, unit ? unit : "");
  bool may_be = false;
  for (const term *t = chosen->terms.items; t < vec_end(&chosen->terms); t++) {
    may_be |=
        t->key == TERM_EVENT && (strcasestr(longest, t->written) || unit_after(t->written, name));
  }
  mem_free(longest);
  return may_be;
}

static void name_events(summary *s) {
  for (uint32_t id = 0; id < s->events.count; id++) {
    summed_event *e = &s->events.items[id];
    bool has_namesake = e->namesake != NO_ID || *last_event_of(s, e->given) != id;
    e->name = has_namesake && e->given && e->measure.unit
                  ? intern_printf(&s->code.pool, "%s (%s)", e->given, e->measure.unit)
                  : e->given;
  }
}

static bool is_called(const summed_event *e, const char *wanted) {
  const char *unit = unit_after(wanted, e->given), *own = e->measure.unit;
  return strcmp(e->name, wanted) == 0 ||
         (unit && own && starts_with(unit, own) && strcmp(unit + strlen(own), ")") == 0);
}

uint32_t summary_find_event(const summary *s, const char *wanted) {
  strings fitting = {0};
  uint32_t found = NO_ID;
  for (uint32_t id = 0; id < s->events.count; id++) {
    if (s->events.items[id].given && is_called(&s->events.items[id], wanted)) return id;
  }
  for (uint32_t id = 0; id < s->events.count; id++) {
    if (!s->events.items[id].name || !strcasestr(s->events.items[id].name, wanted)) continue;
    if (found != NO_ID) intern_string(&fitting, s->events.items[found].name);
    if (found != NO_ID) intern_string(&fitting, s->events.items[id].name);
    found = id;
  }
  if (!fitting.all.count) return found;
  fail(FAIL_USAGE, "event '%.200s': more than one event has that in its name%s", wanted,
       nearest_names(wanted, &fitting));
}

// By event: its place among those that are shown, or NO_ID.
static uint32_t *rank_events(summary *s, const selection *chosen) {
  pair_vec order = {0};
  bool has_default = false;
  for (size_t id = 0; id < s->events.count; id++) {
    const summed_event *e = &s->events.items[id];
    bool is_first = !e->given || (e->given == s->default_event && !has_default);
    has_default |= is_first;
    vec_push(&order, (pair){(uintptr_t)(is_first ? "" : e->name), id});
  }
  sort_pairs_by_text(&order, &(sorter){0});
  bool *is_chosen = mem_alloc(s->events.count, sizeof *is_chosen);
  for (size_t i = 0; i < chosen->terms.count; i++) {
    const term *t = &chosen->terms.items[i];
    uint32_t id = t->key == TERM_EVENT ? summary_find_event(s, t->written) : NO_ID;
    if (id == NO_ID) continue;
    is_chosen[id] = true;
    s->is_found.items[i] = true;
  }
  uint32_t *ranks = mem_resize(NULL, s->events.count, sizeof *ranks);
  for (uint32_t rank = 0; rank < order.count; rank++) {
    size_t id = order.items[rank].value;
    s->events.items[id].is_default = rank == 0;
    ranks[id] = is_chosen[id] || !selection_has(chosen, TERM_EVENT) ? rank : NO_ID;
  }
  mem_free(is_chosen);
  vec_free(&order);
  return ranks;
}

static void order_parts(summary *s, const uint32_t *ranks) {
  pair_vec order = {0};
  for (size_t i = 0; i < s->parts.count; i++) {
    const event_part *part = &s->parts.items[i];
    if (ranks[part->event] == NO_ID) continue;
    vec_push(&order, (pair){(uint64_t)ranks[part->event] << 32 | part->run, i});
  }
  sort_pairs(&order, &(sorter){0});
  s->shown.count = 0;
  for (size_t i = 0; i < order.count; i++) vec_push(&s->shown, (uint32_t)order.items[i].value);
  vec_free(&order);
}

// ---- Sums ----

static uint32_t rank_of(const summary *s, uint32_t key) {
  return s->code.functions.items[key_function(s, key)].rank;
}

// Statistics add up floating-point numbers, whose last digits depend on their order. The order in
// which sums were made is that of the source, and of its threads.
static pair_vec sums_by_name(const summary *s) {
  const code_place *places = s->code.places.items;
  bool has_places = s->keys != KEYS_ARE_FUNCTIONS;
  pair_vec order = {0};
  for (size_t i = 0; i < s->sums.count; i++) {
    checkpoint_at(i);
    const char *path = has_places ? places[s->sums.items[i].key].file : NULL;
    vec_push(&order, (pair){(uintptr_t)(path ? path : ""), i});
  }
  if (has_places) sort_pairs_by_text(&order, &(sorter){0});
  for (size_t i = 0; i < order.count; i++) {
    checkpoint_at(i);
    const cost_sum *sum = &s->sums.items[order.items[i].value];
    uint32_t line = has_places ? (uint32_t)places[sum->key].line : 0;
    uint32_t rest = s->shape == SUM_CALLS ? rank_of(s, sum->above) : line;
    order.items[i].key = (uint64_t)rank_of(s, sum->key) << 32 | rest;
  }
  sort_pairs(&order, &(sorter){0});
  return order;
}

static void order_sums(summary *s) {
  event_part *parts = s->parts.items;
  for (size_t i = 0; i < s->parts.count; i++) parts[i].count = 0;
  bool is_compared = s->code.is_across_builds && s->shape != SUM_STACKS;
  pair_vec order = is_compared ? sums_by_name(s) : (pair_vec){0};
  for (size_t i = 0; i < s->sums.count; i++) {
    checkpoint_at(i);
    cost_sum *sum = &s->sums.items[is_compared ? order.items[i].value : i];
    sum->count = parts[sum->part].count++ & INT32_MAX;
  }
  vec_free(&order);
  for (uint32_t i = 0, first = 0; i < s->parts.count; first += parts[i++].count) {
    parts[i].first = first;
  }
  vec_fill_to(&s->by_part, s->sums.count, 0);
  for (uint32_t i = 0; i < s->sums.count; i++) {
    checkpoint_at(i);
    s->by_part.items[parts[s->sums.items[i].part].first + s->sums.items[i].count] = i;
  }
}

static void finish_functions(summary *s) {
  bool *used = mem_alloc(s->code.functions.count, sizeof *used);
  for (size_t i = 0; i < s->sums.count; i++) {
    checkpoint_at(i);
    const cost_sum *sum = &s->sums.items[i];
    used[key_function(s, sum->key)] = true;
    if (s->shape == SUM_CALLS) used[key_function(s, sum->above)] = true;
    if (s->keys == KEYS_ARE_NESTED_LINES) used[s->code.places.items[sum->key].enclosing] = true;
  }
  functions_finish(&s->code, used);
  s->short_labels.count = 0;
  mem_free(used);
}

void summary_finish(summary *s, const selection *chosen) {
  name_events(s);
  uint32_t *ranks = rank_events(s, chosen);
  order_parts(s, ranks);
  mem_free(ranks);
  finish_functions(s);
  order_sums(s);
}

const event_part *summary_next_part(const summary *s, size_t *at) {
  while (*at < s->shown.count) {
    const event_part *part = &s->parts.items[s->shown.items[(*at)++]];
    if (part->files) return part;
  }
  return NULL;
}
