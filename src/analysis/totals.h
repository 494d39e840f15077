// The flat analyses: costs by function, by source line and by call. Rows come by event and then
// heaviest first, in the current region. Each needs question_prepare().
#ifndef ANALYSIS_TOTALS_H
#define ANALYSIS_TOTALS_H

#include "analysis/costs.h"

// `total` counts a sample once, however often its stack holds the function, line or call.
typedef struct {
  const char *event, *name, *mapping_name;
  union {
    struct {  // Functions.
      const char *unit;
      int64_t event_weight;
    };
    struct {  // Lines.
      const char *file, *enclosing;
      int64_t line;
    };
    struct {  // Calls.
      const char *caller, *caller_mapping_name;
    };
  };
  tally self, total;
} total_row;

typedef VEC(total_row) total_rows;

total_rows function_totals(const catalog *c, const question *q);
total_rows line_totals(const catalog *c, const question *q);
total_rows call_totals(const catalog *c, const question *q);

#endif
