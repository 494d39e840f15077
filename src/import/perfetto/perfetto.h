// The reader of Perfetto traces.
//
// Its record pass goes through the file once, following each sequence's state and noting events on
// a timeline, and then replays those in time order into the trackers and the store. Each kind of
// payload has a file with a read_ and a replay_ function.
#ifndef IMPORT_PERFETTO_PERFETTO_H
#define IMPORT_PERFETTO_PERFETTO_H

#include "session/trace.h"

extern const format PERFETTO_FORMAT;

// A step of the record pass, but none for a trace of another format.
bool perfetto_step(trace *t);

// NULL until the whole file has been read and times can be converted.
const struct clocks *perfetto_clocks(trace *t);

#endif
