// `perf record --threads` writes a folder: the header, the features and the first records in
// `data`, and what each of its threads collected in `data.0`, `data.1` and so on.
#ifndef IMPORT_PERF_FOLDER_H
#define IMPORT_PERF_FOLDER_H

#include "io/source.h"

// If `path` is the folder of one recording, returns the path of the file to open, in the current
// region. Else NULL. Its other files are no traces of their own.
const char *perf_folder_data(const char *path);

// How many parts the recording at `data_path` had, going by the highest number. Fails with
// FAIL_INPUT if there is none.
uint32_t perf_folder_count_parts(const char *data_path);

// Opens a part, or returns NULL.
source *perf_folder_open_part(const char *data_path, uint32_t number);

#endif
