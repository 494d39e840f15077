#include "pprof/pprof.h"

static bool recognize(source *input) { return (void)input, false; }

const format PPROF_FORMAT = {.name = "pprof", .recognize = recognize};
