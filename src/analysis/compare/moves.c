#include "analysis/compare/moves.h"

#include "base/sort.h"

// A cost is gone, or new, if the other side has no more of it than this share.
static const double TRACE_OF = 0.1;

enum { MOST_GROWN = 1000, MOST_STEPS = 500, MOST_ALIKE = 256 };

typedef struct {
  uint32_t caller, callee;  // Rows.
  double weights[2];        // By side: of the stacks that end in the call,
  double totals[2];         // and of those that pass through it.
} call;

// A row, and the most cost that can have come or gone on the way to it.
typedef struct {
  uint32_t id;
  double most;
} reached;

typedef struct {
  VEC(reached) rows;
  map seen;
  size_t steps;
} walk;

typedef struct {
  diff_row *rows;
  size_t count;
  VEC(call) calls;
  pair_vec by_caller, by_callee;
  double *losses;  // By row: what it lost and has not yet given.
  double growth;   // Of all that grew.
} mover;

static bool is_gone(const cost_change *c) { return c->after <= TRACE_OF * c->before; }
static bool is_new(const cost_change *c) { return c->before <= TRACE_OF * c->after; }
static double loss_of(const diff_row *row) {
  return fmax(0, row->self.found.before - row->self.found.after);
}

bool may_have_moves(const differences *functions) {
  double least_growth = INFINITY, losses = 0;
  for (size_t i = 0; i < functions->rows.count; i++) {
    const diff_row *row = &functions->rows.items[i];
    if (row->self.verdict == GREW)
      least_growth = fmin(least_growth, row->self.found.after - row->self.found.before);
    losses += loss_of(row);
  }
  return losses >= TRACE_OF * least_growth;
}

// ---- The calls ----

// By function of the calls' own comparison: its row, or NO_ID.
static uint32_t *rows_of_functions(const mover *m, const comparison *calls) {
  code_table *own = &m->rows[0].function.summary->code;
  const code_table *other = &calls->functions->code;
  uint32_t *by_own = mem_alloc(own->functions.count, sizeof *by_own);
  for (size_t i = 0; i < own->functions.count; i++) by_own[i] = NO_ID;
  for (uint32_t i = 0; i < m->count; i++) by_own[m->rows[i].function.id] = i;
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

static void list_calls(mover *m, const comparison *c) {
  uint32_t *rows = rows_of_functions(m, c);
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
        if (*slot == NO_ID) vec_push(&m->calls, met), *slot = vec_last_id(&m->calls);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each slot has a call.
        m->calls.items[*slot].weights[side] += (double)sum->self.weight * scale;
        m->calls.items[*slot].totals[side] += (double)sum->total.weight * scale;
      }
    }
  }
  map_free(&known);
  mem_free(rows);
}

// Functions that nothing calls get a caller in common, which is NO_ID.
static void index_calls(mover *m) {
  bool *is_called = mem_alloc(m->count, sizeof *is_called);
  for (size_t i = 0; i < m->calls.count; i++) is_called[m->calls.items[i].callee] = true;
  for (uint32_t i = 0; i < m->count; i++) {
    const cost_change *total = &m->rows[i].total;
    if (!is_called[i])
      vec_push(&m->calls, (call){NO_ID, i, .totals = {total->before, total->after}});
  }
  for (size_t i = 0; i < m->calls.count; i++) {
    vec_push(&m->by_caller, (pair){m->calls.items[i].caller, i});
    vec_push(&m->by_callee, (pair){m->calls.items[i].callee, i});
  }
  sort_pairs(&m->by_caller, &(sorter){0});
  sort_pairs(&m->by_callee, &(sorter){0});
  mem_free(is_called);
}

// The calls with that key in turn; then NULL. `*at` starts as SIZE_MAX.
static const call *next_call(const mover *m, const pair_vec *index, uint32_t key, size_t *at) {
  if (*at == SIZE_MAX) *at = pairs_upper_bound(index->items, index->count, key);
  checkpoint_at(*at);
  return *at && index->items[*at - 1].key == key ? &m->calls.items[index->items[--*at].value]
                                                 : NULL;
}

// ---- Where a cost can have come from ----

// A call that is still made now and then was neither renamed nor inlined.
static bool is_only_on(const call *c, int side) {
  static const double STRAY = 0.01;
  return c->totals[!side] <= STRAY * c->totals[side];
}

