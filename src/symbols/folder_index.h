// The ELF files anywhere under the `symbols` folders, by build id: the last resort for a binary
// that was renamed or moved. The folders are read once, when first needed.
#ifndef SYMBOLS_FOLDER_INDEX_H
#define SYMBOLS_FOLDER_INDEX_H

#include "symbols/binary.h"

// Makes the hold that folder_index_next() needs.
void folder_index_hold(const recording *r);

// The next file with that build id, pooled, or NULL. Zero `*position` to begin. Interruptible.
const char *folder_index_next(const recording *r, const char *build_id, size_t *position);

#endif
