#include "analysis/summary/matching.h"

#include <inttypes.h>

#include "analysis/stable_name.h"
#include "base/sort.h"

enum { IN_SCRIPT, IN_BINARY, ANYWHERE, SCOPES };

// Without other evidence, a function is taken to have moved only so far.
enum { SHORT_MOVE = 64, MOST_VOTERS = 64, SEVERAL = NO_ID - 1 };

typedef struct {
  function_matcher *matcher;
  code_table *into;
  match_rule rule;
  function *wanted;
  uint32_t *ids;
  map uses;  // By a stem and a scope: 0 if one of `wanted` has it, and 1 if several do.
} matching;

static uint64_t scope_of(const function *f, int scope) {
  if (scope == ANYWHERE) return 0;
  uint64_t binary = hash_pair((uintptr_t)f->binary, (uint64_t)scope);
  return scope == IN_BINARY ? binary : hash_pair(binary, (uintptr_t)f->defined_in);
}

static bool is_in_script(const function *f) { return f->defined_in && f->start_line; }

// The scopes in which a rule looks for it.
static int scopes_for(const function *f, match_rule rule) {
  return rule == MATCH_BUILDS ? SCOPES : is_in_script(f);
}

static void index_functions(function_matcher *m, code_table *t, match_rule rule) {
  vec_fill_to(&m->last_round, t->functions.count, 0);
  for (; m->indexed < t->functions.count; m->indexed++) {
    const function *f = &t->functions.items[m->indexed];
    for (int scope = 0; scope < scopes_for(f, rule); scope++) {
      uint32_t *last = map_slot(&m->by_stem, (uintptr_t)f->stem, scope_of(f, scope));
      vec_fill_to(&m->earlier[scope], m->indexed + 1, 0xff);
      m->earlier[scope].items[m->indexed] = *last;
      *last = (uint32_t)m->indexed;
    }
    if (!t->is_across_builds || !f->defined_in) continue;
    const char *base = intern_string(&t->pool, base_name(f->defined_in));
    uint32_t *path = map_slot(&m->scripts, (uintptr_t)base, 0);
    *path =
        *path == NO_ID || *path == string_id(f->defined_in) ? string_id(f->defined_in) : SEVERAL;
  }
}

static uint32_t last_of_stem(const matching *g, const function *f, int scope) {
  return map_get(&g->matcher->by_stem, (uintptr_t)f->stem, scope_of(f, scope));
}

// The one function with its stem there, if each side has just one; else NO_ID.
static uint32_t only_namesake(const matching *g, const function *f, int scope) {
  uint32_t id = last_of_stem(g, f, scope);
  if (id == NO_ID || g->matcher->earlier[scope].items[id] != NO_ID) return NO_ID;
  return map_get(&g->uses, (uintptr_t)f->stem, scope_of(f, scope)) ? NO_ID : id;
}

static bool is_free(const matching *g, uint32_t id) {
  return id != NO_ID && g->matcher->last_round.items[id] != g->matcher->round;
}

static void pair_up(matching *g, size_t wanted, uint32_t id) {
  if (g->ids[wanted] != NO_ID || !is_free(g, id)) return;
  g->matcher->last_round.items[id] = g->matcher->round;
  g->ids[wanted] = id;
}

// ---- Scripts ----

// A checkout may lie in another folder.
static void find_scripts(matching *g, size_t count) {
  map own = {0};
  for (int pass = 0; pass < 2; pass++) {
    for (function *f = g->wanted; f < g->wanted + count; f++) {
      if (!f->defined_in) continue;
      const char *base = intern_string(&g->into->pool, base_name(f->defined_in));
      uint32_t *path = map_slot(&own, (uintptr_t)base, 0), id = string_id(f->defined_in);
      uint32_t known = map_get(&g->matcher->scripts, (uintptr_t)base, 0);
      if (pass == 0) *path = *path == NO_ID || *path == id ? id : SEVERAL;
      if (pass == 1 && *path != SEVERAL && known < SEVERAL)
        f->defined_in = g->into->pool.all.items[known];
    }
  }
  map_free(&own);
}

