// The jitdumps and perf maps that belong to a trace's processes.
//
// The record pass finds them, and logs what it finds with the number of samples so far. The stack
// pass replays that log in step with its samples, so it does not matter how far ahead the record
// pass has run. The state lives in the trace's region; a zeroed one is ready.
#ifndef BUILDER_JIT_SIDE_FILES_H
#define BUILDER_JIT_SIDE_FILES_H

#include "builder/jit/jitdump.h"
#include "builder/jit/perf_map.h"

typedef struct {
  jit_clock clock;  // For the reader to keep up to date.
  VEC(struct side_file *) files;
  size_t given_count;  // The first files are those of options and those inside the trace.
  VEC(struct side_event) log;
  size_t replayed, threads_logged, finished, open_dumps;
  VEC(struct side_process) processes;  // By upid; may be shorter.
} side_files;

// ---- The record pass. None of these is interruptible.

// Takes in the `jit` options. Call it first.
void side_files_begin(trace *t, side_files *all);

// A perf map that the trace carries, for the caller to fill.
perf_map *side_files_embed(trace *t, side_files *all, const char *name);

// A thread mapped a file, which may be a jitdump.
void side_files_note_mmap(trace *t, side_files *all, uint32_t utid, const char *path, int64_t ts);

// Call it before the sample is added.
void side_files_note_sample(trace *t, side_files *all, uint32_t utid);

void side_files_note_exec(trace *t, side_files *all, uint32_t upid, int64_t ts);

// ---- The stack pass.

// Whether the code of any process may change at the sample with that index.
bool side_files_are_due(const side_files *all, size_t sample_index, uint32_t upid, int64_t ts);

// Numbers that change when an earlier frame of a process may have. Both are 0 without a JIT file.
typedef struct {
  uint32_t code;   // For any frame.
  uint32_t files;  // For those in a mapping that is no JIT's memory.
} jit_state;

jit_state side_files_state(trace *t, const side_files *all, uint32_t upid);

// The frame in `code`, from side_files_code(). Without code, a placeholder if the address lies in a
// JIT's memory, else NO_ID; `mapping_id` is what the address space has there.
uint32_t side_files_frame(trace *t, const side_files *all, uint32_t upid, uint64_t address,
                          uint32_t code, uint32_t mapping_id);

// The rest are interruptible.

// Brings the process's code to the time of that sample.
void side_files_advance(trace *t, side_files *all, size_t sample_index, uint32_t upid, int64_t ts);

// The JIT code at an address, or NO_ID.
uint32_t side_files_code(trace *t, side_files *all, uint32_t upid, uint64_t address);

// Reads every file to its end, and describes it for symbol_file.
void side_files_finish(trace *t, side_files *all);

#endif
