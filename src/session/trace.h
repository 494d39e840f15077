// One parse of one file, and the two passes that fill it.
//
// The record pass puts records in time order and makes tasks, mappings and sample rows. The stack
// pass follows it, and numbers frames, callsites and JIT code. Each goes forward in steps, only
// when something pulls it, and its result never depends on how the steps of the two interleave.
//
// A trace and all that it points to live in one region. It is used by one thread at a time
// (shared.h), inside an attempt on that region. Every function here that reads is interruptible.
#ifndef SESSION_TRACE_H
#define SESSION_TRACE_H

#include <stdatomic.h>

#include "base/strings.h"
#include "builder/jit/jit.h"
#include "io/source.h"
#include "profile/samples.h"
#include "profile/spaces.h"
#include "profile/stacks.h"
#include "profile/stats.h"
#include "profile/tasks.h"
#include "session/options.h"
#include "symbols/binary.h"
#include "symbols/names.h"

// A file format. Its steps should take a millisecond or less, or call checkpoint().
typedef struct {
  const char *name;
  // Looks at a bounded prefix. May fail with FAIL_INPUT for a file of this format that cannot be
  // read.
  bool (*recognize)(source *input);
  // One step of the record pass. Returns false when the pass is over.
  bool (*read_records)(trace *t);
  // One step of the stack pass, which sets `stacked` and pulls the record pass as it needs. NULL if
  // the record pass makes the stacks too.
  bool (*read_stacks)(trace *t);
  // Optional. Writes a perf_sample's tracepoint fields as JSON, or returns false.
  bool (*sample_fields)(trace *t, uint32_t perf_sample, text *json);
  // Optional. Does most of the stack pass at once, faster than its steps would. Interruptible.
  void (*hurry_stacks)(trace *t);
} format;

typedef struct {
  const char *name;
  int64_t int_value;
  const char *str_value;
} metadata_row;

// A row of symbol_file. Strings are pooled or static.
typedef struct {
  const char *mapping_name, *build_id, *path, *status, *detail;
} symbol_file_row;

// What analyses add up: `samples` samples of one event at one callsite, of `weight` together.
typedef struct {
  const char *event;  // Pooled.
  uint32_t callsite;  // Never NO_ID.
  int64_t samples, weight;
  const char *unit;  // Of the weight, such as "bytes". Pooled, static or NULL.
} cost;

// Costs that are not timed samples: allocations, pprof values, SPE records.
typedef struct {
  size_t (*count)(trace *t);
  // Returns false for a row that has no cost. Allocates nothing.
  bool (*read)(trace *t, size_t index, cost *out);
} cost_source;

typedef struct {
  const void *key;
  void *state;
} trace_part_slot;

struct trace {
  options options;
  const char *shown_path;  // Valid UTF-8.
  source *input;
  const format *format;

  atomic_bool records_done;  // Read without the lock.
  bool stacks_done;
  size_t stacked;  // How many of `samples.all` have their callsite.
  // A reader sets this in its first step if a later record can bring build ids or symbols.
  bool late_symbols;
  // How the recorder's own tools write names. NAMES_PARAMETERS unless a reader changes it.
  name_style recorder_names;

  strings strings;
  stats stats;
  samples samples;
  tasks tasks;
  spaces spaces;
  stacks stacks;
  jit jit;
  binaries binaries;
  bool names_wanted;  // A query that finishes the stack pass is going to name every frame.
  struct preloader *preloader;
  symbol_sets symbol_sets;
  VEC(metadata_row) metadata;
  VEC(symbol_file_row) side_files;  // Jitdumps and perf maps.
  VEC(const cost_source *) cost_sources;
  int64_t start_ts, end_ts;
  size_t covered;  // How many of `samples.all` those two include.
  VEC(trace_part_slot) parts;
};

// Opens the file and tells its format, reading a bounded prefix. `t` is zeroed but for its options.
void trace_open(trace *t);

// One step. Returns false, having done nothing, if the pass was already over.
bool trace_step_records(trace *t);
bool trace_step_stacks(trace *t);

void trace_finish_records(trace *t);
void trace_finish_stacks(trace *t);  // And the records.

// For column.is_final.
bool trace_records_are_final(const trace *t);
bool trace_samples_are_final(const trace *t);  // With their callsites.
bool trace_stacks_are_final(const trace *t);

// Reads on until no record can change a build id or a name. In the stack pass, call it between
// samples only: it may move the record pass and with it every array.
void trace_settle_symbols(trace *t);

// The state of a module that the trace knows nothing of: `size` bytes, zeroed at the first call.
// `key` is the address of something static in that module.
void *trace_part(trace *t, const void *key, size_t size);

// Sets or replaces a metadata row. Strings are pooled here.
void trace_set_text(trace *t, const char *name, span value);
void trace_set_number(trace *t, const char *name, int64_t value);
const char *trace_text(const trace *t, const char *name);  // Or NULL.

// Widens trace_bounds. Timed samples are always inside them.
static inline void trace_cover_time(trace *t, int64_t ts) {
  if (ts == NO_VALUE) return;
  if (t->start_ts == NO_VALUE || ts < t->start_ts) t->start_ts = ts;
  if (ts > t->end_ts) t->end_ts = ts;
}

// Adds a source of costs, once. The timed samples are the first.
void trace_add_costs(trace *t, const cost_source *costs);

static inline name_style trace_name_style(const trace *t) {
  return t->options.demangle ? t->recorder_names : NAMES_MANGLED;
}

#endif
