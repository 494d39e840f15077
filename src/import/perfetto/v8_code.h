// V8's code events, which fill the v8_*_code tables and feed the JIT tracker.
#ifndef IMPORT_PERFETTO_V8_CODE_H
#define IMPORT_PERFETTO_V8_CODE_H

#include "import/perfetto/packet.h"

void read_v8_js_code(const packet *p, reader message);
void read_v8_internal_code(const packet *p, reader message);
void read_v8_wasm_code(const packet *p, reader message);
void read_v8_regexp_code(const packet *p, reader message);
void read_v8_code_move(const packet *p, reader message);

bool v8_has_events(perfetto_state *state);
void replay_v8_event(perfetto_state *state, const replay_event *event);

// Frees what the replay needed.
void v8_finish_replay(perfetto_state *state);

#endif
