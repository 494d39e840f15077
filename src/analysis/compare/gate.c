#include "analysis/compare/gate.h"

#include "analysis/amount.h"
#include "base/sort.h"

static void consider(regressions *reasons, regression r, double run, gate g) {
  finding f = r.change.found;
  r.run_percent = run > 0 ? 100 * (f.after - f.before) / run : INFINITY;
  // What is new has grown by more than any percentage.
  bool is_over = !(percent_change(f.before, f.after) <= g.percent);
  if (r.change.verdict == GREW && is_over && r.run_percent >= g.floor) vec_push(reasons, r);
}

static double self_on(const diff_row *row, int side) {
  return side ? row->self.after : row->self.before;
}

// Where a binary has its names on one side alone, each of its functions would seem new or gone.
static void check_names(const differences *d, const diff_row *unnamed) {
  const function *code = function_of(&unnamed->function);
  int side = unnamed->self.after > unnamed->self.before;  // That lacks them.
  if (self_on(unnamed, !side) > TRACE_OF * self_on(unnamed, side)) return;
  double named[2] = {0};
  for (const diff_row *row = d->rows.items; row < vec_end(&d->rows); row++) {
    const function *f = function_of(&row->function);
    if (f->is_unnamed || f->binary != code->binary) continue;
    for (int i = 0; i < 2; i++) named[i] += self_on(row, i);
  }
  if (named[side] > TRACE_OF * named[!side] || named[!side] < TRACE_OF * self_on(unnamed, side))
    return;
  fail(FAIL_USAGE,
       "a gate needs names on both sides, and %.400s has none %s: keep each build until it is "
       "compared, or save a snapshot",
       code->mapping_name ? code->mapping_name : code->name, side ? "after" : "before");
}

regressions gate_reasons(const comparison *c, const differences *d, gate g) {
  regressions found = {0}, reasons = {0};
  consider(&reasons, (regression){"run", {.name = WHOLE_RUN}, c->unit, .change = d->whole},
           d->whole.before, g);
  for (const diff_row *row = d->rows.items; row < vec_end(&d->rows); row++) {
    checkpoint();
    bool counts = 100 * fabs(row->self.after - row->self.before) >= g.floor * d->whole.before;
    if (row->self.verdict != SAME && counts && function_of(&row->function)->is_unnamed)
      check_names(d, row);
    regression r = {"function", row->function, c->unit,
                    .change = g.by_total ? row->total : row->self};
    if (!row->is_idle) consider(&found, r, d->whole.before, g);
  }
  pair_vec order = {0};
  for (size_t i = 0; i < found.count; i++)
    vec_push(&order, (pair){~real_key(found.items[i].run_percent), i});
  sort_pairs(&order, &(sorter){0});
  for (size_t i = 0; i < found.count; i++) vec_push(&reasons, found.items[order.items[i].value]);
  return reasons;
}

static void put_percent(text *out, double percent) {
  put_count(out, llround(ceil(fmin(percent, 1e9))));
  text_puts(out, "%");
}

static const char *reach_of(const comparison_outcome *o, const differences *d) {
  if (d->whole.found.least_seen == d->whole.found.before && d->whole.found.before > 0) {
    return "These costs are counted, not sampled, so any change would have been seen.";
  }
  if (!d->has_observations && o->before_runs + o->after_runs == 2) {
    return "These files do not tell how much was observed, so one run a side proves nothing. Give "
           "three or more a side.";
  }
  if (!o->hottest.name)
    return "There are too few samples to see any change. Record for longer, or give more runs.";
  text out = {0};
  text_puts(&out, "These runs would show a growth of ");
  put_percent(&out, o->hottest_least_percent);
  text_puts(&out, " in the hottest function");
  double whole = percent_change(d->whole.found.before, d->whole.found.least_seen);
  if (!isnan(d->whole.found.p_value) && !isnan(whole)) {
    text_puts(&out, ", and of ");
    put_percent(&out, whole);
    text_puts(&out, " in the whole run");
  }
  text_printf(&out, ". With %u runs a side they would show about half that.", o->better_runs);
  return out.items;
}

comparison_outcome outcome_of(const comparison *c, const differences *d) {
  size_t before = c->given[0].runs.count, after = c->given[1].runs.count;
  comparison_outcome o = {c->event,        c->unit,  (uint32_t)before,
                          (uint32_t)after, d->whole, .hottest_least_percent = NAN};
  // The error falls as the root of the harmonic mean of the two counts.
  o.better_runs =
      (uint32_t)min_u64((8 * before * after + before + after - 1) / (before + after), INT32_MAX);
  double most = 0;
  for (const diff_row *row = d->rows.items; row < vec_end(&d->rows); row++) {
    if (row->is_idle || isnan(row->self.found.p_value) || row->self.before <= most) continue;
    most = row->self.before;
    o.hottest = row->function;
    o.hottest_least_percent = percent_change(row->self.found.before, row->self.found.least_seen);
  }
  o.reach = reach_of(&o, d);
  return o;
}
