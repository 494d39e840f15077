#include "analysis/compare/speeds.h"

#include "base/region.h"

// `shares` says by subject how much an observation of it counts.
static void estimate_speeds(run_speeds *s, const cost_table *t, const double *counts,
                            const double *shares) {
  size_t units = t->units.count;
  double whole = 0;
  for (size_t i = 0; i < units; i++) s->speeds[i] = 0;
  for (size_t f = 0; f < t->count; f++) {
    checkpoint();
    whole += shares[f] * counts[f];
    for (size_t i = 0; shares[f] > 0 && i < units; i++)
      s->speeds[i] += shares[f] * t->costs[f * units + i] / t->quanta[f];
  }
  // A unit in which almost nothing was seen tells nothing of the machine.
  for (size_t i = 0; i < units; i++) s->speeds[i] = (fmax(s->speeds[i], 0) + 1) / (whole + 1);
  for (size_t f = 0; f < t->count; f++)
    s->leverages[f] = whole > 0 ? shares[f] * counts[f] / whole : 0;
  s->counts = whole;
}

// Subjects that changed are left out, the worst first, since they make all others seem to.
run_speeds run_speeds_find(const cost_table *t) {
  enum { ROUNDS = 8, SUSPECT = 3 };
  static const double NEAR_WORST = 0.7;
  run_speeds s = {mem_alloc(t->units.count, sizeof *s.speeds),
                  .leverages = mem_alloc(t->count, sizeof *s.leverages)};
  double *counts = mem_alloc(3 * t->count, sizeof *counts), *shares = counts + t->count,
         *scores = shares + t->count;
  for (size_t f = 0; f < t->count; f++) {
    counts[f] = count_in_unit(t, f);
    shares[f] = t->is_idle[f] || counts[f] <= 0 ? 0 : 1 / (1 + USUAL_EXCESS * counts[f]);
  }
  estimate_speeds(&s, t, counts, shares);
  series own = series_create(&t->units);
  double at_first = s.counts;
  for (int round = 0; round < ROUNDS; round++) {
    double worst = 0, leaving = 0;
    for (size_t f = 0; f < t->count; f++) {
      scores[f] = 0;
      if (shares[f] == 0 || s.leverages[f] > 0.99) continue;
      series_of_subject(&own, t, f, 0, (pacing){s.speeds, 0});
      stretch_pair at = series_best_split(&own, 0, t->units.count);
      double variance = series_step_variance(&own, at) * (1 - s.leverages[f]) / shares[f];
      scores[f] = fabs(series_step(&own, at)) / sqrt(variance * (1 + t->weight_spread));
      worst = fmax(worst, scores[f]);
    }
    double bound = fmax(SUSPECT, NEAR_WORST * worst);
    for (size_t f = 0; f < t->count; f++) leaving += scores[f] >= bound ? shares[f] * counts[f] : 0;
    if (s.counts - leaving < at_first / 3) bound = worst;
    if (worst < SUSPECT || s.counts < at_first / 3) break;
    for (size_t f = 0; f < t->count; f++) shares[f] *= scores[f] < bound;
    estimate_speeds(&s, t, counts, shares);
  }
  series_free(&own);
  mem_free(counts);
  return s;
}

void run_speeds_for_totals(run_speeds *s, const cost_table *totals) {
  double most = 0;
  for (size_t f = 0; f < totals->count; f++) {
    checkpoint();
    most = fmax(most, s->leverages[f] = subject_count(totals, f) * totals->quanta[f]);
  }
  for (size_t f = 0; most > 0 && f < totals->count; f++) s->leverages[f] /= most;
}

void series_of_speeds(series *out, const run_speeds *s) {
  for (size_t i = 0; i < out->units->count; i++) out->values[i] = log(s->speeds[i]);
  series_add_up(out);
}
