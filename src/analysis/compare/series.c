#include "analysis/compare/series.h"

#include <math.h>
#include <stdlib.h>

#include "base/region.h"

// Anscombe's, which evens out the variance of small counts.
static const double OFFSET = 3.0 / 8;

double to_even(even_scale s, double weight) {
  double root = sqrt(fmax(weight, 0) / s.quantum + OFFSET), bend = sqrt(s.excess);
  return 2 * (bend > 0 ? asinh(bend * root) / bend : root);
}

double from_even(even_scale s, double even) {
  double half = fmax(even, 0) / 2, bend = sqrt(s.excess);
  double root = bend > 0 ? sinh(bend * half) / bend : half;
  return fmax(root * root - OFFSET, 0) * s.quantum;
}

series series_create(const unit_layout *units) {
  size_t size = units->count + 1;
  double *all = mem_alloc(4 * size, sizeof *all);
  series s = {units, all, all + size, all + 2 * size, all + 3 * size};
  for (size_t i = 0; i < units->count; i++) s.weights[i + 1] = s.weights[i] + 1 / units->noise[i];
  return s;
}

void series_free(series *s) { mem_free(s->values); }

void series_add_up(series *s) {
  for (size_t i = 0; i < s->units->count; i++) {
    s->sums[i + 1] = s->sums[i] + s->values[i] / s->units->noise[i];
  }
}

double series_mean(const series *s, size_t first, size_t end) {
  return (s->sums[end] - s->sums[first]) / (s->weights[end] - s->weights[first]);
}

double series_step(const series *s, stretch_pair at) {
  return series_mean(s, at.split, at.end) - series_mean(s, at.first, at.split);
}

double series_step_variance(const series *s, stretch_pair at) {
  const double *w = s->weights;
  return 1 / (w[at.split] - w[at.first]) + 1 / (w[at.end] - w[at.split]);
}

stretch_pair series_best_split(const series *s, size_t first, size_t end) {
  stretch_pair best = {first, s->units->split, end};
  double most = -1;
  for (stretch_pair at = {first, first + 1, end}; s->units->starts && at.split < end; at.split++) {
    double step = s->units->starts[at.split] ? series_step(s, at) : NAN;
    double explained = step * step / series_step_variance(s, at);
    if (explained > most) most = explained, best = at;
  }
  return best;
}

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// Where steps may be anywhere, the variance comes from the differences of neighbours. Those
// overlap, so they are worth two thirds as many independent ones.
static const double OVERLAP_WORTH = 2.0 / 3;

double series_freedom(const unit_layout *units) {
  double left = fmax((double)units->count - 2, 0);
  return units->starts ? fmax(OVERLAP_WORTH * left, fmin(left, 1)) : left;
}

static double variance_between_neighbours(const series *s) {
  enum { ENOUGH_FOR_MEDIAN = 8, STEP_BESIDE_MEDIAN = 50 };  // In squares: about five deviations.
  size_t count = s->units->count, split = series_best_split(s, 0, count).split, kept = 0;
  const double *noise = s->units->noise;
  for (size_t i = 1; i < count; i++) {
    double difference = s->values[i] - s->values[i - 1];
    if (i != split) s->scratch[kept++] = difference * difference / (noise[i] + noise[i - 1]);
  }
  double usual = kept < ENOUGH_FOR_MEDIAN ? 0 : median_of(s->scratch, kept), sum = 0, used = 0;
  for (size_t i = 0; i < kept; i++) {
    if (usual > 0 && s->scratch[i] > STEP_BESIDE_MEDIAN * usual) continue;
    sum += s->scratch[i];
    used++;
  }
  return sum / used;
}

double series_variance(const series *s) {
  size_t count = s->units->count, split = s->units->split;
  if (count <= 2) return 0;
  if (s->units->starts) return variance_between_neighbours(s);
  double means[] = {series_mean(s, 0, split), series_mean(s, split, count)}, squares = 0;
  for (size_t i = 0; i < count; i++) {
    double distance = s->values[i] - means[i >= split];
    squares += distance * distance / s->units->noise[i];
  }
  return squares / series_freedom(s->units);
}

series_products series_products_of(const series *x, const series *y) {
  const unit_layout *units = x->units;
  size_t count = units->count, split = series_best_split(x, 0, count).split,
         other_split = series_best_split(y, 0, count).split;
  series_products sum = {0};
  for (size_t i = 1; units->starts && i < count; i++) {
    if (i == split || i == other_split) continue;
    double weight = OVERLAP_WORTH / (units->noise[i] + units->noise[i - 1]);
    double across = x->values[i] - x->values[i - 1];
    sum.xx += weight * across * across;
    sum.xy += weight * across * (y->values[i] - y->values[i - 1]);
  }
  double means[] = {series_mean(x, 0, split), series_mean(x, split, count)};
  for (size_t i = 0; !units->starts && i < count; i++) {
    double distance = x->values[i] - means[i >= split];
    sum.xx += distance * distance / units->noise[i];
    sum.xy += distance * y->values[i] / units->noise[i];
  }
  return sum;
}
