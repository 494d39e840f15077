// The jitdumps and perf maps that belong to a trace's processes.
//
// They are found while records are applied, and each find is logged with its moment (views.h).
// Their code is read only when stacks are wanted, by a replay of that log.
#ifndef BUILDER_JIT_SIDE_FILES_H
#define BUILDER_JIT_SIDE_FILES_H

#include "builder/jit.h"
#include "builder/perf_map.h"

typedef struct {
  int64_t pid;  // NO_VALUE if the option names none.
  const char *path;
} jit_option;

typedef VEC(jit_option) jit_options;

typedef struct {
  size_t searches;
  map pids;  // In the names of files. If it is whole, no other has any.
  bool is_whole;
} side_listing;

typedef struct {
  const jit_options *given;
  side_listing listing;
  VEC(struct side_file *) files;
  size_t given_count;  // The first files are those of options and those inside the trace.
  VEC(struct side_event) log;
  size_t replayed, threads_logged, finished, open_dumps;
  VEC(struct side_process) processes;  // By upid; may be shorter.
  pair_vec due_dumps;  // A heap of the time of each one's next record, and its upid.
  bool has_resumed;
  uint64_t read_to;   // The time of the latest code that had been read when the trace last grew.
  bool has_open_map;  // One without a pid, which goes to the first process that runs its code.
} side_files;

// ---- While records are applied ----

// Takes in the `jit` options. Call it first.
void side_files_begin(builder *b);

// A perf map that the trace carries, for the caller to fill.
perf_map *side_files_embed(builder *b, const char *name);

// A thread mapped a file, which may be a jitdump.
void side_files_note_mmap(builder *b, uint32_t utid, const char *path, int64_t ts);

// Threads may have been added.
void side_files_note_threads(builder *b);

// For the first sample of a thread, at least.
void side_files_note_sample(builder *b, uint32_t utid);

// The process starts with the memory of that thread's.
void side_files_note_fork(builder *b, uint32_t upid, uint32_t parent_utid, int64_t ts);

void side_files_note_exec(builder *b, uint32_t upid, int64_t ts);

// The trace has grown from a last record at that time, and its JIT files may have too. Returns
// false if a fresh parse might find other code for the old samples. From here on, the functions
// above fail with FAIL_INPUT for a record that should have come before some code that has been
// read.
bool side_files_resume(builder *b, uint64_t clock);

// ---- Before stacks are read ----

// Whether the JIT tracker has yet to get code that a sample at that moment would see.
bool side_files_are_due(const side_files *all, const trace_moment *now);

// Reads code for a sample at that moment, and maybe on to `logged_to`: the clock up to which all
// records have been applied, or UINT64_MAX after the last. If files are still due then, it needs a
// later `logged_to`. Interruptible.
void side_files_advance(builder *b, const trace_moment *now, uint64_t logged_to);

// With `has_open_map`, call it for each user address of each sample, in order. Interruptible.
void side_files_note_address(builder *b, uint32_t upid, const trace_moment *now, uint64_t address);

// Reads every file to its end, and describes it for symbol_file. Interruptible.
void side_files_finish(builder *b);

#endif
