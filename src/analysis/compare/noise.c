#include "analysis/compare/noise.h"

#include "analysis/compare/statistics.h"
#include "base/region.h"

// ---- Variances ----

// Each subject's variance on the scale without excess, and its observations in a unit.
typedef struct {
  double *variances, *counts, *scratch;
  size_t count;
  double freedom;  // Of each.
} variance_list;

static bool tells_of_noise(const cost_table *t, const run_speeds *s, size_t subject) {
  return count_in_unit(t, subject) >= LEAST_OBSERVATIONS / 2.0 && !t->is_idle[subject] &&
         s->leverages[subject] <= 0.5;
}

// With one run a side, only the differences between the two can tell. Most are taken to be noise.
static double own_variance(series *scratch, const cost_table *t, const run_speeds *s,
                           size_t subject, sensitivity own) {
  series_of_subject(scratch, t, subject, 0, (pacing){s->speeds, own.lean});
  double freedom = series_freedom(&t->units);
  stretch_pair at = {0, 1, 2};
  double variance = freedom > 0
                        ? series_variance(scratch) * freedom / (freedom - own.fitted)
                        : pow(series_step(scratch, at), 2) / series_step_variance(scratch, at);
  // Runs that agree to the last sample did so by chance.
  return fmax(variance / (1 - s->leverages[subject]),
              t->has_observations ? 0.02 : 1e-6 * count_in_unit(t, subject));
}

static variance_list list_variances(const cost_table *t, const run_speeds *s,
                                    const sensitivity *sensitivities) {
  variance_list l = {mem_alloc(3 * t->count, sizeof(double)), .freedom = series_freedom(&t->units)};
  l.counts = l.variances + t->count;
  l.scratch = l.counts + t->count;
  series own = series_create(&t->units);
  double fitted = 0;
  for (size_t f = 0; f < t->count; f++) {
    if (!tells_of_noise(t, s, f)) continue;
    l.variances[l.count] = own_variance(&own, t, s, f, sensitivities[f]);
    l.counts[l.count++] = count_in_unit(t, f);
    fitted += sensitivities[f].fitted;
  }
  if (l.count) l.freedom -= fitted / (double)l.count;
  series_free(&own);
  return l;
}

typedef struct {
  double mean, spread;
} log_moments;

static log_moments moments_at(const variance_list *l, double excess) {
  double sum = 0, squares = 0, count = (double)l->count;
  for (size_t i = 0; i < l->count; i++) {
    checkpoint_at(i);
    l->scratch[i] = log(l->variances[i] / (1 + excess * l->counts[i]));
    sum += l->scratch[i];
  }
  for (size_t i = 0; i < l->count; i++) squares += pow(l->scratch[i] - sum / count, 2);
  return (log_moments){sum / count, squares / (count - 1)};
}

// The excess that makes the subjects most alike.
static double likeliest_excess(const variance_list *l) {
  enum { STEPS = 15 };
  double best = 0, least = moments_at(l, 0).spread;
  for (int step = 0; step < STEPS; step++) {
    double excess = 1e-6 * pow(3, step), spread = moments_at(l, excess).spread;
    if (spread < least) least = spread, best = excess;
  }
  return best;
}

// Smyth's estimate, from the mean and the spread of the logarithms.
static void fit_to_runs(noise_model *m, const variance_list *l) {
  log_moments found = moments_at(l, m->excess);
  double count = (double)l->count;
  // The spread is itself uncertain, and so is the mean.
  double spread = found.spread * (1 + sqrt(2 / count)) - log_variance_spread(l->freedom);
  m->freedom = freedom_for_spread(fmax(spread, 0) + found.spread / count, count * l->freedom);
  m->variance = exp(found.mean + log_variance_bias(l->freedom) - log_variance_bias(m->freedom));
}

static void fit_to_differences(noise_model *m, const variance_list *l) {
  static const double MEDIAN_SQUARE = 0.455, WORTH = 0.3;  // Of a normal, and of a median.
  moments_at(l, m->excess);
  m->variance = exp(median_of(l->scratch, l->count)) / MEDIAN_SQUARE;
  m->freedom = fmin(WORTH * (double)l->count, 30);
}

