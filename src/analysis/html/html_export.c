// The page's data is JSON, which ext/web/html/page.js reads.
#include "analysis/html/html_export.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/amount.h"
#include "analysis/export/privacy.h"
#include "analysis/export/spellings.h"
#include "analysis/heaviest.h"
#include "analysis/html/html_stacks.h"

enum {
  MAX_BYTES = 7800 * 1000,
  MAX_NAME_BYTES = 4000 * 1000,  // Of all functions. Beyond it they have only their short names.
  LEAST_STACK_BYTES = 1000 * 1000,
  MAX_PROBLEMS = 100,
  MAX_THREADS = 50,  // Of an event, that can be chosen one by one.
};

static const double FINEST_SHARE = 1e-6;
static const double STEPS_OF_PERCENT = 1e9;  // Shares are written as whole numbers too.

// The files of ext/web, which the build writes as string literals.
static const char STYLE[] =
#include "web/html.css.inc"
    ;
static const char BODY[] =
#include "web/html/body.html.inc"
    ;
static const char SCRIPT[] =
#include "web/html.js.inc"
    ;

typedef struct {
  spellings names;  // Pooled.
  const char *mapping_name;
  code_kind kind;
} html_function;

typedef struct {
  const char *name;  // Pooled.
  int64_t tid;       // NO_VALUE if it is all the threads of that name.
  int64_t weight;
  html_stacks stacks;
} html_thread;

// A part of a summary, on its way to the page.
typedef struct {
  const summary *summary;
  const event_part *part;
  const uint32_t *functions;  // By the summary's: the page's.
  int side;
  double scale;
} html_part;

typedef VEC(html_part) html_parts;

typedef struct {
  text members;  // All but the threads.
  html_detail detail;
  VEC(html_thread) threads;
} html_event;

struct html_page {
  strings pool;
  text members, problems, scratch;
  size_t problem_count;
  VEC(html_function) functions;
  map functions_by_name;
  VEC(html_event) events;
};

// No "<" is left, so nothing in it can end the script element.
static void put_string(text *out, const char *string) {
  text quoted = {0};
  string ? text_append_json(&quoted, string, strlen(string)) : text_puts(&quoted, "null");
  const char *at = quoted.items;
  for (const char *sign; (sign = strchr(at, '<')); at = sign + 1) {
    text_append(out, at, (size_t)(sign - at));
    text_puts(out, "\\u003c");
  }
  text_puts(out, at);
  vec_free(&quoted);
}

static void put_strings(text *out, const char *const *all, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (i) text_puts(out, ",");
    put_string(out, all[i]);
  }
}

// Without a point, which would follow the host's locale.
static void put_real(text *out, double number) {
  if (!isfinite(number) || fabs(number) < 1e-280) {
    text_puts(out, isfinite(number) ? "0" : "null");
    return;
  }
  int exponent = (int)floor(log10(fabs(number))) - 5;
  text_printf(out, "%llde%d", llround(number / pow(10, exponent)), exponent);
}

// Without what the page says otherwise, and without the paths of files.
static void put_selection(text *out, const char *member, const selection *chosen) {
  text_printf(out, ",\"%s\":[", member);
  size_t start = out->count;
  for (const term *t = chosen->terms.items; t < vec_end(&chosen->terms); t++) {
    if (t->key == TERM_EVENT || (t->key != TERM_TAG && TERMS_OF_FILES >> t->key & 1)) continue;
    const char *value = t->key == TERM_SAMPLES ? "a set" : t->written;
    if (t->key == TERM_LABEL) {
      const char *key = mem_printf("%.*s", (int)strcspn(value, "="), value);
      if (privacy_hides_key(PRIVACY_USUAL, key)) value = key;
    }
    text_puts(out, out->count > start ? ",[" : "[");
    put_strings(out, (const char *[]){term_key_name(t->key), value}, 2);
    text_puts(out, "]");
  }
  text_puts(out, "]");
}

html_page *html_open(const char *title, const selection *chosen) {
  html_page *p = mem_alloc(1, sizeof *p);
  vec_push(&p->functions, (html_function){.names = {{"frames left out"}, 1}});
  text_puts(&p->problems, "");
  text_puts(&p->members, "\"title\":");
  put_string(&p->members, title);
  put_selection(&p->members, "selection", chosen);
  return p;
}

