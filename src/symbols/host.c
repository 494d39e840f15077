#include "symbols/host.h"

#include <stdlib.h>
#include <sys/utsname.h>

bool host_made_trace(const recording *r) {
  const char *host = r->host, *kernel = r->kernel_release;
  struct utsname own;
  return host && kernel && uname(&own) == 0 && strcmp(host, own.nodename) == 0 &&
         strcmp(kernel, own.release) == 0;
}

const char *host_build_id_cache(strings *pool) {
  const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
  return chosen ? chosen : home ? intern_printf(pool, "%s/.debug", home) : NULL;
}

const char *host_kernel_build_id(strings *pool) {
  file *f = file_open("/sys/kernel/notes", NULL);
  if (!f) return NULL;
  uint8_t notes[4096];
  size_t size = file_read(f, 0, notes, sizeof notes);
  mem_free(f);
  return elf_notes_build_id(reader_of(notes, size, false), pool);
}
