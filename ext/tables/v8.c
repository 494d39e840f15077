#include "table.h"

const table *const V8_TABLES[] = {NULL};