void html_add_problem(html_page *p, const html_problem *problem) {
  if (p->problem_count++ >= MAX_PROBLEMS) return;
  const char *subject = problem->subject ? base_name(problem->subject) : NULL;
  text_puts(&p->problems, p->problems.count ? ",[" : "[");
  put_strings(&p->problems, (const char *[]){problem->event, subject, problem->message}, 3);
  text_printf(&p->problems, ",%d]", problem->is_serious);
}

// ---- Functions ----

static uint32_t function_id(html_page *p, const function_name *name) {
  const function *f = function_of(name);
  const char *label = intern_string(&p->pool, f->label);
  const char *mapping_name = intern_string(&p->pool, f->mapping_name);
  uint32_t *id = map_slot(&p->functions_by_name, (uintptr_t)label, (uintptr_t)mapping_name);
  if (*id != NO_ID) return *id;
  spellings names = spellings_of(name, &p->scratch);
  for (size_t i = 0; i < names.count; i++) names.all[i] = intern_string(&p->pool, names.all[i]);
  vec_push(&p->functions, (html_function){names, mapping_name, f->kind});
  return *id = vec_last_id(&p->functions);
}

// By the summary's function: the page's. They are added in the order of their names.
static uint32_t *add_functions(html_page *p, summary *s) {
  uint32_t *ids = mem_alloc(s->code.functions.count, sizeof *ids);
  pair_vec order = {0};
  for (size_t i = 0; i < s->code.functions.count; i++) {
    if (s->code.functions.items[i].rank != NO_ID)
      vec_push(&order, (pair){s->code.functions.items[i].rank, i});
  }
  sort_pairs(&order, &(sorter){0});
  for (size_t i = 0; i < order.count; i++) {
    checkpoint_at(i);
    function_name name = name_of(s, (uint32_t)order.items[i].value);
    ids[name.id] = function_id(p, &name);
  }
  vec_free(&order);
  return ids;
}

// Each is its spellings, its binary's number and its kind.
static void put_functions(text *out, const html_page *p, bool are_short) {
  strings names = {0};
  text_printf(out, "\"namesAreShort\":%s,\"functions\":[", are_short ? "true" : "false");
  for (size_t i = 0; i < p->functions.count; i++) {
    checkpoint_at(i);
    const html_function *f = &p->functions.items[i];
    bool is_shortened = are_short && f->names.count > 1 && *f->names.all[1];
    text_puts(out, i ? ",\n[" : "\n[");
    put_strings(out, f->names.all + is_shortened, are_short ? 1 : f->names.count);
    const char *home = intern_string(&names, f->mapping_name ? base_name(f->mapping_name) : "");
    text_printf(out, ",%" PRIu32 ",%d]", string_id(home), (int)f->kind);
  }
  text_puts(out, "],\n\"binaries\":[");
  put_strings(out, names.all.items, names.all.count);
  text_puts(out, "]");
}

// ---- Events ----

// Where there are too many, those of one name are one.
static html_thread thread_of(html_page *p, const event_part *part, size_t part_count) {
  const char *name = part->labels.count ? part->labels.items->text : NULL;
  bool has_tid = part->labels.count > 1 && part_count <= MAX_THREADS;
  return (html_thread){intern_string(&p->pool, name ? name : "[none]"),
                       .tid = has_tid ? part->labels.items[1].number : NO_VALUE};
}

static uint32_t *place_of(map *places, html_thread t) {
  return map_slot(places, (uintptr_t)t.name, (uint64_t)t.tid);
}

// Gives the event its threads, heaviest first, and fills `places`.
static void add_threads(html_page *p, html_event *e, const html_parts *parts, map *places) {
  VEC(html_thread) all = {0};
  vec_reserve(&all, 1);
  for (const html_part *each = parts->items; each < vec_end(parts); each++) {
    html_thread own = thread_of(p, each->part, parts->count);
    uint32_t *id = place_of(places, own);
    if (*id == NO_ID) vec_push(&all, own), *id = vec_last_id(&all);
    all.items[*id].weight += (int64_t)(each->part->magnitude / MAX_SIDES);
  }
  pair_vec order = {0};
  for (size_t i = 0; i < all.count; i++) vec_push(&order, (pair){(uintptr_t)all.items[i].name, i});
  sort_pairs_by_text(&order, &(sorter){0});
  HEAVIEST_FIRST(&order, all.items, weight);
  for (size_t rank = 0; rank < order.count; rank++) {
    html_thread t = all.items[order.items[rank].value];
    *place_of(places, t) = (uint32_t)min_u64(rank, MAX_THREADS);
    if (rank == MAX_THREADS && order.count > rank + 1) {
      t.name = intern_printf(&p->pool, "%zu other threads", order.count - rank);
    }
    if (rank <= MAX_THREADS) vec_push(&e->threads, t);
  }
  vec_free(&order);
  vec_free(&all);
}

