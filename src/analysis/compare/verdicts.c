#include "analysis/compare/verdicts.h"

#include <math.h>

#include "analysis/compare/statistics.h"

// Shares of the risk: of the whole run, and of each of a subject's two chances.
static const double WHOLE_RISK = 0.25, STEADY_RISK = 0.65, PLAIN_RISK = 0.1;

// With so few runs that they cannot tell, the machine's speed is taken to vary by 12%.
static const double FEW_DEGREES = 3, USUAL_SPEED_SPREAD = 0.12, USUAL_SPEED_FREEDOM = 6;

enum { SURE_FREEDOM = 1000, UNLIKE_OTHERS = 2, SHORT_STRETCH = 2, MOST_SPLITS_DEEP = 6 };

static double quantile(judge *j, double p, double freedom) {
  // Few of these differ, and each takes a search.
  uint64_t halvings = (uint64_t)ceil(-4 * log2(p)), degrees = (uint64_t)fmax(freedom, 1);
  if (p == SIGNIFICANT) halvings = 0;
  uint32_t *slot = map_slot(&j->quantiles, halvings, degrees);
  if (*slot == NO_ID) {
    double t = t_for_p_value(halvings ? exp2((double)halvings / -4) : p, (double)degrees);
    vec_push(&j->known_quantiles, t);
    *slot = vec_last_id(&j->known_quantiles);
  }
  return j->known_quantiles.items[*slot];
}

// ---- Variances ----

// Of a subject at one speed. One that varies far more than the others keeps its own variance.
static spread steady_spread(const judge *j, size_t subject, double count) {
  const cost_table *t = j->table;
  const noise_model *m = &j->noise;
  double fitted = m->sensitivities[subject].fitted, freedom = series_freedom(&t->units) - fitted;
  double own = series_variance(&j->steady) * (fitted > 0 ? 1 + fitted / freedom : 1);
  spread s = {own, freedom + m->freedom};
  if (m->freedom > 0 && own < UNLIKE_OTHERS * m->variance) {
    s.variance = (freedom * own + m->freedom * m->variance) / s.freedom;
  }
  double bend = 1 + m->excess * count;
  // Without runs to show it, counting noise and the excess are all there is.
  double counting =
      s.freedom > 0
          ? (1 + (freedom < FEW_DEGREES ? t->weight_spread : fmin(t->weight_spread, 1))) / bend
          : 1 + t->weight_spread;
  if (j->speeds.leverages[subject] == 0) counting *= 1 + count / (j->speeds.counts + 1) / bend;
  s.variance = fmax(s.variance, t->has_observations ? counting : 1e-6 * count / bend);
  if (s.freedom == 0) s.freedom = SURE_FREEDOM;
  return s;
}

// `slope` turns a share of the cost into a distance on its scale.
static spread plain_spread(const cost_table *t, const series *plain, double least, double slope) {
  spread s = {series_variance(plain), series_freedom(&t->units)};
  if (s.freedom < FEW_DEGREES) {
    double usual = least + (t->is_in_shares ? 0 : pow(slope * USUAL_SPEED_SPREAD, 2));
    s.variance = fmax(s.variance, (s.freedom * s.variance + USUAL_SPEED_FREEDOM * usual) /
                                      (s.freedom + USUAL_SPEED_FREEDOM));
    s.freedom += USUAL_SPEED_FREEDOM;
  }
  s.variance = fmax(s.variance, least);
  return s;
}

// ---- Tests ----

// The best of many splits is large by chance, though neighbours are much alike.
static double chances_of(const unit_layout *units, stretch_pair at, double t) {
  double length = (double)(at.end - at.first);
  return units->starts ? fmin(length - 1, 1 + t * t * log(length)) : 1;
}

static double p_value_of(const series *s, stretch_pair at, double step, spread of, double risk) {
  double t = step / sqrt(of.variance * series_step_variance(s, at));
  return fmin(1, t_p_value(t, of.freedom) * chances_of(s->units, at, t) / risk);
}

