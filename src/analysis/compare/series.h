// One cost over runs or points in order, and whether it steps between two stretches of them.
#ifndef ANALYSIS_SERIES_H
#define ANALYSIS_SERIES_H

#include "base/types.h"

// What is measured: runs, or points that are each the mean of some runs.
typedef struct {
  size_t count;
  const double *noise;  // By unit: its variance, beside that of a usual one.
  const bool *starts;   // By unit: whether a step may come just before it. NULL for two sides.
  size_t split;         // For two sides: the first unit of the later.
} unit_layout;

// Units from `first` up to `split`, against those from there up to `end`.
typedef struct {
  size_t first, split, end;
} stretch_pair;

// A scale on which counts have the same variance, however large they are. Beside counting noise
// they vary by a share whose square is `excess`.
typedef struct {
  double quantum;  // The weight of one count.
  double excess;
} even_scale;

double to_even(even_scale s, double weight);
double from_even(even_scale s, double even);

// Values on such a scale, with running sums. Its arrays have room for every unit, and one more.
typedef struct {
  const unit_layout *units;
  double *values, *sums, *weights, *scratch;
} series;

series series_create(const unit_layout *units);
void series_free(series *s);

// Call it after setting the values.
void series_add_up(series *s);

double series_mean(const series *s, size_t first, size_t end);

// The later mean less the earlier, and the variance of that beside a usual unit's.
double series_step(const series *s, stretch_pair at);
double series_step_variance(const series *s, stretch_pair at);

// The layout's own split, or else the one within the stretch that explains the most. Its `split`
// is 0 if there can be none.
stretch_pair series_best_split(const series *s, size_t first, size_t end);

// The variance of a usual unit, leaving out what steps add. `freedom` is the same for any values.
double series_variance(const series *s);
double series_freedom(const unit_layout *units);

// Sums of squares and products of two series' noise, leaving out what steps add. They are scaled so
// that a regression of `y` on `x` has the variance of a usual unit over `xx`.
typedef struct {
  double xx, xy;
} series_products;
series_products series_products_of(const series *x, const series *y);

// Reorders the values.
double median_of(double *values, size_t count);

#endif
