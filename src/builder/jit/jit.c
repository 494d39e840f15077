#include "builder/jit/jit.h"

#include "builder/jit/jitdump.h"

enum { FINE_GRAIN = 64, COARSE_GRAIN = 1 << 16, GRAINS_PER_ENTRY = 32, MAX_WATCH_CHECKS = 4096 };

#define AMBIGUOUS (NO_ID - 1)  // In the code of an unordered process.

jit_process *jit_process_of(trace *t, uint32_t upid) {
  vec_fill_to(&t->jit.processes, (size_t)upid + 1, 0);
  return &t->jit.processes.items[upid];
}

uint32_t jit_mapping(trace *t, const char *name, uint64_t start, uint64_t end) {
  const char *shown = intern_printf(&t->strings, "[jit: %s]", name);
  return stacks_mapping(
      &t->stacks,
      &(mapping){
          .start = start, .end = end, .name = shown, .binary = NO_ID, .pc_kind = PC_RUNTIME});
}

void jit_add_range(trace *t, uint32_t upid, uint32_t mapping_id) {
  const mapping *m = &t->stacks.mappings.items[mapping_id];
  jit_process *p = jit_process_of(t, upid);
  p->regions = ranges_put(&t->jit.pool, p->regions, m->start, m->end, mapping_id);
}

uint32_t jit_range_at(trace *t, uint32_t upid, uint64_t address) {
  if (upid >= t->jit.processes.count) return NO_ID;
  return ranges_find(&t->jit.pool, t->jit.processes.items[upid].regions, address);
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

void jit_watch(trace *t, uint32_t upid, uint64_t address, bool code_is_likely) {
  jit_process *p = jit_process_of(t, upid);
  watch(code_is_likely ? &p->watched : &p->watched_unlikely,
        address / (code_is_likely ? FINE_GRAIN : COARSE_GRAIN));
}

void jit_watch_code(trace *t, uint32_t upid, uint32_t code, uint64_t address) {
  jit_code *watched = &t->jit.code.items[code];
  // Only code that has a time always ends or moves as a whole.
  if (watched->create_ts == NO_VALUE) jit_watch(t, upid, address, true);
  watched->watched_until = jit_process_of(t, upid)->epoch + 1;
}

static void end_epoch(jit_process *p) {
  p->epoch++;
  map_free(&p->watched);
}

static void put(jit *j, jit_process *p, uint64_t start, uint64_t end, uint32_t id) {
  if (start >= end) return;
  bool is_surprise = is_watched(&p->watched_unlikely, start, end, COARSE_GRAIN);
  if (is_surprise) {
    p->surprises++;
    map_free(&p->watched_unlikely);
  }
  if (is_surprise || is_watched(&p->watched, start, end, FINE_GRAIN)) end_epoch(p);
  p->code = ranges_put(&j->pool, p->code, start, end, id);
}

// Ends the code in a range. Code without a time is spared, or only gives up the overlap.
static void end_code(jit *j, jit_process *p, uint64_t start, uint64_t end, int64_t ts) {
  for (const range *next; (next = ranges_next(&j->pool, p->code, start)) && next->start < end;) {
    range found = *next;
    start = found.end;
    if (found.id == AMBIGUOUS || j->code.items[found.id].create_ts == NO_VALUE) continue;
    j->code.items[found.id].delete_ts = ts;
    if (j->code.items[found.id].watched_until > p->epoch) end_epoch(p);
    put(j, p, found.start, found.end, NO_ID);
  }
}

static void place_unordered(jit *j, jit_process *p, uint32_t id, uint64_t start, uint64_t end) {
  uint64_t first = end, last = start, at = start;
  for (const range *next; (next = ranges_next(&j->pool, p->code, at)) && next->start < end;) {
    at = next->end;
    if (next->id != AMBIGUOUS && j->code.items[next->id].name == j->code.items[id].name) continue;
    first = min_u64(first, max_u64(next->start, start));
    last = min_u64(next->end, end);
  }
  put(j, p, start, end, id);
  put(j, p, first, last, AMBIGUOUS);
}

static void place(jit *j, jit_process *p, uint32_t id, int64_t ts) {
  uint64_t start = j->code.items[id].start, end = range_end(start, j->code.items[id].size);
  if (start == end) return;
  if (p->unordered) {
    place_unordered(j, p, id, start, end);
    return;
  }
  if (ts != NO_VALUE) end_code(j, p, start, end, ts);
  put(j, p, start, end, id);
}

uint32_t jit_load(trace *t, uint32_t upid, const jit_code *code, const jit_origin *origin) {
  jit *j = &t->jit;
  if (origin) vec_push(&j->origins, *origin);
  vec_push(&j->code, *code);
  vec_last(&j->code).delete_ts = NO_VALUE;
  vec_last(&j->code).origin = origin ? vec_last_id(&j->origins) : NO_ID;
  place(j, jit_process_of(t, upid), vec_last_id(&j->code), code->create_ts);
  return vec_last_id(&j->code);
}

void jit_move(trace *t, uint32_t upid, int64_t ts, uint64_t from, uint64_t to, uint64_t offset) {
  jit *j = &t->jit;
  uint32_t id = jit_code_at(t, upid, from);
  if (id == NO_ID || j->code.items[id].start != from) {
    stats_count(&t->stats, STAT_jit_unknown_move, offset);
    return;
  }
  jit_process *p = jit_process_of(t, upid);
  if (j->code.items[id].watched_until > p->epoch) end_epoch(p);
  if (!p->unordered) put(j, p, from, range_end(from, j->code.items[id].size), NO_ID);
  j->code.items[id].start = to;
  place(j, p, id, ts);
}

void jit_forget(trace *t, uint32_t upid, int64_t ts) {
  end_code(&t->jit, jit_process_of(t, upid), 0, UINT64_MAX, ts);
}

uint32_t jit_code_at(trace *t, uint32_t upid, uint64_t address) {
  if (upid >= t->jit.processes.count) return NO_ID;
  uint32_t id = ranges_find(&t->jit.pool, t->jit.processes.items[upid].code, address);
  return id == AMBIGUOUS ? NO_ID : id;
}

void jit_fetch_frame(const trace *t, uint32_t code, uint64_t address) {
  id_table_fetch(&t->jit.frames_by_place, hash_pair(address, code));
  __builtin_prefetch(&t->jit.code.items[code].watched_until);
}

uint32_t jit_code_frame(trace *t, uint32_t code, uint64_t address) {
  jit *j = &t->jit;
  id_search search = id_table_search(&j->frames_by_place, hash_pair(address, code));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    const jit_frame *known = &j->frames.items[id];
    if (known->code == code && known->address == address) return known->frame;
  }
  const jit_code *c = &j->code.items[code];
  uint64_t rel_pc = mapping_rel_pc(&t->stacks.mappings.items[c->mapping], address);
  uint32_t added = stacks_new_frame(&t->stacks, c->mapping, rel_pc, c->name);
  vec_push(&j->frames, (jit_frame){code, added, address, address - c->start});
  t->stacks.frames.items[added].jit_frame = id_search_add(&search, vec_last_id(&j->frames));
  return added;
}