static double plain_mean(const cost_table *t, size_t subject, pacing by, size_t first, size_t end) {
  double sum = 0;
  for (size_t i = first; i < end; i++) sum += paced_cost(t, subject, i, by);
  return sum / (double)(end - first);
}

typedef struct {
  size_t subject;
  even_scale scale;
  double slope;
  pacing pacing;
  spread steady, plain;
  bool can_be_steady;
} trial;

static double plain_risk(const trial *r) {
  return r->can_be_steady ? PLAIN_RISK : PLAIN_RISK + STEADY_RISK;
}

// The more the speeds of two stretches differ, the more it matters how the subject follows them.
static spread steady_across(const judge *j, const trial *r, stretch_pair at) {
  double doubt =
      j->noise.sensitivities[r->subject].variance * pow(r->slope * series_step(&j->pace, at), 2);
  return (spread){r->steady.variance + doubt / series_step_variance(&j->pace, at),
                  r->steady.freedom};
}

static finding describe(judge *j, const trial *r, stretch_pair at, bool is_steady, double p_value) {
  static const double FOUR_IN_FIVE = 0.84;
  pacing by = is_steady ? r->pacing : (pacing){0};
  finding f = {plain_mean(j->table, r->subject, by, at.first, at.split),
               plain_mean(j->table, r->subject, by, at.split, at.end), .p_value = p_value};
  spread of = is_steady ? steady_across(j, r, at) : r->plain;
  double error = sqrt(of.variance * series_step_variance(&j->plain, at));
  double margin = error * quantile(j, SIGNIFICANT, of.freedom), after = to_even(r->scale, f.after);
  double risk = SIGNIFICANT * j->risks[r->subject] * (is_steady ? STEADY_RISK : plain_risk(r));
  f.low = from_even(r->scale, after - margin);
  f.high = from_even(r->scale, after + margin);
  f.least_seen = from_even(r->scale, to_even(r->scale, f.before) +
                                         error * (quantile(j, risk, of.freedom) + FOUR_IN_FIVE));
  return f;
}

static bool pace_has_changed(const judge *j, stretch_pair at) {
  return p_value_of(&j->pace, at, series_step(&j->pace, at), j->pace_spread, 2) < SIGNIFICANT;
}

// The size of a step, less what one heavy observation in a short stretch could have added.
static double sure_size(const judge *j, const trial *r, const series *s, stretch_pair at) {
  double step = series_step(s, at);
  size_t first = step > 0 ? at.split : at.first, end = step > 0 ? at.end : at.split;
  if (j->noise.heaviest == 0 || end - first > SHORT_STRETCH) return fabs(step);
  double higher = series_mean(s, first, end);
  double lighter = from_even(r->scale, higher) - j->noise.heaviest / (double)(end - first);
  return fmax(0, fabs(step) - (higher - to_even(r->scale, lighter)));
}

static finding test_at(judge *j, const trial *r, stretch_pair at) {
  double risk = j->risks[r->subject], plain = sure_size(j, r, &j->plain, at);
  double p_plain = p_value_of(&j->plain, at, plain, r->plain, risk * plain_risk(r));
  if (!r->can_be_steady) return describe(j, r, at, false, p_plain);
  double steady = sure_size(j, r, &j->steady, at);
  if (series_step(&j->plain, at) * series_step(&j->steady, at) <= 0) steady = 0;
  // If all others changed by more than whole runs differ, that is no speed to take out. If not, the
  // speed may hide as much of the subject's own change as it is unsure.
  bool is_real_pace = pace_has_changed(j, at);
  spread of = steady_across(j, r, at);
  if (is_real_pace && plain < steady) of.variance = fmax(of.variance, r->plain.variance);
  double hidden = is_real_pace
                      ? 0
                      : r->slope * fabs(1 + r->pacing.lean) *
                            sqrt(j->pace_spread.variance * series_step_variance(&j->pace, at));
  double p_steady = p_value_of(&j->steady, at, fmin(steady, plain + fmin(hidden, plain / 2)), of,
                               risk * STEADY_RISK);
  return describe(j, r, at, !is_real_pace && p_steady <= p_plain, fmin(p_plain, p_steady));
}

