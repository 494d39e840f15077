// OpenCSD's full decoder for one stream of unframed bytes, and the process-wide state behind it.
// Decoders may run on different threads at once. Their callbacks must not fail().
#ifndef IMPORT_PERF_ETM_OPENCSD_H
#define IMPORT_PERF_ETM_OPENCSD_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "base/types.h"

typedef struct {
  FnDefPktDataMon packet;
  FnTraceElemIn element;
  Fn_MemAcc_CB memory;
} opencsd_callbacks;

// A block of the current region; mem_free() destroys the decoder.
typedef struct {
  ocsd_etmv4_cfg registers;
  dcd_tree_handle_t tree;  // NULL if OpenCSD does not support the configuration.
} opencsd;

opencsd *opencsd_create(const ocsd_etmv4_cfg *registers, const opencsd_callbacks *callbacks,
                        void *context);

// When an allocation fails, the library aborts or reports a bad packet. Call this before it runs:
// it fails unless there is room for all that a call allocates.
void opencsd_check_room(void);

// OpenCSD's name, without its prefix.
const char *etm_element_type_name(unsigned type);

#endif