uint32_t jit_unknown_frame(trace *t, uint32_t mapping_id, uint64_t address, const char *name) {
  const mapping *m = &t->stacks.mappings.items[mapping_id];
  const char *shown =
      name ? name
           : intern_printf(&t->strings, "[+0x%llx]", (unsigned long long)(address - m->start));
  size_t known = t->stacks.frames.count;
  uint32_t id = stacks_frame(&t->stacks, mapping_id, mapping_rel_pc(m, address), shown);
  if (id == known) {
    t->stacks.frames.items[id].placeholder = !name;
    stats_count(&t->stats, STAT_jit_unknown_frame, NO_OFFSET);
  }
  return id;
}

uint32_t jit_frame_at(trace *t, uint32_t upid, uint64_t address, const char *name) {
  uint32_t code = jit_code_at(t, upid, address);
  if (code != NO_ID) return jit_code_frame(t, code, address);
  uint32_t mapping_id = jit_range_at(t, upid, address);
  return mapping_id == NO_ID ? NO_ID : jit_unknown_frame(t, mapping_id, address, name);
}

bool jit_source_line(trace *t, uint32_t jit_frame_id, source_line *line) {
  const jit_frame *f = &t->jit.frames.items[jit_frame_id];
  const jit_code *code = &t->jit.code.items[f->code];
  if (code->origin == NO_ID) return false;
  const jit_origin *origin = &t->jit.origins.items[code->origin];
  *line = (source_line){code->name, origin->file, origin->line};
  return !origin->line_table.source || jitdump_source_line(t, origin, f->offset, line);
}