static trial start_trial(judge *j, size_t subject) {
  const cost_table *t = j->table;
  trial r = {subject, .scale = {t->quanta[subject], j->noise.excess},
             .pacing = {j->speeds.speeds, j->noise.sensitivities[subject].lean}};
  series_of_subject(&j->plain, t, subject, r.scale.excess, (pacing){0});
  series_of_subject(&j->steady, t, subject, r.scale.excess, r.pacing);
  double count = count_in_unit(t, subject);
  r.steady = steady_spread(j, subject, count);
  r.slope = sqrt(count / (1 + r.scale.excess * count));
  r.plain = plain_spread(t, &j->plain, r.steady.variance, r.slope);
  r.can_be_steady = j->speeds.leverages[subject] <= 0.5 && j->speeds.counts >= LEAST_OBSERVATIONS;
  return r;
}

static finding untested(const cost_table *t, size_t subject, stretch_pair at) {
  finding f = {plain_mean(t, subject, (pacing){0}, at.first, at.split),
               plain_mean(t, subject, (pacing){0}, at.split, at.end),
               NAN,
               NAN,
               NAN,
               NAN};
  if (t->is_exact)
    f = (finding){f.before, f.after, f.after, f.after, f.before, f.before == f.after};
  return f;
}

finding judge_sides(judge *j, size_t subject) {
  stretch_pair at = {0, j->table->units.split, j->table->units.count};
  if (j->risks[subject] == 0) return untested(j->table, subject, at);
  trial r = start_trial(j, subject);
  return test_at(j, &r, at);
}

// NOLINTNEXTLINE(misc-no-recursion): to MOST_SPLITS_DEEP.
static void split_history(judge *j, const trial *r, size_t first, size_t end, int depth,
                          history_steps *out) {
  stretch_pair at = series_best_split(&j->plain, first, end);
  if (!at.split || depth == MOST_SPLITS_DEEP) return;
  finding found = test_at(j, r, at);
  stretch_pair other = series_best_split(&j->steady, first, end);
  finding second = r->can_be_steady ? test_at(j, r, other) : found;
  // With the speed taken out, the place is the surer, unless it is the speed that stepped.
  if (r->can_be_steady && second.p_value < fmin(SIGNIFICANT, sqrt(found.p_value)) &&
      !(found.p_value < SIGNIFICANT && pace_has_changed(j, at))) {
    found = second, at = other;
  }
  if (!(found.p_value < SIGNIFICANT)) return;
  split_history(j, r, first, at.split, depth + 1, out);
  vec_push(out, (history_step){.unit = at.split});
  split_history(j, r, at.split, end, depth + 1, out);
}

// A split may have stood only for a step that was found later. So each is judged between its
// neighbours, and the weakest goes until all hold.
static void settle_steps(judge *j, const trial *r, history_steps *all) {
  while (all->count) {
    checkpoint();
    history_step *steps = all->items, *weakest = steps;
    for (size_t i = 0; i < all->count; i++) {
      stretch_pair at = {i ? steps[i - 1].unit : 0, steps[i].unit,
                         i + 1 < all->count ? steps[i + 1].unit : j->table->units.count};
      steps[i].finding = test_at(j, r, at);
      if (!(steps[i].finding.p_value <= weakest->finding.p_value)) weakest = &steps[i];
    }
    if (weakest->finding.p_value < SIGNIFICANT) return;
    memmove(weakest, weakest + 1, (size_t)(steps + --all->count - weakest) * sizeof *steps);
  }
}

