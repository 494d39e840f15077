#include "table.h"

const table *const PPROF_TABLES[] = {NULL};
