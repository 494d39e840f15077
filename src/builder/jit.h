// The JIT tracker: which generated code a process holds at each address. V8 events, jitdumps and
// perf maps all feed it, in time order. A look-up here is of the present; for the processes whose
// past is kept, views.h answers for any moment. Set `rows` in a zeroed tracker.
#ifndef BUILDER_JIT_JIT_H
#define BUILDER_JIT_JIT_H

#include "base/ranges.h"
#include "builder/code_history.h"
#include "builder/jit_rules.h"
#include "profile/jit.h"

typedef struct builder builder;

// While these stay the same, so do the frames that a process's addresses were given. No number is
// given out twice, and both are 0 for a process that has had nothing to do with a JIT.
typedef struct {
  uint32_t code;   // For any frame.
  uint32_t files;  // For those in a mapping that is no JIT's memory.
} jit_version;

// In a process whose order of loads is unknown: what several functions have held.
#define AMBIGUOUS_CODE (NO_ID - 1)

typedef struct {
  range_map regions;  // To the mappings of JIT ranges.
  bool unordered;  // The order of loads and samples is unknown, so reused addresses have no code.
  jit_version version;
  map watched, watched_unlikely;  // The addresses without code that were asked for in this version.
} jit_process;

typedef struct {
  jit_rows *rows;
  VEC(jit_process) processes;  // By upid; may be shorter.
  uint32_t last_version;
  id_table frames_by_place;
  map threads;  // By upid and tid: those that the side files have come to.
  ranges pool;  // Of the regions.
  code_history history;
  jit_rules rules;
} jit_tracker;

// The mapping "[jit: NAME]" over [start, end).
uint32_t jit_mapping(builder *b, const char *name, uint64_t start, uint64_t end);

// Declares the whole of a jit_mapping() a JIT range of the process.
void jit_add_range(builder *b, uint32_t upid, uint32_t mapping_id);

// The mapping of the JIT range at `address`, or NO_ID.
uint32_t jit_range_at(builder *b, uint32_t upid, uint64_t address);

// Adds live code and returns its id. Set the time, place, name, thread, mapping and (optionally)
// native code; `origin` may be NULL. Code that it overlaps dies; if it has no time, that code only
// gives up the overlap.
uint32_t jit_load(builder *b, uint32_t upid, const jit_code *code, const jit_origin *origin);

// Moves the code that starts at `from`. If none does, counts that at `offset`.
void jit_move(builder *b, uint32_t upid, int64_t ts, uint64_t from, uint64_t to, uint64_t offset);

// Ends all of the process's code that has a time: it called exec().
void jit_forget(builder *b, uint32_t upid, int64_t ts);

// Takes all code from the process, whatever its kind.
void jit_clear(builder *b, uint32_t upid);

jit_process *jit_process_of(builder *b, uint32_t upid);

static inline jit_version jit_version_of(const jit_tracker *j, uint32_t upid) {
  return upid < j->processes.count ? j->processes.items[upid].version : (jit_version){0};
}

// The live code at `address`, or NO_ID.
uint32_t jit_code_at(builder *b, uint32_t upid, uint64_t address);

// What an address of a process holds now.
typedef struct {
  uint64_t address;
  uint32_t code;    // From jit_code_at().
  uint32_t memory;  // The mapping there if it is a JIT's memory, else NO_ID.
  bool is_mapped;   // Something else is mapped there, so that code is not likely to come.
} jit_place;

// The frame in the code. Without code, one in the JIT's memory that is called `name`, or else by
// its offset. Without either, NO_ID.
uint32_t jit_frame_at(builder *b, uint32_t upid, jit_place at, const char *name);

// The first of those, `offset` bytes into the code.
uint32_t jit_code_frame(builder *b, uint32_t code, uint64_t address, uint64_t offset);

// The second. The caller counts the new ones as STAT_jit_unknown_frame.
uint32_t jit_gap_frame(builder *b, uint32_t mapping_id, uint64_t address, const char *name,
                       bool *is_new);

// As id_table_fetch().
void jit_fetch_frame(const builder *b, uint32_t code, uint64_t address);

#endif
