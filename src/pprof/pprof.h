#ifndef PPROF_PPROF_H
#define PPROF_PPROF_H

#include "trace/trace.h"

extern const format PPROF_FORMAT;

#endif
