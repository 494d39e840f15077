#include "builder/stacks.h"

#include "base/strings.h"

enum { FIRST_CHILD_SLOTS = 1024, GROWTH_STEP = 1 << 17 };

uint32_t stacks_mapping(stack_tracker *s, const mapping *m) {
  id_search search = id_table_search(&s->mappings_by_hash, hash_bytes(m, sizeof *m));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    if (memcmp(&s->rows->mappings.items[id], m, sizeof *m) == 0) return id;
  }
  vec_push(&s->rows->mappings, *m);
  return id_search_add(&search, vec_last_id(&s->rows->mappings));
}

uint32_t stacks_new_frame(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc,
                          const char *name) {
  vec_push(&s->rows->frames, (frame){.rel_pc = rel_pc,
                                     .name = name,
                                     .mapping = mapping_id,
                                     .notes = NO_ID,
                                     .jit_frame = NO_ID});
  return vec_last_id(&s->rows->frames);
}

static uint64_t frame_hash(uint32_t mapping_id, uint64_t rel_pc, const char *name) {
  return hash_pair(rel_pc, (uint64_t)string_id(name) << 32 | mapping_id);
}

void stacks_fetch_frame(const stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc) {
  id_table_fetch(&s->frames_by_place, frame_hash(mapping_id, rel_pc, NULL));
}

uint32_t stacks_frame(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc, const char *name) {
  id_search search = id_table_search(&s->frames_by_place, frame_hash(mapping_id, rel_pc, name));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    const frame *f = &s->rows->frames.items[id];
    const char *given = f->looked_up ? NULL : f->name;
    if (f->rel_pc == rel_pc && f->mapping == mapping_id && given == name) return id;
  }
  return id_search_add(&search, stacks_new_frame(s, mapping_id, rel_pc, name));
}

static inline uint32_t add_callsite(stack_tracker *s, uint32_t parent, uint32_t frame_id,
                                    uint32_t hash) {
  uint32_t depth = parent == NO_ID ? 0 : s->rows->callsites.items[parent].depth + 1;
  if (depth >= MAX_STACK_DEPTH) return parent;
  s->rows->callsites.items[s->rows->callsites.count++] = (callsite){parent, frame_id, depth, hash};
  return vec_last_id(&s->rows->callsites);
}

// Doubles the table a step at a time: first clearing the new one, then filling it.
static void grow_children(stack_tracker *s) {
  size_t old = s->later_capacity, capacity = old ? old * 2 : FIRST_CHILD_SLOTS;
  if (!s->grown) s->grown = mem_resize(NULL, capacity, sizeof *s->grown);
  if (s->cleared < capacity) {
    size_t count = min_u64(capacity - s->cleared, GROWTH_STEP);
    memset(s->grown + s->cleared, 0, count * sizeof *s->grown);
    s->cleared += count;
    return;
  }
  for (size_t end = min_u64(s->moved + GROWTH_STEP, old); s->moved < end; s->moved++) {
    id_slot slot = s->later_children[s->moved];
    if (!slot.id_plus_one) continue;
    size_t at = slot.hash & (capacity - 1);
    while (s->grown[at].id_plus_one) at = (at + 1) & (capacity - 1);
    s->grown[at] = slot;
  }
  if (s->moved < old) return;
  mem_free(s->later_children);
  s->later_children = s->grown;
  s->later_capacity = capacity;
  s->hash_seed = (uint32_t)hash_pair(0, 0);
  s->grown = NULL;
  s->cleared = s->moved = 0;
}

// Only the first new callsite of a stack can need a slot.
static bool lacks_slots(const stack_tracker *s, size_t stack_count) {
  return s->grown || s->later_count + stack_count >= s->later_capacity / 4 * 3;
}

void stacks_expect(stack_tracker *s, size_t stack_count) {
  while (lacks_slots(s, stack_count)) {
    grow_children(s);
    checkpoint();
  }
}

void stacks_reserve(stack_tracker *s, size_t stack_count, size_t frame_count) {
  while (lacks_slots(s, stack_count)) grow_children(s);
  vec_reserve(&s->rows->callsites, s->rows->callsites.count + frame_count);
}

static inline bool is_child(const stack_tracker *s, uint32_t id, uint32_t parent,
                            uint32_t frame_id) {
  return s->rows->callsites.items[id].parent == parent &&
         s->rows->callsites.items[id].frame == frame_id;
}

uint32_t stacks_child(stack_tracker *s, uint32_t parent, uint32_t frame_id, uint32_t hash) {
  uint32_t next = parent + 1;  // 0 for a root.
  if (next == s->rows->callsites.count) return add_callsite(s, parent, frame_id, hash);
  if (is_child(s, next, parent, frame_id)) return next;
  size_t mask = s->later_capacity - 1, at = hash & mask;
  for (const id_slot *slot; (slot = &s->later_children[at])->id_plus_one; at = (at + 1) & mask) {
    if (slot->hash == hash && is_child(s, slot->id_plus_one - 1, parent, frame_id)) {
      return slot->id_plus_one - 1;
    }
  }
  uint32_t added = add_callsite(s, parent, frame_id, hash);
  if (added == parent) return parent;
  s->later_children[at] = (id_slot){hash, added + 1};
  s->later_count++;
  return added;
}

uint32_t stacks_callsite(stack_tracker *s, uint32_t parent, uint32_t frame_id) {
  stacks_reserve(s, 1, 1);
  uint32_t hash = parent == NO_ID ? 0 : s->rows->callsites.items[parent].hash;
  return stacks_child(s, parent, frame_id, stacks_hash(s->hash_seed, hash, frame_id));
}

void stacks_close(stack_tracker *s) {
  id_table_free(&s->frames_by_place);
  mem_free(s->later_children);
  s->later_children = NULL;
  s->later_count = s->later_capacity = 0;
}

frame_notes *stacks_notes(stack_tracker *s, uint32_t frame_id) {
  frame *noted = &s->rows->frames.items[frame_id];
  if (noted->notes == NO_ID) {
    vec_push(&s->rows->notes, (frame_notes){0});
    noted->notes = vec_last_id(&s->rows->notes);
  }
  return &s->rows->notes.items[noted->notes];
}

void stacks_set_lines(stack_tracker *s, uint32_t frame_id, const source_line *lines, size_t count) {
  frame_notes *notes = stacks_notes(s, frame_id);
  notes->lines = arena_copy(&s->lines, lines, count * sizeof *lines);
  notes->line_count = count;
}

uint32_t stacks_frame_with_lines(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc,
                                 const source_line *lines, size_t count) {
  size_t size = count * sizeof *lines;
  id_search search =
      id_table_search(&s->frames_by_lines, hash_pair(hash_bytes(lines, size) + mapping_id, rel_pc));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    const frame *f = &s->rows->frames.items[id];
    const frame_notes *notes = &s->rows->notes.items[f->notes];
    bool same_lines = notes->line_count == count && memcmp(notes->lines, lines, size) == 0;
    if (f->rel_pc == rel_pc && f->mapping == mapping_id && same_lines) return id;
  }
  uint32_t added = stacks_new_frame(s, mapping_id, rel_pc, lines[count - 1].function);
  stacks_set_lines(s, added, lines, count);
  return id_search_add(&search, added);
}
