#include "symbols/host.h"

#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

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

const char *host_debuginfod_cache(strings *pool) {
  const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");
  const char *home = getenv("HOME");
  if (chosen && *chosen) return chosen;
  const char *old = home ? intern_printf(pool, "%s/.debuginfod_client_cache", home) : NULL;
  if (old && access(old, F_OK) == 0) return old;
  if (caches && *caches) return intern_printf(pool, "%s/debuginfod_client", caches);
  return home ? intern_printf(pool, "%s/.cache/debuginfod_client", home) : NULL;
}

static bool is_of_another_generation(const file *f, uint64_t recorded) {
  long generation = 0;  // File systems write an int, though the request says long.
  uint32_t own;
  if (!recorded || ioctl(f->descriptor, FS_IOC_GETVERSION, &generation) != 0) return false;
  memcpy(&own, &generation, sizeof own);
  return own && own != (uint32_t)recorded;
}

// Overlay and btrfs mounts give stat() another device than the recorder, and there an inode alone
// proves little.
static path_check compare(const mapped_file *then, const file *f, bool same_host) {
  const file_stamp *now = &f->stamp;
  bool same_device = then->inode && then->device == now->device;
  bool same_inode = then->inode == now->inode;
  if (!same_host && !(same_device && same_inode)) return PATH_UNCHECKED;
  if (now->changed_ns > then->latest_ns &&
      (now->modified_ns > then->latest_ns || (then->inode && !same_inode))) {
    return PATH_CHANGED;
  }
  if (same_device && (!same_inode || is_of_another_generation(f, then->generation)))
    return PATH_CHANGED;
  return same_inode ? PATH_SAME : PATH_UNCHECKED;
}

path_check host_check_path(const recording *r, const binary *b, file_stamp *stamp) {
  file *f = b->mapped.latest_ns && *b->path == '/' && !b->deleted ? file_open(b->path, NULL) : NULL;
  if (!f) return PATH_UNCHECKED;
  *stamp = f->stamp;
  path_check check = compare(&b->mapped, f, host_made_trace(r));
  mem_free(f);
  return check;
}
