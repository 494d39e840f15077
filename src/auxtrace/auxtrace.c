#include "auxtrace/auxtrace.h"

void auxtrace_add_record(trace *t, const auxtrace_record *record) { (void)t, (void)record; }

bool auxtrace_finish_records(trace *t) { return (void)t, false; }

bool auxtrace_finish_stacks(trace *t) { return (void)t, false; }
