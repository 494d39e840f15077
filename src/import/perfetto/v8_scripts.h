// The isolates, scripts and functions that V8's code events refer to. Each gets its row when an
// event first does. A sequence interns them again after clearing its state, which adds no rows.
#ifndef IMPORT_PERFETTO_V8_SCRIPTS_H
#define IMPORT_PERFETTO_V8_SCRIPTS_H

#include "import/perfetto/packet.h"
#include "perfetto_v8.pb-c.h"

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

typedef struct {
  VEC(v8_isolate) isolates;
  VEC(v8_js_script) js_scripts;
  VEC(v8_wasm_script) wasm_scripts;
  VEC(v8_js_function) functions;
  map isolates_by_id, js_scripts_by_id, wasm_scripts_by_id, function_kinds, functions_by_place;
  text scratch;
} v8_scripts;

v8_scripts *v8_scripts_of(trace *t);

// The row for an interned id, or NO_ID after counting the fault.
uint32_t v8_find_isolate(const packet *p, uint64_t id);
uint32_t v8_find_function(const packet *p, uint32_t isolate, uint64_t id);
uint32_t v8_find_wasm_script(const packet *p, uint32_t isolate, uint64_t id);

// Pooled UTF-8, or NULL if `given` is.
const char *v8_text(trace *t, const V8__String *given);

// The name of an enum's value. The first of `names` stands for any that is out of range.
#define V8_NAME(names, value) ((names)[(value) < COUNT_OF(names) ? (value) : 0])

#endif
