#include "table.h"

const table *const ANALYSIS_TABLES[] = {NULL};
