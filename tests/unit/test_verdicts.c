// Simulated runs, whose truth is known: how often the verdicts are wrong, and how often they find.
#include <math.h>

#include "analysis/compare/verdicts.h"
#include "unit.h"

typedef struct {
  size_t before, after, functions;
  double speed_spread, own_spread;  // Of whole runs, and of each function in each run.
  double weight_spread;             // Of the logarithm of a sample's weight.
  bool is_scaled;
  double first_grows, others_grow;  // Shares.
  size_t runs_of_point;             // For a history, whose sides are then counts of points.
  double lean;                      // Functions follow powers of the speed that are so far from 1.
} scene;

enum { SAMPLES = 4000 };
static const double FIRST_SHARE = 0.085;

static uint64_t seed;

static double uniform(void) {
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return ((double)(seed >> 11) + 0.5) / 0x1p53;
}

static double normal(void) { return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform()); }

static double poisson(double mean) {
  if (mean > 100) return fmax(0, round(mean + sqrt(mean) * normal()));
  double count = 0, limit = exp(-mean), product = uniform();
  while (product > limit) product *= uniform(), count++;
  return count;
}

// The first function has its share, and the others fall off as the inverse of their rank.
static double share_of(const scene *s, size_t f) {
  double harmonic = log((double)s->functions + 1) - 0.92;
  return f ? (1 - FIRST_SHARE) / harmonic / (double)(f + 2) : FIRST_SHARE;
}

static cost_table simulate(const scene *s) {
  size_t units = s->before + s->after, runs = s->runs_of_point ? s->runs_of_point : 1;
  double *costs = mem_alloc(s->functions * units, sizeof *costs),
         *noise = mem_alloc(units, sizeof *noise);
  double *quanta = mem_alloc(s->functions, sizeof *quanta),
         *counts = mem_alloc(s->functions, sizeof *counts);
  bool *starts = s->runs_of_point ? mem_alloc(units, sizeof *starts) : NULL;
  double all = 0, weight = 0, squares = 0;
  for (size_t run = 0; run < units * runs; run++) {
    size_t at = run / runs;
    double speed = exp(s->speed_spread * normal());
    noise[at] = 1 / (double)runs;
    if (starts) starts[at] = true;
    for (size_t f = 0; f < s->functions; f++) {
      double grown = at < s->before ? 1 : 1 + (f ? s->others_grow : s->first_grows);
      double slowed = pow(speed, 1 - s->lean * cos(2.0 * (double)f));
      double count = poisson(SAMPLES * share_of(s, f) * slowed * grown *
                             (s->own_spread > 0 ? exp(s->own_spread * normal()) : 1));
      double sum = s->weight_spread > 0 ? 0 : count;
      squares += sum;
      for (int i = 0; s->weight_spread > 0 && i < count; i++) {
        double one = exp(s->weight_spread * normal());
        sum += one, squares += one * one;
      }
      costs[f * units + at] += sum / (double)runs;
      counts[f] += count, quanta[f] += sum, all += count, weight += sum;
    }
  }
  for (size_t f = 0; f < s->functions; f++)
    quanta[f] = s->is_scaled || counts[f] == 0 ? weight / all : quanta[f] / counts[f];
  return (cost_table){{units, noise, starts, starts ? 0 : s->before},
                      s->functions,
                      costs,
                      quanta,
                      mem_alloc(s->functions, sizeof(bool)),
                      !s->is_scaled,
                      .weight_spread = s->is_scaled ? 0 : squares * all / (weight * weight) - 1};
}

typedef struct {
  const scene *scene;
  int first_grew, any_other;  // Trials in which that was said.
  int steps, shrinkings;      // In all trials.
} rates;

static void try_once(void *context) {
  rates *o = context;
  cost_table t = simulate(o->scene);
  judge j;
  judge_start(&j, &t, run_speeds_find(&t));
  bool is_same = o->scene->first_grows == 0 && o->scene->others_grow == 0;
  bool other = is_same && !t.units.starts && judge_whole(&t).p_value < SIGNIFICANT;
  for (size_t f = 0; f < t.count; f++) {
    history_steps steps = {0};
    t.units.starts ? judge_history(&j, f, &steps)
                   : (void)vec_push(&steps, (history_step){t.units.split, judge_sides(&j, f)});
    for (const history_step *s = steps.items; s < steps.items + steps.count; s++) {
      if (!(s->finding.p_value < SIGNIFICANT)) continue;
      bool is_first = f == 0 && s->finding.after > s->finding.before && s->unit == o->scene->before;
      o->first_grew += is_first;
      o->steps++;
      o->shrinkings += s->finding.after < s->finding.before;
      other |= !is_first || is_same;
    }
  }
  o->any_other += other;
}

static rates try(scene s, int trials) {
  rates o = {.scene = &s};
  seed = 1;
  for (int i = 0; i < trials; i++) {
    region *memory = region_create();
    assert_true(attempt(memory, try_once, &o, &(failure){0}));
    region_destroy(memory);
  }
  return o;
}

// 5%, and what chance adds to that in all but one of a thousand such tests.
static int most_alarms(int trials) {
  return (int)(0.05 * trials + 3.1 * sqrt(0.05 * 0.95 * trials));
}

