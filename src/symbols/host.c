#include "symbols/host.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

const char HOST_VDSO_PATH[] = "[vdso]";

file *host_vdso(void) {
  const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
  if (!header) return NULL;
  return file_from_memory(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

bool host_made_trace(const profile *p) {
  const char *host = profile_text(p, "host"), *kernel = profile_text(p, "kernel");
  struct utsname own;
  return host && kernel && uname(&own) == 0 && strcmp(host, own.nodename) == 0 &&
         strcmp(kernel, own.release) == 0;
}

const char *host_build_id_cache(profile *p) {
  const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
  return chosen ? chosen : home ? intern_printf(&p->strings, "%s/.debug", home) : NULL;
}

const char *host_kernel_build_id(profile *p) {
  file *f = file_open("/sys/kernel/notes", NULL);
  if (!f) return NULL;
  uint8_t notes[4096];
  size_t size = file_read(f, 0, notes, sizeof notes);
  mem_free(f);
  return elf_notes_build_id(reader_of(notes, size, false), &p->strings);
}
