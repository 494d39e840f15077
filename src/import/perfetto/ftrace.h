// The kernel's events: scheduling, forks, exits and renames, interrupts, CPU states, and atrace.
#ifndef IMPORT_PERFETTO_FTRACE_H
#define IMPORT_PERFETTO_FTRACE_H

#include "import/perfetto/packet.h"

// In the task pass and the timeline pass. Interruptible.
void read_ftrace_events(const packet *p, reader bundle);

#endif
