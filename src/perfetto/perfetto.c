#include "perfetto/perfetto.h"

static bool recognize(source *input) { return (void)input, false; }

const format PERFETTO_FORMAT = {.name = "perfetto", .recognize = recognize};
