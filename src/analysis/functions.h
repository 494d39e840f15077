// What analyses call each frame: its function, and its chain of source lines. Both are numbered
// once for a finished profile, in the order of the frames, and live in the profile's region.
#ifndef ANALYSIS_FUNCTIONS_H
#define ANALYSIS_FUNCTIONS_H

#include "profile/profile.h"

typedef enum { CODE_NATIVE, CODE_KERNEL, CODE_JIT } code_kind;

// One for each name and mapping name. Strings are pooled, and the name is never NULL.
typedef struct {
  const char *name, *mapping_name;
  code_kind kind;
} function;

// One for each function, enclosing function, file and line.
typedef struct {
  const char *file;    // Or NULL.
  int64_t line;        // Or NO_VALUE.
  int64_t start_line;  // The function's first, or 0.
  uint32_t function;
  uint32_t enclosing;  // The function that it was inlined into, or else `function`.
} code_line;

// Set `profile` in a zeroed one.
typedef struct {
  profile *profile;
  struct callsite_order *order;  // See costs.c.

  VEC(function) functions;
  id_vec frame_functions;  // By frame: its enclosing function.

  // From catalog_add_lines(). A frame's chain, innermost first and never empty, is the entries
  // from chain_starts[frame] up to chain_starts[frame + 1] of the two arrays after it.
  VEC(code_line) places;
  id_vec chain_starts, chain_places, chain_functions;

  struct listings *listings;  // See listing.c.

  map functions_by_name, nestings, places_by_line;
} catalog;

// Names every frame. Opens no DWARF. Interruptible.
void catalog_add_functions(catalog *c);

// The same, and finds every frame's chain. Interruptible.
void catalog_add_lines(catalog *c);

// By function: whether it has this name. In the current region. Interruptible.
bool *catalog_functions_named(const catalog *c, const char *name);

#endif
