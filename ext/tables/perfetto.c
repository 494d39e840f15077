#include "table.h"

const table *const PERFETTO_TABLES[] = {NULL};
