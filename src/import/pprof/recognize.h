// Tells a pprof profile from other bytes. It has no magic number, so each field must have its
// shape.
#ifndef IMPORT_PPROF_RECOGNIZE_H
#define IMPORT_PPROF_RECOGNIZE_H

#include "import/importer.h"

probe_score pprof_probe(source *input);

// Fails with FAIL_INPUT for a short profile that ends without its strings.
void pprof_check(source *input);

#endif
