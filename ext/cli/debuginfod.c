#include "debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "database.h"
#include "terminal.h"

// elfutils' client brings curl and some thirty other libraries. Linking it would slow every start
// and put them all in the packages, so it is loaded on demand. These types are those of its
// version 1.
typedef struct client client;
typedef client *beginner(void);
typedef void ender(client *c);
typedef void watcher(client *c, int (*progress)(client *c, long done, long all));
typedef int finder(client *c, const unsigned char *build_id, int size, char **path);

typedef struct {
  client *client;
  finder *find_debuginfo, *find_executable;
  ender *end;
  word_list tried;  // Build ids.
  size_t unknown;   // How many of them no server has.
} fetcher;

// The sampled binaries that lack code, names or lines. A trace without build ids has them only in
// the files that were found.
static const char WANTED[] =
    "SELECT min(mapping_name) AS mapping_name, coalesce(nullif(build_id, ''),\n"
    "    (SELECT e.build_id FROM elf_file e WHERE e.path = s.path)) AS id,\n"
    "  max(path IS NULL OR detail GLOB '*no code*') AS lacks_code\n"
    "FROM symbol_file s WHERE status NOT IN ('no_file', 'disabled')\n"
    "  AND coalesce(detail, '') NOT GLOB 'symbols and DWARF*' AND id != ''\n"
    "  AND NOT (status = 'embedded' AND mapping_name NOT GLOB '/*') AND id NOT GLOB '*[^0-9a-f]*'\n"
    "GROUP BY id";

static int tick(client *c, long done, long all) {
  (void)c, (void)done, (void)all;
  progress_tick();
  return 0;
}

static void *function_in(void *library, const char *name) {
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) {
    fail(FAIL_IO, "--debuginfod needs elfutils' client, Debian's libdebuginfod1: %s", dlerror());
  }
  return function;
}

static fetcher open_client(void) {
  void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
  fetcher f = {.client = ((beginner *)function_in(library, "debuginfod_begin"))(),
               .find_debuginfo = (finder *)function_in(library, "debuginfod_find_debuginfo"),
               .find_executable = (finder *)function_in(library, "debuginfod_find_executable"),
               .end = (ender *)function_in(library, "debuginfod_end")};
  if (!f.client) fail_memory();
  ((watcher *)function_in(library, "debuginfod_set_progressfn"))(f.client, tick);
  return f;
}

// Returns 0, or why not as an errno. A size of 0 says that the build id is in hex.
static int fetch(const fetcher *f, finder *find, const char *build_id) {
  int descriptor = find(f->client, (const unsigned char *)build_id, 0, NULL);
  return descriptor < 0 ? -descriptor : close(descriptor);
}

static bool was_tried(fetcher *f, const char *build_id) {
  for (size_t i = 0; i < f->tried.count; i++) {
    if (strcmp(f->tried.items[i], build_id) == 0) return true;
  }
  vec_push(&f->tried, build_id);
  return false;
}

// Returns false if the servers do not answer, as each further try would wait as long.
static bool fetch_wanted(fetcher *f, bool *got_any) {
  const result *wanted = database_ask(WANTED);
  for (size_t i = 0; i < wanted->count; i++) {
    record binary = row_of(wanted, i);
    const char *id = text_of(binary, "id"), *name = text_or(binary, "mapping_name", id);
    if (was_tried(f, id)) continue;
    progress_begin(mem_printf("Fetching %s", base_name(name)));
    int error = fetch(f, f->find_debuginfo, id);
    bool got = !error;
    if ((!error || error == ENOENT) && integer_of(binary, "lacks_code")) {
      error = fetch(f, f->find_executable, id);
      got |= !error;
    }
    *got_any |= got;
    f->unknown += !got && error == ENOENT;
    if (error && error != ENOENT) warn("debuginfod: %s: %s", name, strerror(error));
    if (error == ECONNREFUSED || error == EHOSTUNREACH || error == ETIME) return false;
  }
  return true;
}

void fetch_debug_files(const request *r) {
  const char *servers = getenv("DEBUGINFOD_URLS"), *symbols = request_option(r, "symbols");
  if (!servers || !servers[strspn(servers, " ")]) {
    fail(FAIL_USAGE, "--debuginfod needs the servers' addresses in $DEBUGINFOD_URLS");
  }
  if (symbols && strcmp(symbols, "none") == 0) {
    fail(FAIL_USAGE, "give only one of --debuginfod and --symbols none");
  }
  fetcher f = open_client();
  // A binary that was fetched may unwind stacks into others that are missing.
  for (bool goes_on = true; goes_on;) {
    bool got_any = false;
    goes_on = fetch_wanted(&f, &got_any) && got_any;
    if (got_any) database_detach(), database_attach();
  }
  f.end(f.client);
  if (f.unknown)
    warn("debuginfod: no server has %zu of the %zu binaries asked for", f.unknown, f.tried.count);
  progress_begin("Reading");
}
