#include "profile/preload.h"

#include "base/worker.h"

typedef struct {
  uint32_t frame;
  binary *binary;
  uint64_t address;
  const char *name;  // The answer, which may be NULL.
} request;

struct preloader {
  profile *profile;
  worker worker;
  size_t frames_seen;
  VEC(const char *) pooled;  // The profile's copy of each of `pool`, or NULL.
  // The worker's, while it is busy:
  VEC(request) requests;
  size_t answered;
  strings pool;
  symbol_names names;
};

preloader *preloader_create(profile *p) {
  preloader *loader = mem_alloc(1, sizeof *loader);
  loader->profile = p;
  loader->names.pool = &loader->pool;
  return loader;
}

static void answer_requests(void *context) {
  preloader *loader = context;
  for (; loader->answered < loader->requests.count; loader->answered++) {
    checkpoint();
    request *r = &loader->requests.items[loader->answered];
    r->name = symtab_name(binary_symbols(r->binary), r->address, 0, &loader->names);
  }
}

static void take_answers(profile *p, preloader *loader) {
  vec_fill_to(&loader->pooled, loader->pool.all.count, 0);
  for (size_t i = 0; i < loader->answered; i++) {
    const request *r = &loader->requests.items[i];
    frame *named = &p->stacks.frames.items[r->frame];
    named->looked_up = true;
    if (!r->name) continue;
    const char **pooled = &loader->pooled.items[string_id(r->name)];
    if (!*pooled) *pooled = intern_raw(&p->strings, r->name, string_size(r->name));
    named->name = *pooled;
  }
  loader->requests.count = loader->answered = 0;
}

static void request_name(profile *p, preloader *loader, uint32_t frame_id) {
  const frame *f = &p->stacks.frames.items[frame_id];
  if (f->name || f->mapping == NO_ID) return;
  const mapping *m = &p->stacks.mappings.items[f->mapping];
  uint64_t address;
  if (m->binary == NO_ID) return;
  binary *b = p->binaries.all.items[m->binary];
  bool has_only_its_file = b->kind == BINARY_USER && !b->embedded.table.symbols.count;
  if (!has_only_its_file || !mapping_elf_address(p, m, f->rel_pc, &address)) return;
  if (!binary_has_stub_at(b, address))
    vec_push(&loader->requests, (request){frame_id, b, address, NULL});
}

void preloader_run(void *context) {
  preloader *loader = context;
  profile *p = loader->profile;
  if (p->late_symbols) return;
  if (loader->worker.busy || worker_stop(&loader->worker)) return;
  take_answers(p, loader);
  for (; loader->frames_seen < p->stacks.frames.count; loader->frames_seen++) {
    if (loader->frames_seen % 1024 == 0) checkpoint();
    request_name(p, loader, (uint32_t)loader->frames_seen);
  }
  loader->names.style = profile_name_style(p);
  if (loader->requests.count) worker_start(&loader->worker, (job){answer_requests, loader});
}

const failure *preloader_stop(preloader *loader) {
  const failure *why = worker_stop(&loader->worker);
  loader->requests.count = loader->answered = 0;
  return why;
}
