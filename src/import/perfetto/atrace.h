// The markers that programs write to the kernel's trace, such as "B|1234|draw".
#ifndef IMPORT_PERFETTO_ATRACE_H
#define IMPORT_PERFETTO_ATRACE_H

#include "import/perfetto/packet.h"

// In the task pass and the timeline pass. `tid` wrote it. Other text is counted.
void read_atrace(const packet *p, int64_t ts, int64_t tid, span printed);

#endif
