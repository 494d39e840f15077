// Tells the formats that are JSON apart, by the first key that only one of them has. Keys come in
// any order, so that may be after a long value that says nothing.
#ifndef IMPORT_JSON_RECOGNIZE_H
#define IMPORT_JSON_RECOGNIZE_H

#include "import/importer.h"

typedef enum {
  FORMAT_NONE,
  FORMAT_V8,
  FORMAT_CHROME,
  FORMAT_FIREFOX,
  FORMAT_SPEEDSCOPE
} json_format;

probe_score json_probe(source *input, json_format wanted);

// For an importer's `open`: fails with FAIL_INPUT if the file is known not to be `what`, such as "a
// V8 profile".
void json_check_format(source *input, json_format wanted, const char *what);

// Why no probe takes a file that starts as JSON does.
const char *json_why_unknown(source *input);

#endif
