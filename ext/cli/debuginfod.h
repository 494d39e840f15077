// --debuginfod: fetches debug files through elfutils' client, into the cache that the extension
// searches.
#ifndef CLI_DEBUGINFOD_H
#define CLI_DEBUGINFOD_H

#include "request.h"

// Call it with the tables created. They are created again if anything was fetched.
void fetch_debug_files(const request *r);

#endif
