#include "analysis/compare/compared_calls.h"

#include "base/sort.h"

// ---- The calls ----

// By function of the calls' own comparison: its row, or NO_ID.
static uint32_t *rows_of_functions(const compared_calls *all, const comparison *calls) {
  code_table *own = &all->rows[0].function.summary->code;
  const code_table *other = &calls->functions->code;
  uint32_t *by_own = mem_alloc(own->functions.count, sizeof *by_own);
  for (size_t i = 0; i < own->functions.count; i++) by_own[i] = NO_ID;
  for (uint32_t i = 0; i < all->count; i++) by_own[all->rows[i].function.id] = i;
  uint32_t *rows = mem_alloc(other->functions.count, sizeof *rows);
  for (size_t i = 0; i < other->functions.count; i++) {
    checkpoint_at(i);
    function f = function_as_known(own, other->functions.items[i]);
    uint32_t id = function_find(own, &f);
    rows[i] = id == NO_ID ? NO_ID : by_own[id];
  }
  mem_free(by_own);
  return rows;
}

static void list_calls(compared_calls *all, const comparison *c) {
  uint32_t *rows = rows_of_functions(all, c);
  map known = {0};
  for (int side = 0; side < 2; side++) {
    const compared_side *own = &c->given[side];
    for (size_t run = 0; run < own->runs.count; run++) {
      const event_part *part = own->runs.items[run];
      double scale = comparison_scale(c, side, part) / (double)own->runs.count;
      for (size_t i = 0; i < part->count; i++) {
        checkpoint_at(i);
        const cost_sum *sum = part_sum(own->summary, part, i);
        call met = {rows[own->function_ids[sum->above]],
                    .callee = rows[own->function_ids[sum->key]]};
        if (met.caller == NO_ID || met.callee == NO_ID) continue;
        uint32_t *slot = map_slot(&known, met.caller, met.callee);
        if (*slot == NO_ID) vec_push(&all->calls, met), *slot = vec_last_id(&all->calls);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each slot has a call.
        all->calls.items[*slot].weights[side] += (double)sum->self.weight * scale;
        all->calls.items[*slot].totals[side] += (double)sum->total.weight * scale;
      }
    }
  }
  map_free(&known);
  mem_free(rows);
}

static void index_calls(compared_calls *all) {
  bool *is_called = mem_alloc(all->count, sizeof *is_called);
  for (size_t i = 0; i < all->calls.count; i++) is_called[all->calls.items[i].callee] = true;
  for (uint32_t i = 0; i < all->count; i++) {
    const cost_change *total = &all->rows[i].total;
    if (!is_called[i])
      vec_push(&all->calls, (call){NO_ID, i, .totals = {total->before, total->after}});
  }
  for (size_t i = 0; i < all->calls.count; i++) {
    vec_push(&all->by_caller, (pair){all->calls.items[i].caller, i});
    vec_push(&all->by_callee, (pair){all->calls.items[i].callee, i});
  }
  sort_pairs(&all->by_caller, &(sorter){0});
  sort_pairs(&all->by_callee, &(sorter){0});
  mem_free(is_called);
}

compared_calls compared_calls_of(const diff_row *rows, size_t count, const comparison *c) {
  compared_calls all = {rows, .count = count};
  list_calls(&all, c);
  index_calls(&all);
  return all;
}

static const call *next_call(const compared_calls *all, const pair_vec *index, uint32_t key,
                             size_t *at) {
  if (*at == SIZE_MAX) *at = pairs_upper_bound(index->items, index->count, key);
  checkpoint_at(*at);
  return *at && index->items[*at - 1].key == key ? &all->calls.items[index->items[--*at].value]
                                                 : NULL;
}

const call *next_call_from(const compared_calls *all, uint32_t caller, size_t *at) {
  return next_call(all, &all->by_caller, caller, at);
}

const call *next_call_to(const compared_calls *all, uint32_t callee, size_t *at) {
  return next_call(all, &all->by_callee, callee, at);
}

// ---- Where a cost can have come from ----

enum { MOST_STEPS = 500 };

typedef struct {
  givers reached;
  map seen;
  size_t steps;
} walk;

static void reach(walk *w, uint32_t id, double most) {
  if (most <= 0 || w->steps++ >= MOST_STEPS || map_get(&w->seen, id, 0) != NO_ID) return;
  map_put(&w->seen, id, 0, 0);
  vec_push(&w->reached, (giver){id, most});
}

static bool goes_on(const walk *w, size_t at) {
  return at < w->reached.count && w->steps < MOST_STEPS;
}

static double surplus_on(const call *c, int side) {
  return fmax(c->totals[side] - c->totals[!side], c->weights[side] - c->weights[!side]);
}

// The cost that only this side has of the call. One that is still made now and then has not taken
// its callees with it.
static double only_on(const call *c, int side) {
  static const double STRAY = 0.01;
  if (c->totals[!side] <= STRAY * c->totals[side]) return c->totals[side];
  return c->weights[!side] <= TRACE_OF * c->weights[side] ? c->weights[side] : 0;
}

static void reach_new_callers(const compared_calls *all, uint32_t id, walk *found) {
  double growth = all->rows[id].self.after - all->rows[id].self.before;
  walk above = {0};
  reach(&above, id, INFINITY);
  for (size_t i = 0; goes_on(&above, i); i++) {
    giver from = above.reached.items[i];
    size_t at = SIZE_MAX;
    for (const call *c; (c = next_call_to(all, from.id, &at));) {
      reach(found, c->caller, fmin(from.most, only_on(c, 1)));
      double most = fmin(from.most, surplus_on(c, 1));
      if (most >= TRACE_OF * growth) reach(&above, c->caller, most);
    }
  }
  vec_free(&above.reached);
  map_free(&above.seen);
}

givers find_givers(const compared_calls *all, uint32_t id) {
  walk found = {0};
  reach(&found, id, INFINITY);
  reach_new_callers(all, id, &found);
  found.steps = 0;
  for (size_t i = 0, callers = found.reached.count; goes_on(&found, i); i++) {
    giver from = found.reached.items[i];
    size_t at = SIZE_MAX;
    for (const call *c; (c = next_call_from(all, from.id, &at));) {
      reach(&found, c->callee, fmin(from.most, i < callers ? only_on(c, 0) : surplus_on(c, 0)));
    }
  }
  map_free(&found.seen);
  return found.reached;
}
