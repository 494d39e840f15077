// libiberty's demanglers, through the callback forms: the others exit when memory runs out.
#include <libiberty/demangle.h>
#include <stdlib.h>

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

// The letter that an old Rust name writes as $CODE$ or $uHEX$, or 0.
static uint32_t escaped_letter(span code) {
  static const char CODES[][4] = {"SP@", "BP*", "RF&", "LT<", "GT>", "LP(", "RP)"};
  for (size_t i = 0; code.size == 2 && i < COUNT_OF(CODES); i++) {
    if (memcmp(code.at, CODES[i], 2) == 0) return (uint32_t)CODES[i][2];
  }
  if (span_is(code, "C")) return ',';
  bool is_hex = code.size > 1 && code.size <= 7 && *code.at == 'u' &&
                strspn(code.at + 1, "0123456789abcdef") == code.size - 1;
  unsigned long letter = is_hex ? strtoul(code.at + 1, NULL, 16) : 0;
  bool is_control = letter < ' ' || (letter >= 0x7f && letter < 0xa0);
  return is_control || letter > 0x10ffff || letter >> 11 == 0x1b ? 0 : (uint32_t)letter;
}

// libiberty knows only ASCII, and from another letter on leaves an identifier as it is written.
static void finish_old_rust(demangling *d) {
  if (d->mangled[1] != 'Z' || d->overflowed || !memchr(d->bytes, '$', d->size)) return;
  text plain = {0};
  for (const char *at = d->bytes, *end = at + d->size; at < end;) {
    const char *close = *at == '$' ? memchr(at + 1, '$', (size_t)(end - at - 1)) : NULL;
    uint32_t letter = close ? escaped_letter((span){at + 1, (size_t)(close - at - 1)}) : 0;
    if (letter) {
      text_append_code_point(&plain, letter);
      at = close + 1;
    } else if (end - at > 1 && memcmp(at, "..", 2) == 0) {
      text_puts(&plain, "::");
      at += 2;
    } else {
      text_append(&plain, at++, 1);
    }
  }
  if (plain.count) memcpy(d->bytes, plain.items, d->size = plain.count);
  vec_free(&plain);
}

static void run(void *context) {
  demangling *d = context;
  // An old-style Rust name is also a valid C++ one.
  d->done = rust_demangle_callback(d->mangled, d->options, append, d);
  if (d->done) {
    finish_old_rust(d);
    return;
  }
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