// The function that is `shift` lines further down in the table, or NO_ID.
static uint32_t shifted(const matching *g, size_t wanted, int64_t shift) {
  function f = g->wanted[wanted];
  f.start_line = (int64_t)((uint64_t)f.start_line + (uint64_t)shift);
  uint32_t id = function_find(g->into, &f);
  return is_free(g, id) ? id : NO_ID;
}

static int64_t shift_to(const matching *g, size_t wanted, uint32_t id) {
  return (int64_t)((uint64_t)g->into->functions.items[id].start_line -
                   (uint64_t)g->wanted[wanted].start_line);
}

static bool is_short(int64_t shift, int64_t from) {
  return (uint64_t)shift - (uint64_t)from + SHORT_MOVE <= 2 * (uint64_t)SHORT_MOVE;
}

static size_t count_hits(const matching *g, const pair *run, size_t count, int64_t shift) {
  size_t hits = 0;
  for (size_t i = 0; i < count; i++) hits += shifted(g, run[i].value, shift) != NO_ID;
  return hits;
}

// For the functions after the last anchor: the shift that finds the most of them.
static int64_t likeliest_shift(const matching *g, const pair *run, size_t count, int64_t above) {
  count = min_u64(count, MOST_VOTERS);
  size_t most = count_hits(g, run, count, above), tried = 0;
  int64_t best = above;
  for (size_t i = 0; i < count && most < count; i++) {
    uint32_t id = last_of_stem(g, &g->wanted[run[i].value], IN_SCRIPT);
    for (size_t steps = 0;
         id != NO_ID && tried < MOST_VOTERS && steps < (size_t)SHORT_MOVE * MOST_VOTERS; steps++) {
      int64_t shift = shift_to(g, run[i].value, id);
      id = g->matcher->earlier[IN_SCRIPT].items[id];
      if (!is_short(shift, above)) continue;
      tried++;
      size_t hits = count_hits(g, run, count, shift);
      // One hit among many could be chance.
      if (hits > most && (hits > 1 || count == 1)) most = hits, best = shift;
    }
  }
  return best;
}

// Functions between two anchors have moved as the one above or the one below.
static void match_between(matching *g, const pair *run, size_t count, int64_t above,
                          int64_t below) {
  bool below_is_better =
      above != below && count_hits(g, run, count, below) > count_hits(g, run, count, above);
  int64_t shifts[] = {below_is_better ? below : above, below_is_better ? above : below};
  for (int turn = 0; turn <= (above != below); turn++) {
    for (size_t i = 0; i < count; i++)
      pair_up(g, run[i].value, shifted(g, run[i].value, shifts[turn]));
  }
}

// An anchor is a function whose name each side has once. One that has moved, while a later one has
// not, is more likely a namesake that the other side never sampled.
static void match_anchors(matching *g, const pair *script, size_t count) {
  bool is_later_in_place = false;
  int64_t later = 0;
  size_t doubtful = SIZE_MAX;
  for (size_t i = count; i-- > 0;) {
    size_t wanted = script[i].value;
    uint32_t id = only_namesake(g, &g->wanted[wanted], IN_SCRIPT);
    if (id == NO_ID) continue;
    int64_t shift = shift_to(g, wanted, id);
    bool is_in_place =
        !shift && g->into->functions.items[id].start_column == g->wanted[wanted].start_column;
    bool is_borne_out = shift && shift == later;
    if (is_borne_out && doubtful != SIZE_MAX) pair_up(g, doubtful, shifted(g, doubtful, shift));
    bool has_moved = !is_later_in_place && shift && is_short(shift, 0);
    if (is_in_place || is_borne_out || has_moved || g->rule == MATCH_BUILDS) pair_up(g, wanted, id);
    doubtful = wanted;
    later = shift;
    is_later_in_place |= is_in_place;
  }
}

