// `profimport tree`: the heaviest part of the call tree.
#include "commands.h"
#include "names.h"
#include "page.h"
#include "records.h"
#include "units.h"
#include "warnings.h"

// Without -n, the rows are the heaviest of those with a hundredth of the cost.
enum { USUAL_ROWS = 100, PARTS = 100 };
// Past this depth, steps to the right are kept for where the tree forks.
enum { DEEP = 16 };

static analysis tree_of(const request *r) {
  const char *inlined = inlined_argument(r);
  return (analysis){"profile_tree",
                    r->inverted ? sql("%s, 1", *inlined ? inlined : ", NULL") : inlined};
}

// A node is no lighter than those below it, so the heaviest nodes are a tree.
static const char *tree_query(const choice *c) {
  const request *r = c->request;
  const char *least = "";
  int64_t weight = integer_of(c->part, "weight");
  if (r->limit == NO_VALUE && weight > 0) {
    long long part = (weight - 1) / PARTS + 1;
    least = sql(" AND total_weight >= %lld", part);
  }
  return sql(
      "SELECT * FROM (\n"
      "SELECT event, id, parent_id, depth, name, mapping_name, self_samples, self_weight,\n"
      "  total_samples, total_weight, position, %Q AS unit, %s AS label\n"
      "FROM %s%s\n"
      "ORDER BY total_weight DESC, position%s\n"
      ") ORDER BY position",
      c->unit, label_column(r), choice_from(c, "profile_tree", "", tree_of(r).arguments), least,
      limit_clause(r, USUAL_ROWS));
}

static size_t depth_of(const result *nodes, size_t place) {
  return (size_t)integer_of(row_of(nodes, place), "depth");
}

// How far to the right each node stands.
static const size_t *steps_of(const result *nodes, bool *is_compact) {
  size_t deepest = 0, *steps = mem_alloc(nodes->count, sizeof *steps);
  for (size_t i = 0; i < nodes->count; i++)
    deepest = max_u64(deepest, steps[i] = depth_of(nodes, i));
  *is_compact = deepest > DEEP;
  if (!*is_compact) return steps;
  size_t *path = mem_alloc(deepest + 1, sizeof *path),
         *parents = mem_alloc(nodes->count, sizeof *parents),
         *children = mem_alloc(nodes->count, sizeof *children);
  for (size_t i = 0; i < nodes->count; i++) {
    path[steps[i]] = i;
    if (steps[i]) children[parents[i] = path[steps[i] - 1]]++;
  }
  for (size_t i = 0; i < nodes->count; i++) {
    if (steps[i]) steps[i] = steps[parents[i]] + (children[parents[i]] > 1);
  }
  return steps;
}

// In a compact tree a mark tells a node that starts a branch from one that goes on with the last.
static const char *indented(const request *r, const result *nodes, size_t place,
                            const size_t *steps, bool marks_branches) {
  bool goes_on = place && depth_of(nodes, place) == depth_of(nodes, place - 1) + 1 &&
                 steps[place] == steps[place - 1];
  text out = {0};
  for (size_t i = 0; i < steps[place]; i++) text_puts(&out, r->style == AS_MARKDOWN ? ". " : "  ");
  if (marks_branches) text_puts(&out, goes_on ? "  " : "- ");
  text_puts(&out, text_or(row_of(nodes, place), "label", ""));
  return out.items;
}

static void print_tree(const choice *c, const result *nodes) {
  const request *r = c->request;
  double whole = real_of(c->part, "weight"), shown = 0;
  bool is_compact;
  const size_t *steps = steps_of(nodes, &is_compact);
  grid g = {0};
  grid_add_column(&g, "Total%", NUMBER);
  grid_add_column(&g, "Total", NUMBER);
  if (!r->inverted) grid_add_column(&g, "Self", NUMBER);
  grid_add_column(
      &g, r->inverted ? mem_printf("%s, with its callers below", label_title(r)) : label_title(r),
      CODE);
  for (size_t i = 0; i < nodes->count; i++) {
    record node = row_of(nodes, i);
    double total = real_of(node, "total_weight"), self = real_of(node, "self_weight");
    shown += self;
    grid_add(&g, PLAIN, whole != 0 ? percent(100 * total / whole) : NULL);
    grid_add(&g, DIM, amount(total, c->unit));
    if (!r->inverted) {
      grid_add(&g, whole != 0 ? heat_of(100 * self / whole) : PLAIN,
               self != 0 ? amount(self, c->unit) : NULL);
    }
    grid_add(&g, PLAIN, indented(r, nodes, i, steps, is_compact));
  }
  grid_print(&g);
  if (is_compact) {
    page_say(DIM, "A dash starts a branch. Any other row is %s of the one above.",
             r->inverted ? "a caller" : "a callee");
  }
  if (shown < whole && whole > 0 && r->limit != 0) {
    page_say(DIM, "%s of the cost goes on below these rows or beside them; -n 0 shows all.",
             percent(100 * (whole - shown) / whole));
  }
}

int run_tree(const request *r) {
  choice c = choose_samples_for(r, tree_of(r));
  require_samples(&c);
  const char *query = tree_query(&c);
  if (database_show(query)) return 0;
  const result *nodes = database_ask(query);
  refuse_bad_files(r);
  if (is_for_script(r)) {
    records_print(r->style, nodes);
  } else {
    choice_print_heading(&c);
    print_tree(&c, nodes);
  }
  choice_tell_others(&c);
  warn_of_problems(&c);
  return 0;
}
