#include "symbols/kallsyms.h"

#include <ctype.h>

#include "io/lines.h"
#include "symbols/host.h"

enum { CHECKPOINT_LINES = 1024, COPY_SIZE = 16 << 10 };

typedef struct kallsyms_loader {
  kallsyms result;
  enum { CHOOSING, COPYING, READING, DONE } stage;
  const binary *kernel;  // Or NULL.
  file *running;         // /proc/kallsyms, which has no size, while it is copied.
  bool same_boot_only;
  extent rest;
  arena names;
  uint64_t lines, zeros, anchor;
} loader;

static bool open_file(profile *p, loader *l, const char *path) {
  const char *why;
  file *f = file_open(path, &why);
  if (!f) {
    l->result.refusal = intern_printf(&p->strings, "%s: %s", path, why);
    return false;
  }
  l->result.path = intern_string(&p->strings, path);
  if (f->stamp.size) {
    l->rest = (extent){source_open(f), 0, UINT64_MAX};
  } else {
    l->running = f;
    l->rest = (extent){source_create_spill(), 0, 0};
  }
  return true;
}

static bool open_cached(profile *p, loader *l, const char *build_id) {
  const char *cache = host_build_id_cache(p);
  if (!cache || !build_id || strlen(build_id) < 2) return false;
  const char *path =
      intern_printf(&p->strings, "%s/.build-id/%.2s/%s/kallsyms", cache, build_id, build_id + 2);
  return open_file(p, l, path);
}

static void choose(profile *p, loader *l) {
  l->kernel = p->binaries.kernel;
  const char *build_id = l->kernel ? l->kernel->build_id : NULL;
  if (p->options->kallsyms) {
    open_file(p, l, p->options->kallsyms);
  } else if (p->binaries.kallsyms.source) {
    l->rest = p->binaries.kallsyms;
  } else if (p->options->no_symbols || open_cached(p, l, build_id)) {
    return;
  } else if (build_id ? build_ids_match(build_id, host_kernel_build_id(p)) : host_made_trace(p)) {
    l->same_boot_only = !build_id;
    open_file(p, l, "/proc/kallsyms");
  } else {
    l->result.refusal = "the running kernel is not the recorded one; pass kallsyms='file'";
  }
}

static bool copy_some(loader *l) {
  uint8_t bytes[COPY_SIZE];
  size_t size = file_read(l->running, l->rest.size, bytes, sizeof bytes);
  source_append(l->rest.source, bytes, size);
  l->rest.size += size;
  return size > 0;
}

// A line is "ADDRESS TYPE NAME", and then "[MODULE]" if it is a module's.
static void read_line(loader *l, span line) {
  uint64_t address;
  if (!take_hex(&line, &address)) return;
  span type = take_word(&line), name = take_word(&line);
  if (type.size != 1 || name.size == 0) return;
  if (!address) {
    l->zeros++;
    return;
  }
  bool of_module = take_word(&line).size > 0;
  if (!of_module && l->kernel && l->kernel->anchor && span_is(name, l->kernel->anchor)) {
    l->anchor = address;
  }
  int letter = (unsigned char)*type.at;
  if (*name.at == '$') return;
  char *copy = NULL;
  if (tolower(letter) == 't' || tolower(letter) == 'w') {
    copy = memcpy(arena_alloc(&l->names, name.size + 1), name.at, name.size);
    copy[name.size] = '\0';
  }
  symtab_add(&l->result.table, address, 0,
             letter == 'W'     ? BIND_WEAK
             : isupper(letter) ? BIND_GLOBAL
                               : BIND_LOCAL,
             copy);
}

static void read_lines(void *context) {
  loader *l = context;
  span line;
  for (bool ended; take_line(&l->rest, &line, &ended);) {
    read_line(l, line);
    if (++l->lines % CHECKPOINT_LINES == 0) checkpoint();
  }
}

static void conclude(profile *p, loader *l) {
  kallsyms *k = &l->result;
  if (l->anchor && l->kernel->anchor_address) k->slide = l->kernel->anchor_address - l->anchor;
  const char *fault = NULL;
  if (!k->table.symbols.count) {
    fault = l->zeros ? "all its addresses are 0; copy it as root, or lower kernel.kptr_restrict"
                     : "it has no lines of the form ADDRESS TYPE NAME";
  } else if (l->same_boot_only && k->slide) {
    fault = "the machine was started again, and the trace has no build id of its kernel";
    k->table.starts.count = k->table.symbols.count = 0;
  }
  k->refusal =
      fault ? intern_printf(&p->strings, "%s: %s", k->path ? k->path : "kallsyms", fault) : NULL;
  if (k->path) source_close(l->rest.source);
}

kallsyms *kallsyms_of(profile *p) {
  loader *l = mem_on_demand(p->binaries.kallsyms_loader);
  if (l->stage == CHOOSING) {
    choose(p, l);
    l->stage = l->running ? COPYING : l->rest.source ? READING : DONE;
  }
  if (l->stage == COPYING) {
    while (copy_some(l)) checkpoint();
    mem_free(l->running);
    l->stage = READING;
  }
  if (l->stage == READING) {
    failure why;
    tolerate(read_lines, l, &why);
    conclude(p, l);
    l->stage = DONE;
  }
  return &l->result;
}
