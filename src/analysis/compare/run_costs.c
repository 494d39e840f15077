#include "analysis/compare/run_costs.h"

#include <math.h>

// ---- What was observed ----

// Counts that are really times give their period away, as a divisor that chance cannot explain.
static uint64_t hidden_period(const counted_runs *runs) {
  enum { MANY_VALUES = 8, SOME_VALUES = 4 };
  uint64_t divisor = 0;
  map values = {0};
  for (const counted_run *r = runs->items; r < vec_end(runs) && divisor != 1; r++) {
    // A call graph's times are measured, and their divisor is only the tick of a clock.
    if (part_event(r->summary, r->part)->measure.meaning.has_estimated_stacks) divisor = 1;
    for (size_t i = 0; i < r->part->count; i++) {
      checkpoint_at(i);
      tally self = part_sum(r->summary, r->part, i)->self;
      divisor = self.samples == self.weight && self.weight >= 0
                    ? common_divisor(divisor, (uint64_t)self.weight)
                    : 1;
      if (self.weight && values.count < MANY_VALUES) map_put(&values, (uint64_t)self.weight, 0, 0);
    }
  }
  uint64_t least = values.count >= MANY_VALUES ? 10 : values.count >= SOME_VALUES ? 1000 : 10000;
  map_free(&values);
  return divisor >= least ? divisor : 0;
}

static double weight_spread_of(const counted_runs *runs) {
  double sum = 0, count = 0;
  bool may_be_summed = false;
  for (const counted_run *r = runs->items; r < vec_end(runs); r++) {
    const event_part *p = r->part;
    if (p->seen.weight == 0) continue;
    // The last digits of those sums depend on how the file was shared out among threads.
    double ratio = p->seen.squares * p->seen.samples / (p->seen.weight * p->seen.weight);
    sum += fmax(0, round(ratio * 0x1p20) / 0x1p20 - 1);
    count++;
    // A row that the recorder has added up hides how its waits or sizes differed.
    cost_kind kind = part_event(r->summary, p)->measure.meaning.kind;
    may_be_summed |= p->total.weight != p->total.samples &&
                     (kind == KIND_WAIT || kind == KIND_ALLOCATION || kind == KIND_LIVE);
  }
  return fmax(count > 0 ? sum / count : 0, may_be_summed);
}

static cost_table kind_of_table(const counted_runs *runs, uint64_t period) {
  cost_table t = {.has_observations = true, .is_exact = true};
  for (const counted_run *r = runs->items; r < vec_end(runs); r++) {
    event_meaning meaning = part_event(r->summary, r->part)->measure.meaning;
    t.has_observations &= !meaning.is_scaled || period;
    t.is_exact &= meaning.is_exact;
  }
  t.weight_spread = t.has_observations && !period ? weight_spread_of(runs) : 0;
  return t;
}

// ---- The tables ----

typedef struct {
  VEC(double) costs;
  VEC(double) observations, weights;  // By subject.
} gathered;

static void add_cost(gathered *g, size_t subject, size_t units, size_t unit, double weight,
                     double observations) {
  vec_fill_to(&g->costs, (subject + 1) * units, 0);
  vec_fill_to(&g->observations, subject + 1, 0);
  vec_fill_to(&g->weights, subject + 1, 0);
  g->costs.items[subject * units + unit] += weight;
  g->observations.items[subject] += observations;
  g->weights.items[subject] += weight;
}

static void finish_table(cost_table *t, gathered *g, const size_t *runs, double usual_quantum) {
  t->count = g->weights.count;
  for (size_t f = 0; f < t->count; f++) {
    checkpoint();
    double quantum = g->weights.items[f] / g->observations.items[f];
    g->weights.items[f] =
        t->has_observations && quantum > 0 && isfinite(quantum) ? quantum : usual_quantum;
    for (size_t i = 0; i < t->units.count; i++)
      g->costs.items[f * t->units.count + i] /= (double)runs[i];
  }
  vec_free(&g->observations);
  t->costs = g->costs.items;
  t->quanta = g->weights.items;
}

run_costs run_costs_gather(const counted_runs *runs, size_t units, subject_finder *find,
                           void *context) {
  enum { STAND_IN_OBSERVATIONS = 4000 };
  uint64_t period = hidden_period(runs);
  cost_table like = kind_of_table(runs, period);
  run_costs made = {.runs = mem_alloc(units, sizeof *made.runs)};
  double *noise = mem_alloc(units, sizeof *noise), *seen = mem_alloc(units, sizeof *seen);
  double weight = 0, observations = 0, each = period ? (double)period : 1;
  gathered both[2] = {0};
  for (const counted_run *r = runs->items; r < vec_end(runs); r++) {
    made.runs[r->unit]++;
    weight += fabs((double)r->part->total.weight) * r->scale;
    observations += (double)r->part->total.samples / each;
    noise[r->unit] += (double)r->part->total.weight * r->scale;
    seen[r->unit] += (double)r->part->total.samples / each;
    for (size_t i = 0; i < r->part->count; i++) {
      checkpoint_at(i);
      const cost_sum *sum = part_sum(r->summary, r->part, i);
      size_t subject = find(context, r, sum);
      add_cost(&both[SELF], subject, units, r->unit, (double)sum->self.weight * r->scale,
               (double)sum->self.samples / each);
      add_cost(&both[TOTAL], subject, units, r->unit, (double)sum->total.weight * r->scale,
               (double)sum->total.samples / each);
    }
  }
  if (!like.has_observations || observations <= 0)
    observations = STAND_IN_OBSERVATIONS * (double)runs->count;
  double quantum = weight > 0 ? weight / observations : 1;
  // A run that was sampled less often varies more.
  for (size_t i = 0; i < units; i++) {
    bool has_period =
        like.has_observations && like.weight_spread < 0.25 && noise[i] > 0 && seen[i] > 0;
    noise[i] = (has_period ? noise[i] / seen[i] / quantum : 1) / (double)made.runs[i];
  }
  mem_free(seen);
  like.units = (unit_layout){.count = units, .noise = noise};
  for (int kind = SELF; kind <= TOTAL; kind++) {
    made.tables[kind] = like;
    finish_table(&made.tables[kind], &both[kind], made.runs, quantum);
  }
  return made;
}
