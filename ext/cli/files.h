// The files that the command makes. None is left half written, whatever signal ends it.
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "request.h"

// Has the signals that end a command remove its temporary files first.
void files_catch_signals(void);

// Removes them. Safe in a signal handler.
void files_clean_up(void);

// A trace is read more than once, so standard input ("-") or a pipe is copied to a temporary file,
// whose path this returns. Any other path is returned as it is.
const char *input_path(const char *path);

// The message, with those copies called what the command line called them.
const char *with_input_names(const char *message);

// A file that takes its name only when it is whole.
typedef struct {
  const char *name;       // As it was given. "-" is standard output.
  const char *target;     // The file to replace. NULL for a device or a pipe.
  const char *temporary;  // An empty file to fill.
} output_file;

// Call this before the work, so that a bad path costs no wait. Fails if it is one of the traces.
output_file output_begin(const request *r);
void output_write(const output_file *f, const void *bytes, size_t size);
void output_finish(const output_file *f);

#endif
