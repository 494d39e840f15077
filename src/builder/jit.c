#include "builder/jit.h"

#include "builder/written_names.h"

enum { FINE_GRAIN = 64, COARSE_GRAIN = 1 << 16, GRAINS_PER_ENTRY = 32, MAX_WATCH_CHECKS = 4096 };

jit_process *jit_process_of(builder *b, uint32_t upid) {
  vec_fill_to(&b->jit.processes, (size_t)upid + 1, 0);
  return &b->jit.processes.items[upid];
}

static void renew_code(jit_tracker *j, jit_process *p) {
  p->version.code = ++j->last_version;
  map_free(&p->watched);
}

static void renew_all(jit_tracker *j, jit_process *p) {
  renew_code(j, p);
  p->version.files = p->version.code;
  map_free(&p->watched_unlikely);
}

uint32_t jit_mapping(builder *b, const char *name, uint64_t start, uint64_t end) {
  const char *shown = intern_printf(b->strings, "[jit: %s]", name);
  return stacks_mapping(
      &b->stacks,
      &(mapping){
          .start = start, .end = end, .name = shown, .binary = NO_ID, .pc_kind = PC_RUNTIME});
}

void jit_add_range(builder *b, uint32_t upid, uint32_t mapping_id) {
  const mapping *m = mapping_at(b, mapping_id);
  jit_process *p = jit_process_of(b, upid);
  p->regions = ranges_put(&b->jit.pool, p->regions, m->start, m->end, mapping_id);
  renew_all(&b->jit, p);
}

uint32_t jit_range_at(builder *b, uint32_t upid, uint64_t address) {
  if (upid >= b->jit.processes.count) return NO_ID;
  return ranges_find(&b->jit.pool, b->jit.processes.items[upid].regions, address);
}

// An entry of a watch stands for GRAINS_PER_ENTRY grains. Each that is watched has a bit cleared.
static void watch(map *watched, uint64_t grain) {
  *map_slot(watched, grain / GRAINS_PER_ENTRY, 0) &= ~(UINT32_C(1) << grain % GRAINS_PER_ENTRY);
}

static bool is_watched(const map *watched, uint64_t start, uint64_t end, uint64_t grain_size) {
  if (!watched->count) return false;
  uint64_t first = start / grain_size, last = (end - 1) / grain_size;
  if (last - first > MAX_WATCH_CHECKS) return true;
  for (uint64_t at = first; at <= last; at += GRAINS_PER_ENTRY - at % GRAINS_PER_ENTRY) {
    uint32_t bits = ~map_get(watched, at / GRAINS_PER_ENTRY, 0) >> at % GRAINS_PER_ENTRY;
    if (bits && at + (unsigned)__builtin_ctz(bits) <= last) return true;
  }
  return false;
}

static void put(jit_tracker *j, uint32_t upid, uint64_t start, uint64_t end, uint32_t id) {
  if (start >= end) return;
  jit_process *p = &j->processes.items[upid];
  if (!p->version.code || is_watched(&p->watched_unlikely, start, end, COARSE_GRAIN))
    renew_all(j, p);
  if (is_watched(&p->watched, start, end, FINE_GRAIN)) renew_code(j, p);
  code_history_put(&j->history, upid, start, end, id,
                   id < AMBIGUOUS_CODE ? j->rows->code.items[id].start : 0);
}

// Code without a time is spared, which this returns false for.
static bool end_code(jit_tracker *j, uint32_t upid, uint32_t id, int64_t ts) {
  if (id == AMBIGUOUS_CODE || j->rows->code.items[id].create_ts == NO_VALUE) return false;
  jit_process *p = &j->processes.items[upid];
  j->rows->code.items[id].delete_ts = ts;
  if (j->rows->code.items[id].watched_in == p->version.code) renew_code(j, p);
  return true;
}

static void place_unordered(jit_tracker *j, uint32_t upid, uint32_t id, uint64_t start,
                            uint64_t end) {
  uint64_t first = end, last = start;
  for (range old = {.end = start}; code_history_next(&j->history, upid, old.end, end, &old);) {
    if (old.id != AMBIGUOUS_CODE &&
        j->rows->code.items[old.id].name == j->rows->code.items[id].name)
      continue;
    first = min_u64(first, max_u64(old.start, start));
    last = min_u64(old.end, end);
  }
  put(j, upid, start, end, id);
  put(j, upid, first, last, AMBIGUOUS_CODE);
}

static void place(builder *b, uint32_t upid, uint32_t id, int64_t ts) {
  jit_tracker *j = &b->jit;
  uint64_t start = j->rows->code.items[id].start,
           end = range_end(start, j->rows->code.items[id].size);
  if (start == end) return;
  if (jit_process_of(b, upid)->unordered) {
    place_unordered(j, upid, id, start, end);
    return;
  }
  for (range old = {.end = start};
       ts != NO_VALUE && code_history_next(&j->history, upid, old.end, end, &old);) {
    if (end_code(j, upid, old.id, ts) && (old.start < start || old.end > end))
      put(j, upid, old.start, old.end, NO_ID);
  }
  put(j, upid, start, end, id);
}

