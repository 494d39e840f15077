// Adds mappings, frames and callsites, each once.
#ifndef BUILDER_STACKS_H
#define BUILDER_STACKS_H

#include "base/arena.h"
#include "base/id_table.h"
#include "profile/stacks.h"

// Set `rows` in a zeroed one.
typedef struct {
  id_table mappings_by_hash, frames_by_place, frames_by_lines;
  arena lines;
  // A second thread uses these, so they have a cache line to themselves.
  char before[CACHE_LINE];
  stacks *rows;
  // Most callsites come right after their parents. The rest are in a table whose room can be set
  // aside, and whose hashes come from stacks_hash().
  id_slot *later_children;
  size_t later_count, later_capacity;
  id_slot *grown;  // Its successor, while that is being made.
  size_t cleared, moved;
  uint32_t hash_seed;
  char after[CACHE_LINE];
} stack_tracker;

uint32_t stacks_mapping(stack_tracker *s, const mapping *m);

// Interned by all three. With a NULL `name`, the mapping's binary is asked when a query needs it.
uint32_t stacks_frame(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc, const char *name);

// A frame that the trace gives lines for, innermost first, and that those tell from others: code
// that is interpreted has no address. It is called after the last. The lines are copied.
uint32_t stacks_frame_with_lines(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc,
                                 const source_line *lines, size_t count);

// As id_table_fetch(), for a frame without a name.
void stacks_fetch_frame(const stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc);

// A frame that is not interned, for a caller that tells frames apart in its own way.
uint32_t stacks_new_frame(stack_tracker *s, uint32_t mapping_id, uint64_t rel_pc, const char *name);

// The callsite for `frame_id` called from `parent`, which is NO_ID at the root. A parent at the
// depth limit is returned itself: the caller counts that as STAT_stack_too_deep.
uint32_t stacks_callsite(stack_tracker *s, uint32_t parent, uint32_t frame_id);

// The same in stages, so that look-ups can wait for memory together. After stacks_reserve(), adding
// so many stacks with so many frames in all allocates nothing.
void stacks_reserve(stack_tracker *s, size_t stack_count, size_t frame_count);
uint32_t stacks_child(stack_tracker *s, uint32_t parent, uint32_t frame_id, uint32_t hash);

// Does the long part of stacks_reserve() beforehand. Interruptible.
void stacks_expect(stack_tracker *s, size_t stack_count);

// The hash of a stack comes from its frames alone, so its slot is known before its parent is. That
// of an empty stack is 0. For one frame this is a bijection, so recursion does not soon cycle.
static inline uint32_t stacks_hash(uint32_t seed, uint32_t parent_hash, uint32_t frame_id) {
  uint32_t hash = (parent_hash ^ seed) * 0x9e3779b1U;
  hash = ((hash ^ hash >> 15) + frame_id) * 0x85ebca6bU;
  return hash ^ hash >> 13;
}

static inline void stacks_fetch_slot(const stack_tracker *s, uint32_t hash) {
  __builtin_prefetch(&s->later_children[hash & (s->later_capacity - 1)]);
}

// Most frames have no slot, so a branch here would cost more than the few that it would find.
static inline void stacks_fetch_callsite(const stack_tracker *s, uint32_t hash) {
  id_slot slot = s->later_children[hash & (s->later_capacity - 1)];
  uint32_t id = (slot.id_plus_one - (slot.id_plus_one > 0)) & -(uint32_t)(slot.hash == hash);
  __builtin_prefetch(s->rows->callsites.items + id);
}

// Frees what is needed only to add frames and callsites.
void stacks_close(stack_tracker *s);

// The frame's notes, made if it has none. Valid until the next call.
frame_notes *stacks_notes(stack_tracker *s, uint32_t frame_id);

// Gives the frame a symbol set that the trace carries. The lines are copied.
void stacks_set_lines(stack_tracker *s, uint32_t frame_id, const source_line *lines, size_t count);

#endif
