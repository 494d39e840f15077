// The isolates, scripts and functions that V8's code events refer to. Each gets its row when an
// event first does. A sequence interns them again after clearing its state, which adds no rows.
#ifndef IMPORT_PERFETTO_V8_SCRIPTS_H
#define IMPORT_PERFETTO_V8_SCRIPTS_H

#include "import/perfetto/packet.h"
#include "perfetto_v8.pb-c.h"

// The row for an interned id, or NO_ID after counting the fault.
uint32_t v8_find_isolate(const packet *p, uint64_t id);
uint32_t v8_find_function(const packet *p, uint32_t isolate, uint64_t id);
uint32_t v8_find_wasm_script(const packet *p, uint32_t isolate, uint64_t id);

// Pooled UTF-8, or NULL if `given` is.
const char *v8_text(perfetto_state *state, const V8__String *given);

// The name of an enum's value. The first of `names` stands for any that is out of range.
#define V8_NAME(names, value) ((names)[(value) < COUNT_OF(names) ? (value) : 0])

#endif
