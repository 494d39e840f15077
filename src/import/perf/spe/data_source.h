// Where a load's data came from. Each CPU model numbers the places in its own way.
#ifndef IMPORT_PERF_SPE_DATA_SOURCE_H
#define IMPORT_PERF_SPE_DATA_SOURCE_H

#include "base/types.h"

typedef enum { SOURCES_UNKNOWN, SOURCES_ARM, SOURCES_AMPERE, SOURCES_HISILICON } source_encoding;

// `midr` is the CPU's main id register.
source_encoding spe_source_encoding(uint64_t midr);

// NULL for SOURCES_UNKNOWN; "UNKNOWN" for a value that the model does not define.
const char *spe_source_name(source_encoding encoding, uint64_t value);

#endif
