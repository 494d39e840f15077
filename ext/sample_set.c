#include "sample_set.h"

int sample_set_register(sqlite3 *db) { return (void)db, SQLITE_OK; }
