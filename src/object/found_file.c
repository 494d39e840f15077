#include "object/found_file.h"

#include <link.h>
#include <sys/auxv.h>

const char HOST_VDSO_PATH[] = "[vdso]";

file *host_vdso(void) {
  const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
  if (!header) return NULL;
  return file_from_memory(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

file *binary_open(const found_file *found) {
  if (!found->path) return NULL;
  if (found->path == HOST_VDSO_PATH) return host_vdso();
  file *f = file_open(found->path, NULL);
  if (!f || f->stamp.size != found->stamp.size ||
      f->stamp.modified_ns != found->stamp.modified_ns) {
    fail(FAIL_IO, "%s changed while it was in use; run the query again", found->path);
  }
  return f;
}

found_file found_file_copy(const found_file *found) {
  found_file copy = *found;
  if (copy.path && copy.path != HOST_VDSO_PATH) copy.path = mem_printf("%s", found->path);
  copy.layout.build_id = copy.layout.debug_link = NULL;
  memset(&copy.layout.segments, 0, sizeof copy.layout.segments);
  vec_append(&copy.layout.segments, found->layout.segments.items, found->layout.segments.count);
  return copy;
}

bool found_file_is_unchanged(const found_file *found) {
  struct stat status;
  if (!found->path || found->path == HOST_VDSO_PATH) return true;
  if (path_status(found->path, true, &status) != 0) return false;
  file_stamp now = file_stamp_from(&status);
  return file_stamp_equal(&now, &found->stamp);
}
