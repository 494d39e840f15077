// The jitdumps and perf maps that belong to a trace's processes.
//
// The record pass finds them, and logs what it finds with the number of samples so far. The stack
// pass replays that log in step with its samples, so it does not matter how far ahead the record
// pass has run.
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
  const jit_options *given;
  VEC(struct side_file *) files;
  size_t given_count;  // The first files are those of options and those inside the trace.
  VEC(struct side_event) log;
  size_t replayed, threads_logged, finished, open_dumps;
  VEC(struct side_process) processes;  // By upid; may be shorter.
} side_files;

// ---- The record pass ----

// Takes in the `jit` options. Call it first.
void side_files_begin(builder *b);

// A perf map that the trace carries, for the caller to fill.
perf_map *side_files_embed(builder *b, const char *name);

// A thread mapped a file, which may be a jitdump.
void side_files_note_mmap(builder *b, uint32_t utid, const char *path, int64_t ts);

// Call it before the sample is added.
void side_files_note_sample(builder *b, uint32_t utid);

// The process starts with the memory of that thread's.
void side_files_note_fork(builder *b, uint32_t upid, uint32_t parent_utid, int64_t ts);

void side_files_note_exec(builder *b, uint32_t upid, int64_t ts);

// ---- The stack pass ----

// Whether the code of any process may change at the sample with that index.
bool side_files_are_due(const side_files *all, size_t sample_index, uint32_t upid, int64_t ts);

// As jit_frame_at(), for the code from side_files_code(). `mapping_id` is what the address space
// has there.
uint32_t side_files_frame(builder *b, uint32_t upid, uint64_t address, uint32_t code,
                          uint32_t mapping_id);

// Brings the process's code to the time of that sample. Interruptible.
void side_files_advance(builder *b, size_t sample_index, uint32_t upid, int64_t ts);

// The JIT code at an address, or NO_ID. Interruptible.
uint32_t side_files_code(builder *b, uint32_t upid, uint64_t address);

// Reads every file to its end, and describes it for symbol_file. Interruptible.
void side_files_finish(builder *b);

#endif
