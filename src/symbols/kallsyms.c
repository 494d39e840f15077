#include "symbols/kallsyms.h"

#include <ctype.h>
#include <inttypes.h>

#include "io/lines.h"
#include "symbols/host.h"

enum { CHECKPOINT_LINES = 1024, COPY_SIZE = 16 << 10 };

typedef struct {
  symtab table;
  enum { OPENING, COPYING, READING, DONE } stage;
  const char *anchor_name;  // Or NULL.
  file *running;            // /proc/kallsyms, which has no size, while it is copied.
  extent rest;
  arena names;
  uint64_t lines, zeros, anchor;
} loader;

typedef struct kallsyms_choice {
  kallsyms result;
  bool made, same_boot_only;
  const char *path, *anchor_name;
  cache_ref *shared;  // Of a file.
  loader own;         // Of the text in the trace.
} choice;

static bool choose_file(const recording *r, choice *c, const char *path) {
  const char *why;
  file *f = file_open(path, &why);
  if (!f) {
    c->result.refusal = intern_printf(r->strings, "%s: %s", path, why);
    return false;
  }
  c->path = path;
  c->result.path = intern_string(r->strings, path);
  // The running kernel's change with its modules, and no stamp shows it.
  text key = {0};
  text_printf(&key, "kallsyms %" PRIu64, f->stamp.size ? 0 : r->binaries->scope);
  key_add(&key, path);
  key_add(&key, c->anchor_name);
  if (f->stamp.size) text_append(&key, &f->stamp, sizeof f->stamp);
  mem_free(f);
  c->shared = cache_hold(&key, sizeof(loader));
  return true;
}

static bool choose_cached(const recording *r, choice *c, const char *build_id) {
  const char *cache = host_build_id_cache(r->strings);
  if (!cache || !build_id || strlen(build_id) < 2) return false;
  return choose_file(
      r, c,
      intern_printf(r->strings, "%s/.build-id/%.2s/%s/kallsyms", cache, build_id, build_id + 2));
}

static void choose(const recording *r, choice *c) {
  const binary *kernel = r->binaries->kernel;
  const char *build_id = kernel ? kernel->build_id : NULL;
  c->anchor_name = kernel ? kernel->anchor : NULL;
  if (r->options->kallsyms) {
    choose_file(r, c, r->options->kallsyms);
  } else if (r->binaries->kallsyms.source) {
    c->own = (loader){.stage = READING, .rest = r->binaries->kallsyms};
  } else if (r->options->no_symbols || choose_cached(r, c, build_id)) {
    return;
  } else if (build_id ? build_ids_match(build_id, host_kernel_build_id(r->strings))
                      : host_made_trace(r)) {
    c->same_boot_only = !build_id;
    choose_file(r, c, "/proc/kallsyms");
  } else {
    c->result.refusal = "the running kernel is not the recorded one; pass kallsyms='file'";
  }
}

static void open_file(loader *l, const char *path) {
  const char *why;
  file *f = file_open(path, &why);
  if (!f) fail(FAIL_IO, "%s: %s", path, why);
  if (f->stamp.size) {
    l->rest = (extent){source_open(f), 0, UINT64_MAX};
  } else {
    l->running = f;
    l->rest = (extent){source_create_spill(), 0, 0};
  }
  l->stage = l->running ? COPYING : READING;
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
  if (!of_module && l->anchor_name && span_is(name, l->anchor_name)) {
    l->anchor = address;
  }
  int letter = (unsigned char)*type.at;
  if (*name.at == '$') return;
  char *copy = NULL;
  if (tolower(letter) == 't' || tolower(letter) == 'w') {
    copy = memcpy(arena_alloc(&l->names, name.size + 1), name.at, name.size);
    copy[name.size] = '\0';
  }
  symtab_add(&l->table, address, 0,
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

static void load(void *state, void *context) {
  loader *l = state;
  const choice *c = context;
  l->anchor_name = c->anchor_name;
  if (l->stage == OPENING) open_file(l, c->path);
  if (l->stage == COPYING) {
    while (copy_some(l)) checkpoint();
    mem_free(l->running);
    l->stage = READING;
  }
  if (l->stage == READING) {
    failure why;
    tolerate(read_lines, l, &why);
    if (c->path) source_close(l->rest.source);
    l->stage = DONE;
  }
  symtab_finish(&l->table);
}

static void conclude(const recording *r, choice *c, const loader *l) {
  kallsyms *k = &c->result;
  uint64_t recorded = l->anchor ? r->binaries->kernel->anchor_address : 0;
  if (recorded) k->slide = recorded - l->anchor;
  const char *fault = NULL;
  if (!l->table.symbols.count) {
    fault = l->zeros ? "all its addresses are 0; copy it as root, or lower kernel.kptr_restrict"
                     : "it has no lines of the form ADDRESS TYPE NAME";
  } else if (c->same_boot_only && k->slide) {
    fault = "the machine was started again, and the trace has no build id of its kernel";
  } else {
    k->table = &l->table;
  }
  k->refusal =
      fault ? intern_printf(r->strings, "%s: %s", k->path ? k->path : "kallsyms", fault) : NULL;
}

const kallsyms *kallsyms_read(const recording *r) {
  static const symtab EMPTY;
  choice *c = mem_on_demand(r->binaries->kallsyms_choice);
  if (!c->made) choose(r, c);
  c->made = true;
  c->result.table = &EMPTY;
  if (c->shared) {
    conclude(r, c, cache_result(c->shared, load, c));
  } else if (c->own.rest.source) {
    load(&c->own, c);
    conclude(r, c, &c->own);
  }
  return &c->result;
}
