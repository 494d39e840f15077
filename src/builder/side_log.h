// What side_files.c, which finds JIT files, leaves for side_replay.c, which reads them, and for
// side_growth.c, which follows them.
#ifndef BUILDER_SIDE_LOG_H
#define BUILDER_SIDE_LOG_H

#include <limits.h>

#include "builder/jitdump.h"

typedef struct side_file {
  const char *name;             // What the trace calls it.
  const char *path;             // NULL if it is inside the trace or was not found.
  const char *status, *detail;  // Set if something is wrong.
  int64_t pid;                  // NO_VALUE if nothing tells.
  bool pid_is_chosen;           // By the user.
  bool is_dump, claimed, loaded;
  bool is_outranked;  // A map that was given for a process with a jitdump.
  uint32_t upid, utid, mapping;
  file_stamp stamp;  // As it was opened, or last grew.
  source *input;
  jitdump *dump;
  perf_map map;
} side_file;

typedef struct side_event {
  enum { NEW_THREAD, NEW_FILE, FORK, EXEC } kind;
  trace_moment at;
  uint32_t id;  // The thread's or the process's.
  int64_t ts;
  side_file *file;
  uint32_t utid;
  jitdump_clock clock;
} side_event;

typedef struct side_process {
  // Of the search for files.
  bool probed, has_dump;
  bool has_missed[2];                  // Under its usual name: a map, and a jitdump.
  bool may_have_code, may_have_times;  // Its own, or inherited.
  uint64_t dump_clock;                 // When it got that.
  bool is_heir;
  uint32_t forked_by;  // The thread plus one, until the fork is logged or undone.
  int64_t forked_ts;
  const char *announced;
  // Of the replay.
  side_file *dump;
  side_file *open_map;  // One without a pid, until a sample is found to run its code.
  uint32_t utid;
  uint64_t map_yields_until;  // Its map was taken, which a jitdump up to then would have prevented.
} side_process;

static inline side_process *side_process_of(side_files *all, uint32_t upid) {
  vec_fill_to(&all->processes, (size_t)upid + 1, 0);
  return &all->processes.items[upid];
}

void side_file_reject(builder *b, side_file *f, const char *status, const char *detail);

enum { USUAL_NAME_SIZE = 64 };
const char *side_file_usual_name(char name[USUAL_NAME_SIZE], bool is_dump, int64_t pid);

// False if no file has a usual name with that pid. After many processes, the folders are listed
// once, which is faster than asking for each name.
bool side_file_may_exist(builder *b, int64_t pid);

// `recorded` is an absolute path, or a bare name if none was recorded.
bool side_file_search(const builder *b, const char *recorded, char path[PATH_MAX]);

// Fails with FAIL_INPUT if the trace has grown, and the replay has gone past where this belongs.
void side_event_check(builder *b, const side_event *event);

#endif
