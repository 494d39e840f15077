#include "analysis/compare/moves.h"

#include "analysis/compare/compared_calls.h"

enum { MOST_GROWN = 1000, MOST_ALIKE = 256 };

typedef struct {
  diff_row *rows;
  size_t count;
  compared_calls calls;
  double *losses;  // By row: what it lost and has not yet given.
  double growth;   // Of all that grew.
} mover;

static bool is_gone(const cost_change *c) { return c->after <= TRACE_OF * c->before; }
static bool is_new(const cost_change *c) { return c->before <= TRACE_OF * c->after; }
static double loss_of(const diff_row *row) {
  return fmax(0, row->self.found.before - row->self.found.after);
}

static bool has_new_total(const diff_row *row) {
  return row->total.verdict == GREW && is_new(&row->total);
}

bool may_have_moves(const differences *functions) {
  double least_growth = INFINITY, losses = 0;
  for (size_t i = 0; i < functions->rows.count; i++) {
    const diff_row *row = &functions->rows.items[i];
    if (has_new_total(row) && row->total.after > row->self.after) return true;
    if (row->self.verdict == GREW)
      least_growth = fmin(least_growth, row->self.found.after - row->self.found.before);
    losses += loss_of(row);
  }
  return losses >= TRACE_OF * least_growth;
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
  givers found = find_givers(&m->calls, id);
  const giver *nearest = NULL;
  for (const giver *g = found.items; g < vec_end(&found); g++) {
    if (g->id == NO_ID || m->losses[g->id] <= 0) continue;
    if (how != FROM_ANY_GIVER && !is_gone(&m->rows[g->id].self)) continue;
    if (how != FROM_ITS_OLD_NAME) {
      give(m, g->id, row, SLACK * g->most);
    } else if (!nearest || likeness(m, g->id, row) > likeness(m, nearest->id, row)) {
      nearest = g;
    }
  }
  if (nearest) give(m, nearest->id, row, SLACK * nearest->most);
  vec_free(&found);
}

static void take_from_siblings(mover *m, uint32_t id) {
  diff_row *row = &m->rows[id];
  size_t at = SIZE_MAX;
  for (const call *c; (c = next_call_to(&m->calls, id, &at));) {
    size_t next = SIZE_MAX;
    for (const call *sibling; (sibling = next_call_from(&m->calls, c->caller, &next));) {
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
  m->calls = compared_calls_of(m->rows, m->count, calls);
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
    take_from_siblings(m, g.id);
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

// ---- Totals ----

// What new functions cost, beyond what those that are gone or shrank did.
static double new_work(const mover *m) {
  double sum = 0;
  for (size_t i = 0; i < m->count; i++) {
    const diff_row *row = &m->rows[i];
    const cost_change *c = &row->self;
    bool counts = is_new(c) || is_gone(c) || c->verdict == SHRANK;
    if (counts && !row->is_idle) sum += c->found.after - c->found.before;
  }
  return sum;
}

// What a new function spends in old ones is no growth of its total.
static void credit_new_total(mover *m, uint32_t id) {
  cost_change *total = &m->rows[id].total;
  double old = m->rows[id].self.found.before;
  size_t at = SIZE_MAX;
  for (const call *c; (c = next_call_from(&m->calls, id, &at));) {
    const finding *callee = &m->rows[c->callee].total.found;
    if (c->callee == id || callee->after <= 0) continue;
    old +=
        fmin(1, callee->before / callee->after) * c->totals[1] * total->found.after / total->after;
  }
  total->found.before = fmin(old, total->found.after);
}

static bool total_has_moved(const diff_row *row, double unexplained) {
  const finding *total = &row->total.found;
  double growth = total->after - total->before;
  // Callees that are too small to be judged have not been followed, so all new work must bear it
  // out.
  if (has_new_total(row) && row->self.verdict != GREW)
    return growth <= TRACE_OF * total->after || growth > 2 * unexplained;
  return row->self.verdict == MOVED && row->total.verdict != SAME &&
         (row->total.verdict == SHRANK || growth <= M_SQRT2 * (total->after - total->low));
}

void find_moves(differences *functions, const comparison *calls) {
  enum { ROUNDS = 16 };  // Each reaches one new caller further up.
  mover m = {.rows = functions->rows.items, .count = functions->rows.count};
  double unexplained = new_work(&m);
  if (calls) move_self_costs(&m, calls);
  for (int round = 0; calls && round < ROUNDS; round++) {
    for (uint32_t i = 0; i < m.count; i++) {
      checkpoint_at(i);
      if (has_new_total(&m.rows[i])) credit_new_total(&m, i);
    }
  }
  for (size_t i = 0; i < m.count; i++) {
    if (total_has_moved(&m.rows[i], unexplained)) m.rows[i].total.verdict = MOVED;
  }
}
