// libiberty's demanglers, through the callback forms: the others exit when memory runs out.
#include <libiberty/demangle.h>

#include "object/symtab.h"

// A short name can stand for an exponentially long one.
enum { MAX_MANGLED = 4096, MAX_DEMANGLED = 16384 };

typedef struct {
  char mangled[MAX_MANGLED];
  char bytes[MAX_DEMANGLED];
  size_t size;
  int options;
  bool done, overflowed;
} demangling;

static void append(const char *piece, size_t size, void *context) {
  demangling *d = context;
  d->overflowed |= size > sizeof d->bytes - d->size;
  if (!d->overflowed) {
    memcpy(d->bytes + d->size, piece, size);
    d->size += size;
  } else if (d->mangled[1] == 'Z' || size == 1) {
    // Rust's demangler holds memory only while it writes a Unicode identifier, which is longer.
    fail(FAIL_INPUT, "too long");
  }
}

static void run(void *context) {
  demangling *d = context;
  // An old-style Rust name is also a valid C++ one.
  d->done = rust_demangle_callback(d->mangled, d->options, append, d);
  if (d->done) return;
  d->size = 0;
  d->done = cplus_demangle_v3_callback(d->mangled, d->options, append, d);
}

const char *demangle(strings *pool, const char *name, name_style style) {
  size_t size = strcspn(name, "@");  // A symbol version may follow.
  bool mangled = starts_with(name, "_Z") || starts_with(name, "_R");
  if (style == NAMES_MANGLED || !mangled || size >= MAX_MANGLED) return intern_string(pool, name);
  demangling d;
  memcpy(d.mangled, name, size);
  d.mangled[size] = '\0';
  d.size = 0;
  d.options = style == NAMES_PARAMETERS ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
  d.done = d.overflowed = false;
  failure why;
  tolerate(run, &d, &why);
  size_t version_size = strlen(name + size);
  if (!d.done || d.overflowed || version_size > sizeof d.bytes - d.size) {
    return intern_string(pool, name);
  }
  memcpy(d.bytes + d.size, name + size, version_size);
  return intern(pool, d.bytes, d.size + version_size);
}
