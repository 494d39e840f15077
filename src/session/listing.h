// Turns the paths of a statement into a list of files: patterns are matched, and folders and
// archives gone through. It goes by names, and leaves it to members.h to look into the files.
#ifndef SESSION_LISTING_H
#define SESSION_LISTING_H

#include "io/file.h"
#include "session/options.h"

// What a file is taken for. One that is listed twice has the greater role.
typedef enum {
  ROLE_PASSED_OVER,
  ROLE_GAP,    // Keeps a number that none of the traces in a snapshot has.
  ROLE_FOUND,  // In a folder: a trace if an importer says so, and it is no JIT file.
  ROLE_SWEPT,  // By a bare *: a trace, good or bad, unless it is a binary or a JIT file.
  ROLE_NAMED,  // A trace, good or bad.
} file_role;

typedef struct {
  const char *path;
  const char *error;  // Of a folder or an archive that could not be listed to its end; or NULL.
  file_stamp stamp;
  file_role role;
  // For one of several traces in a file: its number there, and the length of that file's path.
  uint32_t inner;
  size_t container_size;
} listed_file;

typedef struct {
  VEC(listed_file) files;  // In order of path, without those that were passed over.
  size_t passed_over;
  file_stamp stamp;  // Tells it from any other list. Its size is that of all files.
} listing;

// False for one path that is no pattern, folder, archive or snapshot of a set.
bool options_name_a_set(const options *o);

// Archives stay mounted as long as the current region. FAIL_INPUT if a path leads to nothing.
// Interruptible, but then it starts again.
listing list_files(const options *o);

// Mounts the archives among the folders of binaries. To those it adds what `perf archive` has made
// for the trace, and the archive that the trace lies in.
void mount_symbol_folders(options *o);

#endif
