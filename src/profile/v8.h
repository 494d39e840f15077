// V8's isolates, scripts and functions, and each compilation of its code.
#ifndef PROFILE_V8_H
#define PROFILE_V8_H

#include "base/vec.h"
#include "io/source.h"

typedef struct {
  int64_t pid, internal_id;
  uint64_t blob_start, blob_size, range_start, range_size;
  int64_t blob_copy_start;
  bool shares_range;
  uint32_t upid;  // NO_ID until its first event is replayed.
} v8_isolate;

typedef struct {
  uint32_t isolate;
  int64_t internal_id;
  const char *type, *name, *source;
} v8_js_script;

typedef struct {
  uint32_t isolate;
  int64_t internal_id;
  const char *url;
  extent wire_bytes;
} v8_wasm_script;

typedef struct {
  const char *name, *kind;
  uint32_t script;
  bool is_toplevel;
  int64_t line, column;
} v8_js_function;

typedef enum { V8_JS, V8_INTERNAL, V8_WASM, V8_REGEXP, V8_MOVE } v8_event_type;

// A row of any of the four tables.
typedef struct {
  uint32_t jit_code, isolate;
  uint32_t owner;    // The JavaScript function or the Wasm script.
  const char *name;  // Or the pattern.
  const char *tier;  // Or the type of internal code.
  int64_t offset_in_module;
  extent bytecode;
} v8_code;

typedef struct {
  VEC(v8_isolate) isolates;
  VEC(v8_js_script) js_scripts;
  VEC(v8_wasm_script) wasm_scripts;
  VEC(v8_js_function) functions;
  VEC(v8_code) code[V8_MOVE];  // By type.
} v8_rows;

#endif