static double surplus_on(const call *c, int side) {
  return fmax(c->totals[side] - c->totals[!side], c->weights[side] - c->weights[!side]);
}

static void reach(walk *w, uint32_t id, double most) {
  if (most <= 0 || w->steps++ >= MOST_STEPS || map_get(&w->seen, id, 0) != NO_ID) return;
  map_put(&w->seen, id, 0, 0);
  vec_push(&w->rows, (reached){id, most});
}

static void walk_free(walk *w) {
  vec_free(&w->rows);
  map_free(&w->seen);
}

// The function itself, and those above it that make a new call on the way to it.
static walk find_new_callers(const mover *m, uint32_t id) {
  const cost_change *own = &m->rows[id].self;
  walk above = {0}, found = {0};
  reach(&above, id, INFINITY);
  reach(&found, id, INFINITY);
  for (size_t i = 0; i < above.rows.count && above.steps < MOST_STEPS; i++) {
    reached from = above.rows.items[i];
    size_t at = SIZE_MAX;
    for (const call *c; (c = next_call(m, &m->by_callee, from.id, &at));) {
      double most = fmin(from.most, surplus_on(c, 1));
      if (is_only_on(c, 1) || (from.id == id && is_new(own))) reach(&found, c->caller, most);
      if (most >= TRACE_OF * (own->after - own->before)) reach(&above, c->caller, most);
    }
  }
  walk_free(&above);
  return found;
}

// Whole chains of calls are renamed, inlined or outlined at once. So these are the new callers, and
// whatever has less to do below a call that they no longer make.
static walk find_givers(const mover *m, uint32_t id) {
  walk found = find_new_callers(m, id);
  found.steps = 0;
  for (size_t i = 0, callers = found.rows.count; i < found.rows.count && found.steps < MOST_STEPS;
       i++) {
    reached from = found.rows.items[i];
    size_t at = SIZE_MAX;
    for (const call *c; (c = next_call(m, &m->by_caller, from.id, &at));) {
      const cost_change *callee = &m->rows[c->callee].self;
      if (i >= callers || is_only_on(c, 0) || (callee->before > 0 && is_gone(callee)))
        reach(&found, c->callee, fmin(from.most, surplus_on(c, 0)));
    }
  }
  return found;
}

// ---- Who gave what ----

static void give(mover *m, uint32_t from, diff_row *to, double most) {
  finding *f = &to->self.found;
  double given = fmin(fmin(m->losses[from], most), f->after - f->before);
  if (m->rows[from].is_idle || given <= 0) return;
  m->losses[from] -= given;
  f->before += given;
}

// A function without a frame of its own seems to be called by its caller's caller. So one that was
// inlined may look like a sibling, as one that was renamed does.
static bool may_give_to_sibling(const mover *m, const diff_row *from, const diff_row *to) {
  if (is_gone(&from->self)) return is_new(&to->self) || 2 * m->growth >= loss_of(from);
  // Only like amounts tell a part that was outlined from two changes that have nothing in common.
  double growth = to->self.after - to->self.before;
  return is_new(&to->self) && from->self.verdict == SHRANK &&
         fabs(loss_of(from) - growth) <= growth / 4;
}

// How many bytes the names share at their ends, and less than 1 more for like costs.
static double likeness(const mover *m, uint32_t from, const diff_row *to) {
  const char *a = m->rows[from].function.name, *b = to->function.name;
  size_t a_size = string_size(a), b_size = string_size(b), head = 0, tail = 0;
  size_t most = min_u64(min_u64(a_size, b_size), MOST_ALIKE);
  while (head < most && a[head] == b[head]) head++;
  while (head + tail < most && a[a_size - tail - 1] == b[b_size - tail - 1]) tail++;
  double loss = m->losses[from], growth = to->self.found.after - to->self.found.before;
  return (double)(head + tail) + fmin(loss, growth) / (loss + growth);
}

// In this order for all that grew. Else one that really grew could take what a renamed one had.
typedef enum { FROM_ITS_OLD_NAME, FROM_ALL_OLD_NAMES, FROM_ANY_GIVER } taking;