uint32_t jit_load(builder *b, uint32_t upid, const jit_code *code, const jit_origin *origin) {
  jit_tracker *j = &b->jit;
  if (origin) vec_push(&j->rows->origins, *origin);
  vec_push(&j->rows->code, *code);
  vec_last(&j->rows->code).delete_ts = NO_VALUE;
  vec_last(&j->rows->code).origin = origin ? vec_last_id(&j->rows->origins) : NO_ID;
  place(b, upid, vec_last_id(&j->rows->code), code->create_ts);
  return vec_last_id(&j->rows->code);
}

void jit_move(builder *b, uint32_t upid, int64_t ts, uint64_t from, uint64_t to, uint64_t offset) {
  jit_tracker *j = &b->jit;
  jit_process *p = jit_process_of(b, upid);
  uint32_t id = jit_code_at(b, upid, from);
  if (id == NO_ID || j->rows->code.items[id].start != from) {
    stats_count(b->stats, STAT_jit_unknown_move, offset);
    return;
  }
  if (j->rows->code.items[id].watched_in == p->version.code) renew_code(j, p);
  if (!p->unordered) put(j, upid, from, range_end(from, j->rows->code.items[id].size), NO_ID);
  j->rows->code.items[id].start = to;
  place(b, upid, id, ts);
}

// Code that ends together leaves one hole, so that the next exec has no more to pass over.
void jit_forget(builder *b, uint32_t upid, int64_t ts) {
  jit_tracker *j = &b->jit;
  uint64_t start = 0, end = 0;
  for (range old = {0}; code_history_next(&j->history, upid, old.end, UINT64_MAX, &old);) {
    if (end_code(j, upid, old.id, ts)) {
      end = UINT64_MAX;
    } else {
      put(j, upid, start, min_u64(end, old.start), NO_ID);
      start = end = old.end;
    }
  }
  put(j, upid, start, end, NO_ID);
}

void jit_clear(builder *b, uint32_t upid) {
  if (code_history_next(&b->jit.history, upid, 0, UINT64_MAX, &(range){0}))
    put(&b->jit, upid, 0, UINT64_MAX, NO_ID);
}

uint32_t jit_code_at(builder *b, uint32_t upid, uint64_t address) {
  range found;
  bool is_found = code_history_next(&b->jit.history, upid, address, address + 1, &found);
  return is_found && found.id != AMBIGUOUS_CODE ? found.id : NO_ID;
}

void jit_fetch_frame(const builder *b, uint32_t code, uint64_t address) {
  id_table_fetch(&b->jit.frames_by_place, hash_pair(address, code));
}

uint32_t jit_code_frame(builder *b, uint32_t code, uint64_t address, uint64_t offset) {
  jit_tracker *j = &b->jit;
  id_search search = id_table_search(&j->frames_by_place, hash_pair(address, code));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    const jit_frame *known = &j->rows->frames.items[id];
    if (known->code == code && known->address == address) return known->frame;
  }
  const jit_code *c = &j->rows->code.items[code];
  uint64_t rel_pc = mapping_rel_pc(mapping_at(b, c->mapping), address);
  uint32_t added = written_name_new_frame(b, c->mapping, rel_pc, c->name);
  vec_push(&j->rows->frames, (jit_frame){code, added, address, offset});
  frame_at(b, added)->jit_frame = id_search_add(&search, vec_last_id(&j->rows->frames));
  return added;
}

uint32_t jit_gap_frame(builder *b, uint32_t mapping_id, uint64_t address, const char *name,
                       bool *is_new) {
  const mapping *m = mapping_at(b, mapping_id);
  const char *shown =
      name ? name
           : intern_printf(b->strings, "[+0x%llx]", (unsigned long long)(address - m->start));
  size_t known = b->profile->stacks.frames.count;
  uint32_t id = stacks_frame(&b->stacks, mapping_id, mapping_rel_pc(m, address), shown);
  *is_new = id == known;
  if (*is_new) frame_at(b, id)->placeholder = !name;
  return id;
}

uint32_t jit_frame_at(builder *b, uint32_t upid, jit_place at, const char *name) {
  jit_process *p = jit_process_of(b, upid);
  jit_code *code = at.code == NO_ID ? NULL : &b->profile->jit.code.items[at.code];
  if (code) code->watched_in = p->version.code;
  // Only code that has a time always ends or moves as a whole.
  if (!code || code->create_ts == NO_VALUE) {
    bool likely = code || at.memory != NO_ID || !at.is_mapped;
    watch(likely ? &p->watched : &p->watched_unlikely,
          at.address / (likely ? FINE_GRAIN : COARSE_GRAIN));
  }
  if (code) return jit_code_frame(b, at.code, at.address, at.address - code->start);
  if (at.memory == NO_ID) return NO_ID;
  bool is_new;
  uint32_t id = jit_gap_frame(b, at.memory, at.address, name, &is_new);
  if (is_new) stats_count(b->stats, STAT_jit_unknown_frame, NO_OFFSET);
  return id;
}