// One script's functions, in order.
static void match_script(matching *g, const pair *script, size_t count) {
  match_anchors(g, script, count);
  int64_t above = 0;
  for (size_t first = 0, i = 0; i <= count; i++) {
    if (i < count && g->ids[script[i].value] == NO_ID) continue;
    int64_t below = i < count ? shift_to(g, script[i].value, g->ids[script[i].value])
                              : likeliest_shift(g, script + first, i - first, above);
    match_between(g, script + first, i - first, above, below);
    above = below;
    first = i + 1;
  }
}

static void match_scripts(matching *g, size_t count) {
  pair_vec order = {0};
  for (size_t i = 0; i < count; i++) {
    if (is_in_script(&g->wanted[i]))
      vec_push(&order, (pair){signed_key(g->wanted[i].start_line), i});
  }
  sort_pairs(&order, NULL);
  for (size_t i = 0; i < order.count; i++) {
    order.items[i].key = scope_of(&g->wanted[order.items[i].value], IN_SCRIPT);
  }
  sort_pairs(&order, NULL);
  for (size_t first = 0, i = 1; i <= order.count; i++) {
    if (i < order.count && order.items[i].key == order.items[first].key) continue;
    match_script(g, order.items + first, i - first);
    first = i;
  }
  vec_free(&order);
}

// ---- All functions ----

static void match_loosely(matching *g, size_t count) {
  index_functions(g->matcher, g->into, g->rule);
  g->matcher->round++;
  if (g->into->is_across_builds) find_scripts(g, count);
  for (const function *f = g->wanted; f < g->wanted + count; f++) {
    for (int scope = 0; scope < scopes_for(f, g->rule); scope++) {
      uint32_t *slot = map_slot(&g->uses, (uintptr_t)f->stem, scope_of(f, scope));
      *slot = *slot != NO_ID;
    }
  }
  match_scripts(g, count);
  for (int scope = IN_SCRIPT; g->rule == MATCH_BUILDS && scope < SCOPES; scope++) {
    for (size_t i = 0; i < count; i++) {
      const function *f = &g->wanted[i];
      // An anonymous function has only its script to go by.
      if (scope != IN_SCRIPT && size_without_line(f->name) < strlen(f->name)) continue;
      pair_up(g, i, scope == IN_SCRIPT ? function_find(g->into, f) : only_namesake(g, f, scope));
    }
  }
  map_free(&g->uses);
}

uint32_t *match_functions(function_matcher *m, code_table *into, const code_table *from,
                          const char *const *binaries, match_rule rule) {
  size_t count = from->functions.count;
  matching g = {m, into, rule, mem_resize(NULL, count, sizeof *g.wanted),
                .ids = mem_resize(NULL, count, sizeof *g.ids)};
  for (size_t i = 0; i < count; i++) {
    function f = from->functions.items[i];
    if (binaries && f.mapping_name) f.mapping_name = binaries[string_id(f.mapping_name)];
    g.wanted[i] = function_as_known(into, f);
    g.ids[i] = NO_ID;
  }
  if (rule != MATCH_EXACTLY) match_loosely(&g, count);
  for (size_t i = 0; i < count; i++) {
    if (g.ids[i] != NO_ID) continue;
    // Another function may have moved to the place that this one has in its own build.
    uint32_t known = rule == MATCH_EXACTLY ? NO_ID : function_find(into, &g.wanted[i]);
    if (known < m->last_round.count && !is_free(&g, known) && is_in_script(&g.wanted[i])) {
      g.wanted[i].stem = intern_printf(&into->pool, "%s %" PRIu32, g.wanted[i].stem, known);
    }
    g.ids[i] = (rule == MATCH_EXACTLY ? function_add_unordered : function_add)(into, &g.wanted[i]);
  }
  mem_free(g.wanted);
  return g.ids;
}
