#include "analysis/compare/cost_table.h"

#include "base/fail.h"

double subject_count(const cost_table *t, size_t subject) {
  double sum = 0;
  for (size_t i = 0; i < t->units.count; i++) sum += t->costs[subject * t->units.count + i];
  return sum / t->quanta[subject];
}

void series_of_subject(series *out, const cost_table *t, size_t subject, double excess, pacing by) {
  checkpoint();
  even_scale scale = {t->quanta[subject], excess};
  for (size_t i = 0; i < t->units.count; i++)
    out->values[i] = to_even(scale, paced_cost(t, subject, i, by));
  series_add_up(out);
}
