// The reader of pprof profiles.
//
// Samples refer to locations, functions, mappings and strings that may come anywhere in the file,
// mostly after them. So the record pass goes through it twice: first for those, then for the
// samples.
#ifndef IMPORT_PPROF_PPROF_H
#define IMPORT_PPROF_PPROF_H

#include "session/trace.h"

extern const format PPROF_FORMAT;

// A row of aggregate_profile: one kind of value that every sample has. Strings are pooled.
typedef struct {
  const char *scope, *name, *type, *unit;
  const char *event;  // What analyses call it.
} pprof_type;

typedef struct {
  const char *key;
  const char *text;  // NULL for a number.
  const char *unit;
  int64_t number;
} pprof_label;

// Its labels end where those of the next begin. Those of one key are together.
typedef struct {
  uint32_t callsite, first_label;
} pprof_sample;

typedef struct {
  VEC(pprof_type) types;
  VEC(pprof_sample) samples;
  VEC(int64_t) values;  // The rows of aggregate_sample: by sample, then by type.
  VEC(pprof_label) labels;
} pprof_profile;

const pprof_profile *pprof_profile_of(trace *t);

// A step of the record pass, but none for a trace of another format.
bool pprof_step(trace *t);

// Appends a sample's labels as a JSON object, or returns false if it has none.
bool pprof_labels_json(const pprof_profile *profile, size_t sample_index, text *json);

#endif
