#include "profile/preload.h"

#include "base/worker.h"

enum { UNSEEN, HELPED, LEFT_ALONE };

typedef struct {
  uint32_t frame;
  binary *binary;
  uint64_t address;
  symbol *found;  // The answer, which may be NULL.
} request;

struct preloader {
  profile *profile;
  worker worker;
  size_t frames_seen;
  byte_vec states;  // By binary.
  name_style style;
  // The worker's, while it is busy:
  VEC(request) requests;
  size_t answered;
  strings names;
};

preloader *preloader_create(profile *p) {
  preloader *loader = mem_alloc(1, sizeof *loader);
  loader->profile = p;
  return loader;
}

static void answer_requests(void *context) {
  preloader *loader = context;
  for (; loader->answered < loader->requests.count; loader->answered++) {
    checkpoint();
    request *r = &loader->requests.items[loader->answered];
    r->found =
        symtab_prepare(binary_file_symbols(r->binary), r->address, &loader->names, loader->style);
  }
}

static void take_answers(profile *p, preloader *loader) {
  for (size_t i = 0; i < loader->answered; i++) {
    const request *r = &loader->requests.items[i];
    frame *named = &p->stacks.frames.items[r->frame];
    named->name = r->found ? symbol_name(r->found, &p->strings) : NULL;
    named->looked_up = true;
  }
  loader->requests.count = loader->answered = 0;
}

static bool is_helped(const profile *p, preloader *loader, uint32_t binary_id) {
  vec_fill_to(&loader->states, (size_t)binary_id + 1, UNSEEN);
  if (loader->states.items[binary_id] == UNSEEN) {
    const binary *b = p->binaries.all.items[binary_id];
    // What a look-up has begun to read lies in the trace's region, which the worker must not
    // change.
    bool begun = b->reading || b->has_read_debug_symbols;
    bool has_only_its_file = b->kind == BINARY_USER && !b->embedded.table.symbols.count;
    loader->states.items[binary_id] = has_only_its_file && !begun ? HELPED : LEFT_ALONE;
  }
  return loader->states.items[binary_id] == HELPED;
}

static void request_name(profile *p, preloader *loader, uint32_t frame_id) {
  const frame *f = &p->stacks.frames.items[frame_id];
  if (f->name || f->mapping == NO_ID) return;
  const mapping *m = &p->stacks.mappings.items[f->mapping];
  uint64_t address;
  if (m->binary == NO_ID || !is_helped(p, loader, m->binary)) return;
  if (!mapping_elf_address(p, m, f->rel_pc, &address)) return;
  binary *b = p->binaries.all.items[m->binary];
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
  loader->style = profile_name_style(p);
  if (loader->requests.count) worker_start(&loader->worker, (job){answer_requests, loader});
}

const failure *preloader_stop(preloader *loader) {
  const failure *why = worker_stop(&loader->worker);
  // A look-up may begin on any binary now.
  loader->states.count = loader->requests.count = loader->answered = 0;
  return why;
}