void judge_history(judge *j, size_t subject, history_steps *out) {
  const cost_table *t = j->table;
  for (size_t i = 1, first = 0; t->is_exact && i < t->units.count; i++) {
    if (!t->units.starts[i]) continue;
    finding exact = untested(t, subject, (stretch_pair){first, i, i + 1});
    if (exact.p_value == 0) vec_push(out, (history_step){i, exact});
    first = i;
  }
  if (j->risks[subject] == 0) return;
  trial r = start_trial(j, subject);
  split_history(j, &r, 0, t->units.count, 0, out);
  settle_steps(j, &r, out);
}

// ---- The table ----

static bool can_be_tested(const cost_table *t, size_t subject) {
  size_t seen = 0;
  for (size_t i = 0; i < t->units.count; i++) {
    if (t->costs[subject * t->units.count + i] < 0) return false;
    seen += t->costs[subject * t->units.count + i] > 0;
  }
  if (t->is_exact) return false;
  return t->has_observations ? subject_count(t, subject) >= LEAST_OBSERVATIONS - 0.5
                             : seen > 1 && t->units.count > 2;
}

// Three quarters go by size, and the rest is shared equally.
static double *share_risk(const cost_table *t) {
  double *risks = mem_alloc(t->count, sizeof *risks), whole = 0, tested = 0;
  for (size_t f = 0; f < t->count; f++) {
    checkpoint();
    if (can_be_tested(t, f)) whole += risks[f] = subject_count(t, f) * t->quanta[f], tested++;
  }
  for (size_t f = 0; f < t->count; f++) {
    if (risks[f] > 0) risks[f] = (3 * risks[f] / whole + 1 / tested) / 4;
  }
  return risks;
}

void judge_start(judge *j, const cost_table *t, run_speeds speeds) {
  *j = (judge){t,
               speeds,
               noise_model_fit(t, &speeds),
               share_risk(t),
               series_create(&t->units),
               series_create(&t->units),
               .pace = series_create(&t->units)};
  series_of_speeds(&j->pace, &speeds);
  j->pace_spread = plain_spread(t, &j->pace, 1 / (speeds.counts + 1), 1);
}

void judge_free(judge *j) {
  mem_free(j->risks);
  mem_free(j->noise.sensitivities);
  series_free(&j->plain);
  series_free(&j->steady);
  series_free(&j->pace);
}

void judge_start_whole(judge *j, const cost_table *t) {
  struct {
    cost_table table;
    double quantum, leverage;
    bool is_idle;
  } *whole = mem_alloc(1, sizeof *whole);
  double *sums = mem_alloc(t->units.count, sizeof *sums),
         *speeds = mem_alloc(t->units.count, sizeof *speeds);
  double weight = 0, squares = 0;
  for (size_t f = 0; f < t->count; f++) {
    checkpoint();
    if (t->is_idle[f]) continue;
    for (size_t i = 0; i < t->units.count; i++) sums[i] += t->costs[f * t->units.count + i];
    double own = subject_count(t, f) * t->quanta[f];
    weight += own;
    squares += own * t->quanta[f];
  }
  for (size_t i = 0; i < t->units.count; i++) speeds[i] = 1;
  // The weight of an observation that would make the sum vary as much.
  whole->quantum = weight > 0 && squares > 0 ? squares / weight : 1;
  whole->leverage = 1;
  whole->table = *t;
  whole->table.count = 1;
  whole->table.costs = sums;
  whole->table.quanta = &whole->quantum;
  whole->table.is_idle = &whole->is_idle;
  judge_start(j, &whole->table, (run_speeds){speeds, &whole->leverage, 0});
  j->risks[0] *= WHOLE_RISK / (PLAIN_RISK + STEADY_RISK);
}

finding judge_whole(const cost_table *t) {
  judge j;
  judge_start_whole(&j, t);
  return judge_sides(&j, 0);
}