static void take(mover *m, uint32_t id, taking how) {
  static const double SLACK = 1.25;  // The calls still have the machine's speed in them.
  diff_row *row = &m->rows[id];
  if (how != FROM_ANY_GIVER && !is_new(&row->self)) return;
  if (row->self.found.after <= row->self.found.before) return;
  walk givers = find_givers(m, id);
  const reached *nearest = NULL;
  for (const reached *g = givers.rows.items; g < vec_end(&givers.rows); g++) {
    if (g->id == NO_ID || m->losses[g->id] <= 0) continue;
    if (how != FROM_ANY_GIVER && !is_gone(&m->rows[g->id].self)) continue;
    if (how != FROM_ITS_OLD_NAME) {
      give(m, g->id, row, SLACK * g->most);
    } else if (!nearest || likeness(m, g->id, row) > likeness(m, nearest->id, row)) {
      nearest = g;
    }
  }
  if (nearest) give(m, nearest->id, row, SLACK * nearest->most);
  walk_free(&givers);
}

static void collect(mover *m, uint32_t id) {
  diff_row *row = &m->rows[id];
  size_t at = SIZE_MAX;
  for (const call *c; (c = next_call(m, &m->by_caller, id, &at));) {
    if (c->weights[1] <= TRACE_OF * c->weights[0]) give(m, c->callee, row, c->weights[0]);
  }
  at = SIZE_MAX;
  for (const call *c; (c = next_call(m, &m->by_callee, id, &at));) {
    if (c->caller != NO_ID && c->weights[0] <= TRACE_OF * c->weights[1])
      give(m, c->caller, row, c->weights[1]);
    size_t next = SIZE_MAX;
    for (const call *sibling; (sibling = next_call(m, &m->by_caller, c->caller, &next));) {
      if (may_give_to_sibling(m, &m->rows[sibling->callee], row))
        give(m, sibling->callee, row, INFINITY);
    }
  }
}

// What is left is judged by the function's own noise, with as much again for those that gave.
static void judge_rest(cost_change *c, double had) {
  finding f = c->found;
  if (f.before > had && f.after - f.before <= fmin(M_SQRT2 * (f.after - f.low), f.before - had))
    c->verdict = MOVED;
}

typedef struct {
  uint32_t id;
  double had;  // Before it was given anything.
} grown_row;

static void move_self_costs(mover *m, const comparison *calls) {
  list_calls(m, calls);
  index_calls(m);
  m->losses = mem_alloc(m->count, sizeof *m->losses);
  for (size_t i = 0; i < m->count; i++) {
    const cost_change *c = &m->rows[i].self;
    m->losses[i] = loss_of(&m->rows[i]);
    if (c->verdict == GREW) m->growth += c->found.after - c->found.before;
  }
  VEC(grown_row) grown = {0};
  for (uint32_t i = 0; i < m->count && grown.count < MOST_GROWN; i++) {
    if (m->rows[i].self.verdict != GREW || m->rows[i].is_idle) continue;
    vec_push(&grown, (grown_row){i, m->rows[i].self.found.before});
    take(m, i, FROM_ITS_OLD_NAME);
  }
  for (size_t i = 0; i < grown.count; i++) take(m, grown.items[i].id, FROM_ALL_OLD_NAMES);
  for (size_t i = 0; i < grown.count; i++) {
    grown_row g = grown.items[i];
    take(m, g.id, FROM_ANY_GIVER);
    collect(m, g.id);
    finding *own = &m->rows[g.id].self.found;
    // So little is noise, and would only keep a new function from being called new.
    if (own->before - g.had < TRACE_OF * (own->after - g.had)) own->before = g.had;
    m->rows[g.id].total.found.before += own->before - g.had;
    judge_rest(&m->rows[g.id].self, g.had);
  }
  for (size_t i = 0; i < m->count; i++) {
    diff_row *row = &m->rows[i];
    if (row->self.verdict == SHRANK && 2 * m->losses[i] < loss_of(row)) row->self.verdict = MOVED;
  }
}

void find_moves(differences *functions, const comparison *calls) {
  mover m = {.rows = functions->rows.items, .count = functions->rows.count};
  if (calls) move_self_costs(&m, calls);
  // A new function that has no new cost of its own only stands above others, which are judged too.
  for (diff_row *row = m.rows; row < m.rows + m.count; row++) {
    const finding *total = &row->total.found;
    bool is_new_place =
        row->total.verdict == GREW && is_new(&row->total) && row->self.verdict != GREW;
    bool is_own_move = row->self.verdict == MOVED && row->total.verdict != SAME &&
                       (row->total.verdict == SHRANK ||
                        total->after - total->before <= M_SQRT2 * (total->after - total->low));
    if (is_new_place || is_own_move) row->total.verdict = MOVED;
  }
}
