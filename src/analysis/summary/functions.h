// What a function is. Analyses add costs up by the functions and places of one table, which owns
// their strings and lives in one region.
//
// Two pieces of code are one function if they have one name and one mapping name and, where the
// trace or the binary tells, one place of definition.
#ifndef ANALYSIS_FUNCTIONS_H
#define ANALYSIS_FUNCTIONS_H

#include "base/strings.h"
#include "profile/code.h"

typedef struct {
  const char *name;  // Never NULL.
  const char *mapping_name, *defined_in;
  int64_t start_line, start_column;  // 0 without `defined_in`.
  code_kind kind;
  // The table sets the rest.
  bool is_unnamed;
  const char *stem, *binary;  // What counts of the name and of the mapping name.
  const char *label;          // The name, and if it has a namesake its place.
  uint32_t rank;              // In the order of names. NO_ID if it has no cost.
} function;

// A line of a function. What the question's keys do not go by is NULL, NO_VALUE or NO_ID.
typedef struct {
  const char *file;
  int64_t line;
  uint64_t rel_pc;
  uint32_t function;
  uint32_t enclosing;  // The function that it was inlined into, or else `function`.
  uint32_t mapping;    // Of the table.
  uint32_t frame;      // Of the file, if there is only one.
  int64_t start_line;  // The function's first, or 0. It is no part of the place's identity.
} code_place;

// Compared by its bytes, so it has no padding.
typedef struct {
  mapping mapping;  // Without its binary.
  const char *build_id;
  uint64_t is_program;
} code_mapping;

// Set `is_across_builds` in a zeroed one.
typedef struct {
  // What a rebuild changes in the names of functions and binaries does not count.
  bool is_across_builds;
  strings pool;
  VEC(function) functions;
  VEC(code_place) places;
  VEC(code_mapping) mappings;
  id_table functions_by_hash, places_by_hash, mappings_by_hash;
  text scratch;
} code_table;

// Takes the first six fields, whose strings may be anyone's, and fills in the rest. Without a
// name it stands for all unnamed code of the mapping.
function function_as_known(code_table *t, function given);

// These take what that returns. The first gives NO_ID if there is none.
uint32_t function_find(code_table *t, const function *f);
uint32_t function_add(code_table *t, const function *f);

// For those of one file, which come in no fixed order. Where two are one, the binary that is shown
// is the first by name, and not the first that came.
uint32_t function_add_unordered(code_table *t, const function *f);

// Their strings may be anyone's.
uint32_t place_add(code_table *t, code_place given);
uint32_t code_mapping_add(code_table *t, code_mapping given);

// Gives the functions that are `used` their ranks and labels. Interruptible.
void functions_finish(code_table *t, const bool *used);

// Replaces `out` with the name and its place: the file's base name, or its path if `is_long`. False
// if it has no place.
bool function_with_place(text *out, const function *f, bool is_long);

// Whether that is its name, or a label that it could have.
bool function_is_called(const function *f, const char *name, text *scratch);

// Replaces `out` with what stays of it from one build to the next.
void function_key(text *out, const function *f);

#endif
