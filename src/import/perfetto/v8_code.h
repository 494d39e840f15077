// V8's code events, which fill the v8_*_code tables and feed the JIT tracker.
#ifndef IMPORT_PERFETTO_V8_CODE_H
#define IMPORT_PERFETTO_V8_CODE_H

#include "import/perfetto/packet.h"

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

typedef VEC(v8_code) v8_codes;

void read_v8_js_code(const packet *p, reader message);
void read_v8_internal_code(const packet *p, reader message);
void read_v8_wasm_code(const packet *p, reader message);
void read_v8_regexp_code(const packet *p, reader message);
void read_v8_code_move(const packet *p, reader message);

bool v8_has_events(trace *t);
void replay_v8_event(trace *t, const timeline_event *event);

// Frees what the replay needed.
void v8_finish_replay(trace *t);

// The rows of a type other than V8_MOVE.
const v8_codes *v8_code_rows(trace *t, v8_event_type type);

#endif
