// Resolves what a profile's samples refer to: strings, and locations as frames.
#ifndef IMPORT_PPROF_LOCATIONS_H
#define IMPORT_PPROF_LOCATIONS_H

#include "builder/builder.h"
#include "io/message_store.h"

typedef struct {
  builder *builder;
  uint64_t offset;         // Of the field being read.
  bool cut;                // The file is known to end early.
  message_store messages;  // Its kinds are the fields of Profile.
  VEC(const char *) strings;
  source_lines functions, lines;
  arena scratch;
} pprof_tables;

// These count what is missing. In a profile that is cut short, they fail with FAIL_INPUT instead:
// values without their names would only mislead.

// Pooled. NULL if it is empty or missing.
const char *pprof_string(pprof_tables *tables, int64_t index);

// A missing location gives an unnamed frame.
uint32_t pprof_frame(pprof_tables *tables, uint64_t location_id);

// Unpacks into the scratch arena. A malformed message is counted, and gives NULL.
void *pprof_unpack(pprof_tables *tables, const ProtobufCMessageDescriptor *type, reader message);

#endif
