#include "symbols/preload.h"

#include "base/worker.h"

enum { UNSEEN, HELPED, LEFT_ALONE };

typedef struct {
  uint32_t frame;
  binary *binary;
  uint64_t address;
  symbol *found;  // The answer, which may be NULL.
} request;

typedef struct preloader {
  worker worker;
  size_t frames_seen;
  byte_vec states;  // By binary.
  name_style style;
  // The worker's, while it is busy:
  VEC(request) requests;
  size_t answered;
  strings names;
} preloader;

static void answer_requests(void *context) {
  preloader *p = context;
  for (; p->answered < p->requests.count; p->answered++) {
    checkpoint();
    request *r = &p->requests.items[p->answered];
    r->found = symtab_prepare(binary_file_symbols(r->binary), r->address, &p->names, p->style);
  }
}

static void take_answers(trace *t, preloader *p) {
  for (size_t i = 0; i < p->answered; i++) {
    const request *r = &p->requests.items[i];
    frame *named = &t->stacks.frames.items[r->frame];
    named->name = r->found ? symbol_name(r->found, &t->strings) : NULL;
    named->looked_up = true;
  }
  p->requests.count = p->answered = 0;
}

static bool is_helped(const trace *t, preloader *p, uint32_t binary_id) {
  vec_fill_to(&p->states, (size_t)binary_id + 1, UNSEEN);
  if (p->states.items[binary_id] == UNSEEN) {
    const binary *b = t->binaries.all.items[binary_id];
    // What a look-up has begun to read lies in the trace's region, which the worker must not
    // change.
    bool begun = b->reading || b->has_read_debug_symbols;
    bool has_only_its_file = b->kind == BINARY_USER && !b->embedded.table.symbols.count;
    p->states.items[binary_id] = has_only_its_file && !begun ? HELPED : LEFT_ALONE;
  }
  return p->states.items[binary_id] == HELPED;
}

static void request_name(trace *t, preloader *p, uint32_t frame_id) {
  const frame *f = &t->stacks.frames.items[frame_id];
  if (f->name || f->mapping == NO_ID) return;
  const mapping *m = &t->stacks.mappings.items[f->mapping];
  uint64_t address;
  if (m->binary == NO_ID || !is_helped(t, p, m->binary)) return;
  if (!mapping_elf_address(t, m, f->rel_pc, &address)) return;
  binary *b = t->binaries.all.items[m->binary];
  if (!binary_has_stub_at(b, address))
    vec_push(&p->requests, (request){frame_id, b, address, NULL});
}

void symbols_preload(trace *t) {
  if (!t->names_wanted || t->late_symbols) return;
  if (!t->preloader) t->preloader = mem_alloc(1, sizeof(preloader));
  preloader *p = t->preloader;
  if (p->worker.busy || worker_stop(&p->worker)) return;
  take_answers(t, p);
  for (; p->frames_seen < t->stacks.frames.count; p->frames_seen++) {
    if (p->frames_seen % 1024 == 0) checkpoint();
    request_name(t, p, (uint32_t)p->frames_seen);
  }
  p->style = trace_name_style(t);
  if (p->requests.count) worker_start(&p->worker, (job){answer_requests, p});
}

const failure *symbols_end_preload(trace *t) {
  preloader *p = t->preloader;
  if (!p) return NULL;
  const failure *why = worker_stop(&p->worker);
  // A look-up may begin on any binary now.
  p->states.count = p->requests.count = p->answered = 0;
  return why;
}
