// symbol_file: for each sampled binary and each JIT file, what named it or why nothing did. Making
// it finishes both passes, and completes the stats.
#ifndef SYMBOLS_REPORT_H
#define SYMBOLS_REPORT_H

#include "session/trace.h"

typedef struct {
  VEC(symbol_file_row) rows;
  bool complete;
  byte_vec use;  // By binary.
  size_t next_binary;
} symbol_report;

symbol_report *symbol_report_of(trace *t);

// Returns false, having done nothing, if the report was complete. Interruptible.
bool symbol_report_step(trace *t);

#endif
