// Tells a pprof profile from other bytes. It has no magic number, so each field must have its
// shape.
#ifndef IMPORT_PPROF_RECOGNIZE_H
#define IMPORT_PPROF_RECOGNIZE_H

#include "io/source.h"

// Looks at a bounded prefix. Fails with FAIL_INPUT for a profile that ends there without its
// strings.
bool pprof_recognize(source *input);

#endif
