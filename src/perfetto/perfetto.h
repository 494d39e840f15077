#ifndef PERFETTO_PERFETTO_H
#define PERFETTO_PERFETTO_H

#include "trace/trace.h"

extern const format PERFETTO_FORMAT;

#endif
