// A process has one map of the present, to pieces, and each piece has a map of what it replaced. So
// a search of the past digs down from the present, or if that is far, from a copy that was kept.
#include "builder/code_history.h"

#include "base/sort.h"

enum {
  MAX_ANCESTORS = 16,  // Of a line of forks that each added code.
  PUTS_PER_COPY = 512,
  SHORT_DIG = 8,
};

typedef struct code_piece {
  uint64_t code_start;
  uint32_t code, step;
  range_map replaced;
} code_piece;

// From a step on: what it has inherited, and whether its own code is known.
typedef struct {
  uint32_t step, parent, parent_step;
  bool has_begun;
} heritage;

typedef struct process_code {
  trace_moment reached;
  change_log steps;  // The value is an index in `heritages`, or NO_ID.
  VEC(heritage) heritages;
  range_map present;
  pair_vec copies;  // A step to the map at its end.
  size_t puts_since_copy;
  bool keeps_past;
} process_code;

static process_code *history_of(const code_history *h, uint32_t upid) {
  return upid < h->processes.count ? h->processes.items[upid] : NULL;
}

static process_code *history_for(code_history *h, uint32_t upid) {
  vec_fill_to(&h->processes, (size_t)upid + 1, 0);
  return mem_on_demand(h->processes.items[upid]);
}

void code_history_reach(code_history *h, uint32_t upid, trace_moment now) {
  process_code *p = history_for(h, upid);
  p->keeps_past = true;
  if (moment_is_before(&p->reached, &now)) p->reached = now;
}

static uint32_t current_step(code_history *h, process_code *p) {
  change_log *steps = &p->steps;
  if (!steps->count || moment_is_before(&vec_last(steps).from, &p->reached)) {
    if (p->puts_since_copy >= PUTS_PER_COPY) {
      ranges_freeze(&h->pool);
      vec_push(&p->copies, (pair){steps->count, p->present});
      p->puts_since_copy = 0;
    }
    change_log_add(steps, (logged_change){p->reached, .value = vec_last_id(&p->heritages)});
  }
  return (uint32_t)steps->count;
}

static range_map copy_of_part(ranges *pool, range_map whole, uint64_t start, uint64_t end) {
  range_map part = 0;
  for (const range *next; start < end && (next = ranges_next(pool, whole, start));) {
    if (next->start >= end) break;
    start = next->end;
    part = ranges_put(pool, part, next->start, start, next->id);
  }
  return part;
}

void code_history_put(code_history *h, uint32_t upid, uint64_t start, uint64_t end, uint32_t code,
                      uint64_t code_start) {
  process_code *p = history_for(h, upid);
  code_piece added = {code_start, .code = code};
  if (p->keeps_past) {
    added.step = current_step(h, p);
    added.replaced = copy_of_part(&h->pool, p->present, start, end);
  }
  bool is_piece = p->keeps_past || code != NO_ID;
  if (is_piece) vec_push(&h->pieces, added);
  p->present =
      ranges_put(&h->pool, p->present, start, end, is_piece ? vec_last_id(&h->pieces) : NO_ID);
  p->puts_since_copy++;
}

bool code_history_next(const code_history *h, uint32_t upid, uint64_t start, uint64_t end,
                       range *out) {
  const process_code *p = history_of(h, upid);
  for (const range *next; p && start < end && (next = ranges_next(&h->pool, p->present, start));) {
    if (next->start >= end) break;
    *out = (range){next->start, next->end, .id = h->pieces.items[next->id].code};
    if (out->id != NO_ID) return true;
    start = next->end;
  }
  return false;
}

static heritage latest_heritage(const process_code *p) {
  return p && p->heritages.count ? vec_last(&p->heritages) : (heritage){.parent = NO_ID};
}

static void set_heritage(code_history *h, process_code *p, heritage changed) {
  changed.step = current_step(h, p);
  vec_push(&p->heritages, changed);
  vec_last(&p->steps).value = vec_last_id(&p->heritages);
}

void code_history_inherit(code_history *h, uint32_t upid, uint32_t parent) {
  process_code *p = history_of(h, upid);
  const process_code *from = history_of(h, parent);
  heritage changed = latest_heritage(p), older = latest_heritage(from);
  bool has_own = from && from->present && from->steps.count;
  changed.parent = has_own ? parent : older.parent;
  changed.parent_step = has_own ? (uint32_t)from->steps.count : older.parent_step;
  set_heritage(h, p, changed);
}

void code_history_begin(code_history *h, uint32_t upid) {
  process_code *p = history_of(h, upid);
  heritage changed = latest_heritage(p);
  changed.has_begun = true;
  set_heritage(h, p, changed);
}

uint32_t code_history_step(const code_history *h, uint32_t upid, const trace_moment *now,
                           uint32_t guess) {
  const process_code *p = history_of(h, upid);
  return p ? step_at(&p->steps, now, guess) : 0;
}

// Narrows `found` to the steps in which the process's own code there stays the same.
static void find_own(const code_history *h, const process_code *p, uint32_t step, uint64_t address,
                     code_found *found) {
  range_map layer = p->present;
  for (uint32_t id, depth = 1; (id = ranges_find(&h->pool, layer, address)) != NO_ID; depth++) {
    const code_piece *piece = &h->pieces.items[id];
    if (piece->step <= step) {
      found->code = piece->code;
      found->code_start = piece->code_start;
      found->from = (uint32_t)max_u64(found->from, piece->step);
      return;
    }
    found->until = (uint32_t)min_u64(found->until, piece->step);
    layer = piece->replaced;
    if (depth != SHORT_DIG) continue;
    size_t next = pairs_upper_bound(p->copies.items, p->copies.count, step - 1);
    if (next < p->copies.count && p->copies.items[next].key < piece->step) {
      layer = (range_map)p->copies.items[next].value;
      found->until = (uint32_t)min_u64(found->until, p->copies.items[next].key + 1);
    }
  }
}

// Narrows `found` to the steps that have it.
static heritage heritage_at(const process_code *p, uint32_t step, code_found *found) {
  uint32_t index = p->steps.items[step - 1].value, next = index + 1;
  if (next < p->heritages.count) {
    found->until = (uint32_t)min_u64(found->until, p->heritages.items[next].step);
  }
  if (index == NO_ID) return (heritage){.parent = NO_ID};
  found->from = (uint32_t)max_u64(found->from, p->heritages.items[index].step);
  return p->heritages.items[index];
}

code_found code_history_find(const code_history *h, uint32_t upid, uint32_t step,
                             uint64_t address) {
  if (!step) return (code_found){.code = NO_ID, .until = 1};
  const process_code *p = history_of(h, upid);
  code_found found = {.code = NO_ID, .from = 1, .until = (uint32_t)p->steps.count + 1};
  heritage line = heritage_at(p, step, &found);
  found.is_known = line.has_begun || line.parent != NO_ID;
  find_own(h, p, step, address, &found);
  for (int i = 0; found.code == NO_ID && line.parent != NO_ID && i < MAX_ANCESTORS; i++) {
    code_found older = {.code = NO_ID};
    p = history_of(h, line.parent);
    find_own(h, p, line.parent_step, address, &older);
    line = heritage_at(p, line.parent_step, &older);
    found.code = older.code;
    found.code_start = older.code_start;
  }
  return found;
}