static void add_stacks(html_event *e, html_stacks *into, const html_part *from) {
  call_tree tree = {0};
  call_tree_make(&tree, from->summary, from->part, &(tree_view){0});
  uint32_t *become = mem_alloc_gradually(tree.nodes.count, sizeof *become);
  for (size_t i = 1; i < tree.nodes.count; i++) {
    checkpoint_at(i);
    const call_node *node = &tree.nodes.items[i];
    tally self = node->self;
    double scaled = (double)self.weight * from->scale;
    if ((e->detail.weights[from->side] += fabs(scaled)) >= 0x1p62) {
      fail(FAIL_USAGE, "the weights are too large for an HTML file");
    }
    if (from->scale != 1) self.weight = llround(scaled);
    e->detail.step =
        (int64_t)common_divisor((uint64_t)imaxabs(self.weight), (uint64_t)e->detail.step);
    become[i] =
        html_stacks_child(into, become[node->parent], from->functions[node->key], node->inlined);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the node was just added.
    tally_add(&into->nodes.items[become[i]].self[from->side], self);
  }
  mem_free(become);
  call_tree_free(&tree);
}

// Returns its members so far, to which more may be added.
static text *add_event(html_page *p, const char *name, const char *unit, int sides,
                       const html_parts *parts) {
  html_event e = {.detail.sides = sides};
  vec_reserve(&e.threads, 1);
  map places = {0};
  add_threads(p, &e, parts, &places);
  for (const html_part *each = parts->items; each < vec_end(parts); each++) {
    uint32_t place = *place_of(&places, thread_of(p, each->part, parts->count));
    add_stacks(&e, &e.threads.items[place].stacks, each);
  }
  map_free(&places);
  for (size_t i = 0; i < e.threads.count; i++) map_free(&e.threads.items[i].stacks.children);
  if (!e.detail.step) e.detail.step = 1;
  text_puts(&e.members, "\"name\":");
  put_string(&e.members, name);
  text_printf(&e.members, ",\"step\":%" PRId64 ",\"scale\":", e.detail.step);
  size_t start = e.members.count;
  put_scale(&e.members, unit);
  for (char *sign = e.members.items + start; (sign = strchr(sign, '<'));) *sign = ' ';
  vec_push(&p->events, e);
  return &vec_last(&p->events).members;
}

bool html_add_events(html_page *p, summary *s) {
  const uint32_t *functions = add_functions(p, s);
  html_parts parts = {0};
  size_t at = 0;
  for (const event_part *part = summary_next_part(s, &at), *next; part; part = next) {
    vec_push(&parts, (html_part){s, part, functions, 0, 1});
    if ((next = summary_next_part(s, &at)) && next->event == part->event) continue;
    const summed_event *event = part_event(s, part);
    text *members = add_event(p, event->name, event->measure.unit, 1, &parts);
    text_printf(members,
                ",\"isEstimated\":%d,\"counts\":", event->measure.meaning.has_estimated_stacks);
    put_string(members, measure_counted(event->measure));
    parts.count = 0;
  }
  return p->events.count;
}

// ---- Comparisons ----

// Returns how many runs it has. Each has a part without a thread, and one for each thread.
static size_t add_side(html_parts *parts, const comparison *c, int side, const uint32_t *of_both) {
  const compared_side *given = &c->given[side];
  size_t function_count = given->summary->code.functions.count, runs = 0;
  uint32_t *functions = mem_alloc(function_count, sizeof *functions);
  for (size_t i = 0; i < function_count; i++) functions[i] = of_both[given->function_ids[i]];
  const event_part *const *all = given->runs.items;
  for (size_t first = 0, end = 0; first < given->runs.count; first = end, runs++) {
    event_part run = {0};
    for (; end < given->runs.count && all[end]->run == all[first]->run; end++) {
      tally_add(&run.total, all[end]->total);
    }
    double scale = comparison_scale(c, side, &run) * (c->in_shares ? STEPS_OF_PERCENT : 1);
    for (size_t i = first; i < end; i++) {
      if (all[i]->files)
        vec_push(parts, (html_part){given->summary, all[i], functions, side, scale});
    }
  }
  return runs;
}