static void unchanged_runs_raise_few_alarms(void **state) {
  (void)state;
  static const size_t SIDES[][2] = {{1, 1}, {2, 1},  {2, 2},  {3, 3},
                                    {5, 5}, {10, 2}, {1, 20}, {20, 20}};
  static const size_t FUNCTIONS[] = {10, 100, 2000};
  static const scene NOISES[] = {{.speed_spread = 0},
                                 {.speed_spread = 0.1, .own_spread = 0.1},
                                 {.speed_spread = 0.15, .own_spread = 0.02, .lean = 1},
                                 {.speed_spread = 0.1, .weight_spread = 1.5},
                                 {.speed_spread = 0.1, .weight_spread = 1, .is_scaled = true}};
  int alarms = 0, all = 0;
  for (size_t i = 0; i < COUNT_OF(SIDES) * COUNT_OF(FUNCTIONS) * COUNT_OF(NOISES); i++) {
    scene s = NOISES[i / (COUNT_OF(SIDES) * COUNT_OF(FUNCTIONS))];
    s.before = SIDES[i % COUNT_OF(SIDES)][0];
    s.after = SIDES[i % COUNT_OF(SIDES)][1];
    s.functions = FUNCTIONS[i / COUNT_OF(SIDES) % COUNT_OF(FUNCTIONS)];
    int trials = s.functions > 100 ? 10 : s.before + s.after > 20 || s.weight_spread > 0 ? 25 : 60;
    int found = try(s, trials).any_other;
    assert_in_range(found, 0, most_alarms(trials));
    alarms += found, all += trials;
  }
  print_message("%d false alarms in %d comparisons\n", alarms, all);
  assert_in_range(alarms, 0, all / 20);
}

static void a_regression_is_found_on_a_noisy_machine(void **state) {
  (void)state;
  scene s = {5, 5, 200, 0.1, .first_grows = 0.25};
  rates five = try(s, 200);
  s.before = s.after = 3;
  rates three = try(s, 200);
  print_message("found in %d of 200 with five runs, and in %d with three\n", five.first_grew,
                three.first_grew);
  assert_in_range(five.first_grew, 180, 200);
  assert_in_range(three.first_grew, 120, 200);
  assert_in_range(five.any_other + three.any_other, 0, most_alarms(400));
}

// The first function is not slowed at all, and some others twice as much as the whole.
static void a_regression_is_found_where_noise_slows_functions_unevenly(void **state) {
  (void)state;
  rates o = try((scene){5, 5, 50, 0.15, .first_grows = 0.25, .lean = 1}, 200);
  print_message("found in %d of 200\n", o.first_grew);
  assert_in_range(o.first_grew, 170, 200);
  assert_in_range(o.any_other, 0, most_alarms(200));
}

static void a_function_is_not_blamed_when_the_others_shrink(void **state) {
  (void)state;
  assert_in_range(try((scene){5, 5, 50, 0.1, .others_grow = -0.3}, 200).first_grew, 0, 10);
  assert_in_range(try((scene){5, 5, 50, 0.01, .others_grow = -0.2}, 200).first_grew, 0, 10);
  for (int lean = -1; lean <= 1; lean += 2) {
    scene s = {5, 5, 50, 0.1, .others_grow = -0.2, .lean = lean};
    assert_in_range(try(s, 200).first_grew, 0, 10);
  }
}

static void a_step_is_put_at_its_point(void **state) {
  (void)state;
  rates o = try((scene){18, 12, 100, 0.1, .first_grows = 0.3, .runs_of_point = 3}, 60);
  assert_in_range(o.first_grew, 57, 60);
  assert_in_range(o.any_other, 0, most_alarms(60));
}

static void a_step_of_all_functions_brings_no_others(void **state) {
  (void)state;
  scene s = {10, 20, 20, 0.05, .first_grows = 0.3, .others_grow = 0.3, .runs_of_point = 3};
  rates o = try(s, 60);
  assert_in_range(o.first_grew, 57, 60);
  assert_in_range(o.steps, 19 * 60, 20 * 60 + most_alarms(60));
  assert_in_range(o.shrinkings, 0, most_alarms(60));
}

static void an_unchanged_history_raises_few_alarms(void **state) {
  (void)state;
  static const scene SCENES[] = {{2, 2, 50, 0.1, 0.05, .runs_of_point = 1},
                                 {15, 15, 50, 0.1, 0.05, .runs_of_point = 3},
                                 {15, 15, 50, 0.15, 0.02, .runs_of_point = 1, .lean = 1},
                                 {15, 15, 50, 0.1, .weight_spread = 1.5, .runs_of_point = 1},
                                 {150, 150, 20, 0.1, 0.05, .runs_of_point = 1}};
  for (size_t i = 0; i < COUNT_OF(SCENES); i++)
    assert_in_range(try(SCENES[i], 40).any_other, 0, most_alarms(40));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(unchanged_runs_raise_few_alarms),
      cmocka_unit_test(a_regression_is_found_on_a_noisy_machine),
      cmocka_unit_test(a_regression_is_found_where_noise_slows_functions_unevenly),
      cmocka_unit_test(a_function_is_not_blamed_when_the_others_shrink),
      cmocka_unit_test(a_step_is_put_at_its_point),
      cmocka_unit_test(a_step_of_all_functions_brings_no_others),
      cmocka_unit_test(an_unchanged_history_raises_few_alarms),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
