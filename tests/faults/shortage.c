#undef _FORTIFY_SOURCE
#include "shortage.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// These run before a sanitizer has set itself up.
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
#define REPLACES __attribute__((visibility("default"))) UNCHECKED

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
enum { COUNTS_BLOCKS = 0 };
#else
#define REAL(name) __libc_##name
enum { COUNTS_BLOCKS = 1 };
#endif
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void REAL(free)(void *block);

static injection *plan;
static _Atomic long blocks, bytes_held, peak;
static _Thread_local bool foreign;  // The call is not counted with the extension's.

// These crash or leak when an allocation of their own fails, so the extension makes sure of enough
// room before it calls them. Only a cap can test that. The last is a sanitizer's, as a thread
// starts.
static bool is_fragile(void *const *site, int depth) {
  static const char *const FRAGILE[] = {"libdwarf",   "libtraceevent",     "libopencsd",
                                        "ld-linux",   "regcomp",           "regexec",
                                        "libarchive", "pthread_getattr_np"};
  Dl_info caller;
  for (int i = 0; i < depth && dladdr(site[i], &caller); i++) {
    if (strcmp(basename(caller.dli_fname), "profimport.so") == 0) break;
    for (size_t k = 0; k < COUNT_OF(FRAGILE); k++) {
      if (strstr(basename(caller.dli_fname), FRAGILE[k])) return true;
      if (caller.dli_sname && strcmp(caller.dli_sname, FRAGILE[k]) == 0) return true;
    }
  }
  return false;
}

UNCHECKED static bool refused(shortage kind, int cause) {
  if (!plan || !plan->armed || plan->kind != kind) return false;
  long call = ++plan->calls;
  if (call == plan->chosen) {
    memset(plan->site, 0, sizeof plan->site);
    int depth = backtrace(plan->site, SITE_DEPTH);
    if (plan->duration != CAPPED && is_fragile(plan->site, depth)) {
      plan->spared++;
      plan->armed = false;
      return false;
    }
  }
  bool refuse =
      call == plan->chosen || (plan->duration != ONCE && plan->chosen && call > plan->chosen);
  if (refuse) errno = cause;
  return refuse;
}

UNCHECKED static bool has_no_memory(size_t size) {
  if (plan && plan->duration == CAPPED && bytes_held + (long)size <= peak) return false;
  return refused(foreign ? SHORT_OF_SQLITE_MEMORY : SHORT_OF_MEMORY, ENOMEM);
}

UNCHECKED static void *counted(void *block, long sign) {
  if (!block || foreign || !plan) return block;
  blocks += sign;
  bytes_held += sign * (long)malloc_usable_size(block);
  if (bytes_held > peak) peak = bytes_held;
  return block;
}

void shortage_arm(bool armed) {
  plan->armed = armed;
  peak = bytes_held;
}

// OpenCSD itself keeps some bytes of every decoder that there ever was (see docs/limits.md): its
// names in the logger, and the object behind a callback. They must not hide other leaks.
REPLACES unsigned register_error_source(void) __asm__(
    "_ZN22ocsdDefaultErrorLogger19RegisterErrorSource"
    "ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
unsigned register_error_source(void) { return 0; }

REPLACES int ocsd_dt_set_gen_elem_outfn(void *tree, void *callback, const void *context) {
  foreign = true;
  void *library = dlopen("profimport.so", RTLD_NOW | RTLD_NOLOAD);
  int (*real)(void *, void *, const void *) = dlsym(library, __func__);
  int result = real(tree, callback, context);
  foreign = false;
  return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

REPLACES void *malloc(size_t size) {
  return has_no_memory(size) ? NULL : counted(REAL(malloc)(size), 1);
}

REPLACES void *calloc(size_t count, size_t size) {
  return has_no_memory(count * size) ? NULL : counted(REAL(calloc)(count, size), 1);
}

REPLACES void *realloc(void *block, size_t size) {
  if (!block) return malloc(size);
  return has_no_memory(size) ? NULL : counted(REAL(realloc)(counted(block, -1), size), 1);
}

REPLACES void free(void *block) { REAL(free)(counted(block, -1)); }

UNCHECKED static ssize_t read_at(int descriptor, void *into, size_t size, off_t offset) {
  return refused(SHORT_OF_READS, EIO) ? -1 : syscall(SYS_pread64, descriptor, into, size, offset);
}

// With 64-bit offsets the headers give these the names that end in 64.
REPLACES ssize_t pread(int descriptor, void *into, size_t size, off_t offset) {
  return read_at(descriptor, into, size, offset);
}

// As a library that is built without them calls it.
REPLACES ssize_t plain_pread(int descriptor, void *into, size_t size, long offset) __asm__("pread");
ssize_t plain_pread(int descriptor, void *into, size_t size, long offset) {
  return read_at(descriptor, into, size, offset);
}

REPLACES ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
  if (refused(SHORT_OF_DISK, ENOSPC)) return -1;
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

REPLACES int open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
  va_end(arguments);
  if (refused(SHORT_OF_DESCRIPTORS, EMFILE)) return -1;
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static sqlite3_mem_methods usual;

static void *allocate_for_sqlite(int size) {
  foreign = true;
  void *block = usual.xMalloc(size);
  foreign = false;
  return block;
}

static void *resize_for_sqlite(void *block, int size) {
  foreign = true;
  block = usual.xRealloc(block, size);
  foreign = false;
  return block;
}

static void free_for_sqlite(void *block) {
  foreign = true;
  usual.xFree(block);
  foreign = false;
}

void shortage_install(injection *chosen) {
  backtrace(chosen->site, SITE_DEPTH);  // Its first call allocates.
  plan = chosen;
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual);
  sqlite3_mem_methods marked = usual;
  marked.xMalloc = allocate_for_sqlite;
  marked.xRealloc = resize_for_sqlite;
  marked.xFree = free_for_sqlite;
  sqlite3_config(SQLITE_CONFIG_MALLOC, &marked);
  sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
}

static void *idle(void *unused) { return unused; }

long resources_in_use(void) {
  enum { DESCRIPTORS_CHECKED = 32 };
  // glibc keeps a thread's blocks with its stack until that is used again.
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_create(&threads[i], NULL, idle, NULL);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  long count = COUNTS_BLOCKS ? blocks : 0;
  for (int i = 0; i < DESCRIPTORS_CHECKED; i++) count += fcntl(i, F_GETFD) >= 0;
  return count;
}
