// perf.data, from Linux perf and Android's simpleperf.
//
//   header.c, features.c   what describes the file     events.c       attributes and their ids
//   framing.c              bytes to records            order.c        records to time order
//   perf.c                 the record pass             sample.c       a sample's fields
//   records.c              samples, switches, losses   processes.c    tasks and mappings
//   callchain.c            the stack pass              simpleperf.c   symbols inside the file
//   counters.c             the members of groups       clock.c        the time of day
//   folder.c               `perf record --threads`     sched.c        who ran when
#ifndef IMPORT_PERF_PERF_H
#define IMPORT_PERF_PERF_H

#include "import/importer.h"

extern const importer PERF_IMPORTER;

// The hardware trace in the importer's state, which is decoded on demand.
struct aux_recording *perf_hardware(void *state);

#endif