void html_add_comparison(html_page *p, const comparison *trees, const selection *of_before,
                         const differences *found, const char *reach) {
  put_selection(&p->members, "selectionBefore", of_before);
  const uint32_t *functions = add_functions(p, trees->functions);
  html_parts parts = {0};
  size_t before = add_side(&parts, trees, 0, functions),
         after = add_side(&parts, trees, 1, functions);
  text *out = add_event(p, trees->event, trees->unit, MAX_SIDES, &parts);
  text_printf(out, ",\"runs\":[%zu,%zu],\"divisor\":%.0f,\"isEstimated\":%d,\"reach\":", before,
              after, trees->in_shares ? STEPS_OF_PERCENT : 1, comparison_has_estimates(trees));
  put_string(out, reach);
  text_puts(out, ",\"outcome\":");
  put_string(out, trees->in_shares ? NULL : verdict_name(found->whole.verdict));
  text_puts(out, ",\"verdicts\":[");
  size_t start = out->count;
  for (const diff_row *r = found->rows.items; r < vec_end(&found->rows); r++) {
    if (r->self.verdict == SAME && r->total.verdict == SAME) continue;
    text_printf(out, "%s[%" PRIu32 ",", out->count > start ? "," : "",
                function_id(p, &r->function));
    put_strings(out,
                (const char *[]){verdict_name(r->self.verdict), verdict_name(r->total.verdict)}, 2);
    text_puts(out, "]");
  }
  text_puts(out, "]");
}

// ---- The whole ----

static void put_events(text *out, const html_page *p, double least_share) {
  text_puts(out, ",\n\"leastShare\":");
  put_real(out, least_share);
  text_puts(out, ",\"events\":[");
  for (const html_event *e = p->events.items; e < vec_end(&p->events); e++) {
    html_detail detail = e->detail;
    detail.function_count = p->functions.count;
    detail.least_share = least_share;
    text_printf(out, "%s\n{%s,\"threads\":[", e > p->events.items ? "," : "", e->members.items);
    for (size_t i = 0; i < e->threads.count; i++) {
      text_puts(out, i ? ",\n{\"name\":" : "\n{\"name\":");
      put_string(out, e->threads.items[i].name);
      int64_t tid = e->threads.items[i].tid;
      if (tid != NO_VALUE) text_printf(out, ",\"tid\":\"%" PRId64 "\"", tid);
      text_puts(out, ",");
      html_stacks_put(out, &e->threads.items[i].stacks, &detail);
      text_puts(out, "}");
    }
    text_puts(out, "]}");
  }
  text_puts(out, "]");
}

span html_finish(html_page *p, const char *mark) {
  text out = {0};
  text_printf(&out,
              "<!doctype html><!-- %s -->\n<html lang=\"en\"><meta charset=\"utf-8\">\n%s"
              "<style>\n%s</style>\n<script type=\"application/json\" id=\"data\">\n"
              "{%s,\n\"problemCount\":%zu,\"problems\":[%s],\n",
              mark, BODY, STYLE, p->members.items, p->problem_count, p->problems.items);
  size_t start = out.count;
  put_functions(&out, p, false);
  if (out.count - start > MAX_NAME_BYTES) out.count = start, put_functions(&out, p, true);
  start = out.count;
  size_t most = max_u64(MAX_BYTES - sizeof SCRIPT, start + LEAST_STACK_BYTES);
  put_events(&out, p, 0);
  for (int doublings = 0; out.count > most && ldexp(FINEST_SHARE, doublings) < 1; doublings++) {
    out.count = start;
    put_events(&out, p, ldexp(FINEST_SHARE, doublings));
  }
  text_printf(&out, "}\n</script>\n<script type=\"module\">\n%s</script>\n</html>\n", SCRIPT);
  for (html_event *e = p->events.items; e < vec_end(&p->events); e++) {
    for (size_t i = 0; i < e->threads.count; i++) html_stacks_free(&e->threads.items[i].stacks);
  }
  return (span){out.items, out.count};
}
