#include "dwarf/lines.h"

void dwarf_lines_at(trace *t, binary *b, uint64_t address, source_lines *chain) {
  (void)t, (void)b, (void)address, (void)chain;
}
