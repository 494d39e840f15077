#include "analysis/compare/history.h"

#include <stdlib.h>

#include "analysis/compare/run_costs.h"
#include "analysis/summary/spelling.h"
#include "base/sort.h"

// With this many, the points show how much they differ by chance, as different machines do. With
// fewer, only their runs can.
enum { ENOUGH_POINTS = 8 };

// ---- Points ----

typedef struct {
  const char *name, *start_time;
  id_vec parts;
} point;
typedef VEC(point) points;

static int by_name(const void *a, const void *b) {
  return strverscmp(((const point *)a)->name, ((const point *)b)->name);
}

static int by_time(const void *a, const void *b) {
  int order = strcmp(((const point *)a)->start_time, ((const point *)b)->start_time);
  return order ? order : by_name(a, b);
}

static points find_points(const summary *s, const history_files *files) {
  points all = {0};
  strings names = {0};
  bool has_times = true;
  for (size_t i = 0, at = 0; i < s->shown.count; i++) {
    const event_part *part = &s->parts.items[s->shown.items[i]];
    if (part->event != s->parts.items[s->shown.items[0]].event) break;
    while (at < files->count && files->items[at].number < part->run) at++;
    if (at == files->count || files->items[at].number != part->run) continue;
    const history_file *f = &files->items[at];
    const char *name = intern_string(&names, f->point);
    if (string_id(name) == all.count) vec_push(&all, (point){name, .start_time = f->start_time});
    point *p = &all.items[string_id(name)];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each name has a point.
    vec_push(&p->parts, s->shown.items[i]);
    has_times = has_times && f->start_time;
    if (has_times && strcmp(f->start_time, p->start_time) < 0) p->start_time = f->start_time;
  }
  if (all.count) qsort(all.items, all.count, sizeof *all.items, has_times ? by_time : by_name);
  return all;
}

// ---- Costs ----

typedef struct {
  summary *summary;
  id_vec by_function;  // Its subject.
  id_vec functions;    // By subject.
} subjects;

static uint32_t find_subject(void *context, const counted_run *run, const cost_sum *sum) {
  (void)run;
  subjects *s = context;
  uint32_t *subject = &s->by_function.items[sum->key];
  if (*subject == NO_ID) vec_push(&s->functions, sum->key), *subject = vec_last_id(&s->functions);
  return *subject;
}

typedef struct {
  run_costs costs;
  id_vec first_units;  // By point, and one more.
} timeline_costs;

static timeline_costs gather(subjects *s, const points *all) {
  timeline_costs made = {0};
  counted_runs runs = {0};
  size_t units = 0;
  for (const point *p = all->items; p < vec_end(all); p++) {
    vec_push(&made.first_units, (uint32_t)units);
    for (size_t i = 0; i < p->parts.count; i++) {
      vec_push(&runs,
               (counted_run){s->summary, &s->summary->parts.items[p->parts.items[i]], 1, units});
      units += all->count < ENOUGH_POINTS || i + 1 == p->parts.count;
    }
  }
  vec_push(&made.first_units, (uint32_t)units);
  vec_fill_to(&s->by_function, s->summary->code.functions.count, 0xff);
  made.costs = run_costs_gather(&runs, units, find_subject, s);
  bool *starts = mem_alloc(units, sizeof *starts),
       *is_idle = mem_alloc(s->functions.count, sizeof *is_idle);
  for (size_t i = 0; i < all->count; i++) starts[made.first_units.items[i]] = true;
  for (size_t i = 0; i < s->functions.count; i++)
    is_idle[i] = name_is_idle(name_of(s->summary, s->functions.items[i]).name);
  made.costs.tables[SELF].units.starts = starts;
  made.costs.tables[SELF].is_idle = is_idle;
  return made;
}

static const double *by_point(const timeline_costs *c, const cost_table *t, size_t subject) {
  const uint32_t *firsts = c->first_units.items;
  const double *costs = t->costs + subject * t->units.count;
  size_t count = c->first_units.count - 1;
  if (count == t->units.count) return costs;
  double *means = mem_alloc(count, sizeof *means);
  for (size_t p = 0; p < count; p++) {
    for (size_t i = firsts[p]; i < firsts[p + 1]; i++)
      means[p] += costs[i] / (firsts[p + 1] - firsts[p]);
  }
  return means;
}

// ---- Lines ----

static int by_unit(const void *a, const void *b) {
  return (int)((const history_step *)a)->unit - (int)((const history_step *)b)->unit;
}

static history_line line_of(const timeline_costs *c, judge *j, const cost_table *totals,
                            size_t subject) {
  history_line line = {.self = by_point(c, j->table, subject),
                       .total = by_point(c, totals, subject)};
  judge_history(j, subject, &line.steps);
  for (size_t i = 0, p = 0; i < line.steps.count; i++) {
    while (c->first_units.items[p] < line.steps.items[i].unit) p++;
    line.steps.items[i].unit = p;
  }
  return line;
}

static void put_in_order(history *h) {
  pair_vec order = {0};
  for (size_t i = 0; i < h->lines.count; i++)
    vec_push(&order, (pair){function_of(&h->lines.items[i].function)->rank, i});
  for (int by_steps = 0; by_steps < 2; by_steps++) {
    sort_pairs(&order, &(sorter){0});
    for (size_t i = 0; i < order.count; i++) {
      checkpoint();
      const history_line *line = &h->lines.items[order.items[i].value];
      double size = 0;
      for (size_t p = 0; !by_steps && p < h->points.count; p++) size += line->self[p];
      for (size_t k = 0; by_steps && k < line->steps.count; k++) {
        size = fmax(size,
                    fabs(line->steps.items[k].finding.after - line->steps.items[k].finding.before));
      }
      order.items[i].key = ~real_key(size);
    }
  }
  sort_pairs(&order, &(sorter){0});
  history_line *ordered = mem_alloc(order.count, sizeof *ordered);
  for (size_t i = 0; i < order.count; i++) ordered[i] = h->lines.items[order.items[i].value];
  mem_free(h->lines.items);
  h->lines.items = ordered;
}

history history_of(summary *s, const history_files *files, bool of_whole) {
  points all = find_points(s, files);
  history h = {.runs = mem_alloc(all.count, sizeof *h.runs)};
  if (!all.count) return h;
  const summed_event *event = part_event(s, &s->parts.items[s->shown.items[0]]);
  h.event = event->name;
  h.unit = event->measure.unit;
  for (size_t i = 0; i < all.count; i++) {
    vec_push(&h.points, all.items[i].name);
    h.runs[i] = all.items[i].parts.count;
  }
  subjects found = {.summary = s};
  timeline_costs c = gather(&found, &all);
  const cost_table *self = &c.costs.tables[SELF];
  judge j;
  of_whole ? judge_start_whole(&j, self) : judge_start(&j, self, run_speeds_find(self));
  for (size_t i = 0; i < j.table->count; i++) {
    checkpoint();
    history_line line = line_of(&c, &j, of_whole ? j.table : &c.costs.tables[TOTAL], i);
    line.function =
        of_whole ? (function_name){.name = WHOLE_RUN} : name_of(s, found.functions.items[i]);
    vec_push(&h.lines, line);
  }
  if (!of_whole) put_in_order(&h);
  return h;
}

const finding *history_step_at(const history_line *line, size_t point_id) {
  if (!line->steps.count) return NULL;
  const history_step *found = bsearch(&(history_step){.unit = point_id}, line->steps.items,
                                      line->steps.count, sizeof *found, by_unit);
  return found ? &found->finding : NULL;
}