// No single observation is known, but it shows as a cost above both of its neighbours.
static double highest_spike(const cost_table *t, const run_speeds *s) {
  double highest = 0;
  for (size_t f = 0; f < t->count; f++) {
    checkpoint();
    const double *costs = t->costs + f * t->units.count;
    for (size_t i = 1; i + 1 < t->units.count; i++) {
      double beside = fmax(costs[i - 1] / s->speeds[i - 1], costs[i + 1] / s->speeds[i + 1]);
      highest = fmax(highest, costs[i] / s->speeds[i] - beside);
    }
  }
  return highest;
}

static noise_model fit_variances(const cost_table *t, const run_speeds *s,
                                 sensitivity *sensitivities) {
  enum { FEWEST = 4, FEWEST_DIFFERENCES = 8 };
  static const double LEAST_EXCESS_UNSEEN = 0.03 * 0.03;
  noise_model m = {.sensitivities = sensitivities};
  variance_list l = list_variances(t, s, sensitivities);
  if (l.count >= (l.freedom > 0 ? FEWEST : FEWEST_DIFFERENCES)) {
    // Weights that vary have long tails, which a scale that is nearly logarithmic draws in.
    m.excess = fmax(likeliest_excess(&l), t->weight_spread > 1 ? USUAL_EXCESS : 0);
    (l.freedom > 0 ? fit_to_runs : fit_to_differences)(&m, &l);
  }
  if (l.freedom == 0 && m.freedom == 0) m.excess = LEAST_EXCESS_UNSEEN;
  mem_free(l.variances);
  return m;
}

// ---- Sensitivities ----

// Each by a regression of its own, with its variance in units of the subject's.
static void measure_sensitivities(sensitivity *all, const cost_table *t, const run_speeds *s) {
  series own = series_create(&t->units), pace = series_create(&t->units);
  series_of_speeds(&pace, s);
  for (size_t f = 0; f < t->count; f++) {
    if (!tells_of_noise(t, s, f)) continue;
    series_of_subject(&own, t, f, 0, (pacing){s->speeds, 0});
    series_products sums = series_products_of(&pace, &own);
    double count = count_in_unit(t, f);
    // Speeds that hardly differ tell nothing.
    if (sums.xx * count > 1)
      all[f] = (sensitivity){sums.xy / sums.xx / sqrt(count), 1 / (sums.xx * count), 1};
  }
  series_free(&own);
  series_free(&pace);
}

// Scales their variances, and returns how much more than by those they differ. That is 0 unless it
// is plain to see.
static double spread_of_sensitivities(const noise_model *m, const cost_table *t,
                                      const run_speeds *s) {
  static const double USUAL_SPREAD = 0.1, PLAIN_TO_SEE = 2.5;
  series own = series_create(&t->units);
  double weights = 0, excess = 0, chance = 0;
  for (size_t f = 0; m->freedom > 0 && f < t->count; f++) {
    sensitivity *one = &m->sensitivities[f];
    if (one->fitted == 0) continue;
    double usual = m->variance * (1 + m->excess * count_in_unit(t, f));
    one->variance *= fmax(fmax(usual, t->has_observations), own_variance(&own, t, s, f, *one));
    double weight = pow(one->variance + USUAL_SPREAD, -2);
    weights += weight;
    excess += weight * (one->lean * one->lean - one->variance);
    chance += 2 * pow(weight * one->variance, 2);
  }
  series_free(&own);
  return excess > PLAIN_TO_SEE * sqrt(chance) ? excess / weights : 0;
}

// Each is drawn towards that of the whole, the more so the less sure it is.
static void find_sensitivities(sensitivity *all, const cost_table *t, const run_speeds *s) {
  measure_sensitivities(all, t, s);
  noise_model loose = fit_variances(t, s, all);
  double spread = spread_of_sensitivities(&loose, t, s);
  for (sensitivity *one = all; one < all + t->count; one++) {
    double trust = one->fitted > 0 && spread > 0 ? spread / (spread + one->variance) : 0;
    *one = (sensitivity){trust * one->lean, (1 - trust) * spread, trust};
  }
}

noise_model noise_model_fit(const cost_table *t, const run_speeds *s) {
  sensitivity *sensitivities = mem_alloc(t->count, sizeof *sensitivities);
  if (series_freedom(&t->units) >= 2) find_sensitivities(sensitivities, t, s);
  noise_model m = fit_variances(t, s, sensitivities);
  if (!t->has_observations || t->weight_spread > 0.25) m.heaviest = highest_spike(t, s);
  return m;
}
