// Picks the importer for a file, from those in importers.def.
#ifndef SESSION_IMPORTERS_H
#define SESSION_IMPORTERS_H

#include "import/importer.h"

// One more, for a format that only the layer above can read. Thread-safe.
void importers_add(const importer *last);

// The traces in a file that holds several, or none.
inner_traces importer_list_traces(source *input);

// The one whose probe is surest, or NULL. Reads a bounded prefix.
const importer *importer_detect(source *input);

// The same, unless `format` names one. Fails if there is none.
const importer *importer_choose(source *input, const char *format);

#endif
