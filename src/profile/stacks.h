// Mappings, frames and callsites, each stored once and numbered in order of first use. Strings are
// pooled. A zeroed tracker is empty.
#ifndef PROFILE_STACKS_H
#define PROFILE_STACKS_H

#include "base/arena.h"
#include "base/id_table.h"
#include "base/vec.h"

enum { MAX_STACK_DEPTH = 65535, CACHE_LINE = 64 };

// What the rel_pc of a mapping's frames is.
typedef enum {
  PC_FILE_OFFSET,   // address - start + exact_offset, an offset in the file: perf and pprof.
  PC_ELF_ADDRESS,   // An address of the ELF file's own: libunwindstack.
  PC_IMAGE_OFFSET,  // The distance from the first loaded byte: Chrome.
  PC_RUNTIME,       // As PC_FILE_OFFSET, but symbols are at run-time addresses: the kernel, JITs.
} pc_kind;

// Compared by its bytes, so it has no padding.
typedef struct {
  uint64_t start, end, exact_offset, start_offset, load_bias;
  const char *name;
  uint32_t binary;  // From binaries_add(), which also holds the build id; or NO_ID.
  uint32_t pc_kind;
} mapping;

// One function of an inline chain.
typedef struct {
  const char *function, *file;  // Either may be NULL.
  int64_t line;                 // Or NO_VALUE.
} source_line;

typedef VEC(source_line) source_lines;

// What a trace says of a frame beyond its name.
typedef struct {
  const char *deobfuscated_name;
  const source_line *lines;  // Innermost first.
  size_t line_count;
} frame_notes;

typedef struct {
  uint64_t rel_pc;
  const char *name;  // Read it through frame_name() (symbols/names.h).
  uint32_t mapping;
  uint32_t notes;      // Index in `notes`, or NO_ID.
  uint32_t jit_frame;  // Or NO_ID.
  bool looked_up;      // Symbols were searched for the name.
  bool placeholder;    // The name is a "[+0xOFFSET]".
} frame;

// A parent's id is less than its children's.
typedef struct {
  uint32_t parent, frame, depth;
  uint32_t hash;  // Of the stack's frames. It varies from process to process.
} callsite;

typedef struct {
  VEC(mapping) mappings;
  VEC(frame) frames;
  VEC(frame_notes) notes;
  id_table mappings_by_hash, frames_by_place;
  arena lines;
  size_t names_asked, named;  // The first `named` frames have been looked up.
  // A second thread writes these, so they have a cache line to themselves.
  char before[CACHE_LINE];
  VEC(callsite) callsites;
  // Most callsites come right after their parents. The rest are in a table whose room can be set
  // aside, and whose hashes come from stacks_hash().
  id_slot *later_children;
  size_t later_count, later_capacity;
  id_slot *grown;  // Its successor, while that is being made.
  size_t cleared, moved;
  uint32_t hash_seed;
  char after[CACHE_LINE];
} stacks;

uint32_t stacks_mapping(stacks *s, const mapping *m);

// Interned by all three. With a NULL `name`, the mapping's binary is asked when a query needs it.
uint32_t stacks_frame(stacks *s, uint32_t mapping_id, uint64_t rel_pc, const char *name);

// As id_table_fetch(), for a frame without a name.
void stacks_fetch_frame(const stacks *s, uint32_t mapping_id, uint64_t rel_pc);

// A frame that is not interned, for a caller that tells frames apart in its own way.
uint32_t stacks_new_frame(stacks *s, uint32_t mapping_id, uint64_t rel_pc, const char *name);

// The callsite for `frame_id` called from `parent`, which is NO_ID at the root. A parent at the
// depth limit is returned itself: the caller counts that as STAT_stack_too_deep.
uint32_t stacks_callsite(stacks *s, uint32_t parent, uint32_t frame_id);

// The same in stages, so that look-ups can wait for memory together. After stacks_reserve(), adding
// so many stacks with so many frames in all allocates nothing.
void stacks_reserve(stacks *s, size_t stack_count, size_t frame_count);
uint32_t stacks_child(stacks *s, uint32_t parent, uint32_t frame_id, uint32_t hash);

// Does the long part of stacks_reserve() beforehand. Interruptible.
void stacks_expect(stacks *s, size_t stack_count);

// The hash of a stack comes from its frames alone, so its slot is known before its parent is. That
// of an empty stack is 0. For one frame this is a bijection, so recursion does not soon cycle.
static inline uint32_t stacks_hash(uint32_t seed, uint32_t parent_hash, uint32_t frame_id) {
  uint32_t hash = (parent_hash ^ seed) * 0x9e3779b1U;
  hash = ((hash ^ hash >> 15) + frame_id) * 0x85ebca6bU;
  return hash ^ hash >> 13;
}

static inline void stacks_fetch_slot(const stacks *s, uint32_t hash) {
  __builtin_prefetch(&s->later_children[hash & (s->later_capacity - 1)]);
}

static inline void stacks_fetch_callsite(const stacks *s, uint32_t hash) {
  const id_slot *slots = s->later_children;
  size_t mask = s->later_capacity - 1, at = hash & mask;
  while (slots[at].id_plus_one && slots[at].hash != hash) at = (at + 1) & mask;
  if (slots[at].id_plus_one) __builtin_prefetch(&s->callsites.items[slots[at].id_plus_one - 1]);
}

// The frame's notes, made if it has none. Valid until the next call.
frame_notes *stacks_notes(stacks *s, uint32_t frame_id);

// Gives the frame a symbol set that the trace carries. The lines are copied.
void stacks_set_lines(stacks *s, uint32_t frame_id, const source_line *lines, size_t count);

static inline uint64_t mapping_rel_pc(const mapping *m, uint64_t address) {
  return address - m->start + m->exact_offset;
}

static inline uint64_t mapping_address(const mapping *m, uint64_t rel_pc) {
  return rel_pc - m->exact_offset + m->start;
}

#endif
