// A jitdump by itself: its code, without samples.
#include "builder/jitdump.h"

#include "import/importer.h"

enum { RECORDS_PER_STEP = 256 };

typedef struct {
  builder *builder;
  jitdump *dump;
} lone_dump;

static probe_score probe(source *input) {
  return jitdump_has_magic(input) ? SCORE_CERTAIN : SCORE_NONE;
}

static void *open_dump(builder *b) {
  if (!jitdump_has_magic(b->input)) fail(FAIL_INPUT, "not a jitdump");
  lone_dump *d = mem_alloc(1, sizeof *d);
  *d = (lone_dump){b, jitdump_open(b->input)};
  if (!d->dump) fail(FAIL_INPUT, "the jitdump is cut short inside its header");
  jitdump_stand_alone(b, d->dump);
  return d;
}

static bool step(void *state) {
  const lone_dump *d = state;
  for (int i = 0; i < RECORDS_PER_STEP; i++) {
    if (!jitdump_step(d->builder, d->dump, INT64_MAX)) return false;
  }
  return true;
}

const importer JITDUMP_IMPORTER = {"jitdump", probe, open_dump, .step = step};
