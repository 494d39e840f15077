// Tells which mappings of different files are one binary: those with one path, else with one build
// id, else with one file name unless their build ids differ. Two that one file has stay apart. The
// binary keeps the path that it had first. A zeroed one knows none.
#ifndef ANALYSIS_MERGE_BINARIES_H
#define ANALYSIS_MERGE_BINARIES_H

#include "analysis/functions.h"

enum { CODE_KINDS = CODE_JIT + 1 };

typedef struct {
  const char *name, *build_id;
  uint32_t last_file;             // The last to have it, counted from 1.
  uint32_t mappings[CODE_KINDS];  // Of the merged profile, or NO_ID.
} merged_binary;

typedef struct {
  VEC(merged_binary) all;
  map by_path, by_build_id, by_file_name;
  uint32_t files;
  map by_own_name;  // Of the current file.
} merged_binaries;

// Starts on a file.
void merged_binaries_enter(merged_binaries *known, profile *merged, const profile *from);

// The mapping in `merged` for a function of that file, or NO_ID.
uint32_t merged_mapping(merged_binaries *known, profile *merged, const function *f);

#endif
