#include "table.h"

const table *const SPE_TABLES[] = {NULL};
