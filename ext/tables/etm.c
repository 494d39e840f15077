#include "table.h"

const table *const ETM_TABLES[] = {NULL};
