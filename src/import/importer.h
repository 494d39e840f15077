// What the session knows of a file format. An importer keeps its state in a type of its own, in the
// trace's region, and writes only through the builder.
#ifndef IMPORT_IMPORTER_H
#define IMPORT_IMPORTER_H

#include "base/worker.h"
#include "builder/builder.h"

// How sure a probe is. The importer that is surest reads the file.
typedef enum {
  SCORE_NONE,
  SCORE_POSSIBLE,  // Other formats look like this too.
  SCORE_LIKELY,    // It has the format's shape.
  SCORE_MARKED,    // It has keys or fields that only this format has.
  SCORE_CERTAIN,   // It has a magic number.
} probe_score;

// Rows that few formats have. Their tables do not read a file of any other.
enum { HAS_AGGREGATES = 1, HAS_ALLOCATIONS = 2, HAS_V8_CODE = 4, HAS_CLOCK_SNAPSHOTS = 8 };

typedef struct {
  const char *name;  // For `format`, the option and the column.
  // These two look at a bounded prefix. `open` returns the state, or fails with FAIL_INPUT, naming
  // the cause. It also gets files that its probe has turned down, if `format` says so.
  probe_score (*probe)(source *input);
  void *(*open)(builder *b);
  // One step of the record pass. Returns false when the pass is over. A step takes about a
  // millisecond, or else calls checkpoint() where it can resume.
  bool (*step)(void *state);

  // The rest are optional.

  // Frees what only the passes needed, once they are over.
  void (*close)(void *state);
  unsigned rare_rows;
  // One step of the stack pass, if the record pass makes no stacks. It sets the profile's
  // `stacked`, and may take steps of the record pass.
  bool (*step_stacks)(void *state);
  // Does most of the stack pass at once, faster than its steps would. Now and then it runs
  // `meanwhile`, if that has any work. Interruptible.
  void (*hurry_stacks)(void *state, job meanwhile);
  // Writes a perf_sample's tracepoint fields as JSON, or returns false.
  bool (*sample_fields)(void *state, uint32_t perf_sample, text *json);
} importer;

#endif
