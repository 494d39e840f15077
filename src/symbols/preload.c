#include "symbols/preload.h"

#include "base/sideline.h"

typedef struct preloader {
  sideline reader;
  heap *memory;  // The thread's own.
  size_t frames_seen;
  byte_vec listed;  // By binary.
  VEC(binary *) wanted;
  size_t read;
  atomic_bool busy, stopping;
  failure why;
} preloader;

static bool is_stopping(void *context) { return ((preloader *)context)->stopping; }

static void read_wanted(void *context) {
  preloader *p = context;
  for (; p->read < p->wanted.count; p->read++) {
    checkpoint();
    symtab_finish(binary_file_symbols(p->wanted.items[p->read]));
  }
}

static void run(void *context) {
  preloader *p = context;
  attempt_interruptible(p->memory, &(interrupter){is_stopping, p}, read_wanted, p, &p->why);
  p->busy = false;
}

static bool has_failed(const preloader *p) {
  return p->why.code != FAIL_NONE && p->why.code != FAIL_INTERRUPTED;
}

static void list_binary_of(trace *t, preloader *p, const frame *f) {
  if (f->name || f->mapping == NO_ID) return;
  uint32_t id = t->stacks.mappings.items[f->mapping].binary;
  if (id == NO_ID) return;
  vec_fill_to(&p->listed, (size_t)id + 1, 0);
  if (p->listed.items[id]) return;
  binary *b = t->binaries.all.items[id];
  // What a look-up has begun to read lies in the trace's heap, which the thread must not change.
  bool begun = b->reading || b->has_read_debug_symbols;
  if (b->kind == BINARY_USER && !b->embedded.table.symbols.count && !begun) {
    binary_locate(t, id);
    vec_push(&p->wanted, b);
  }
  p->listed.items[id] = true;
}

void symbols_preload(trace *t) {
  if (!t->names_wanted || t->late_symbols) return;
  if (!t->preloader) {
    t->preloader = mem_alloc(1, sizeof(preloader));
    t->preloader->memory = heap_create_child();
  }
  preloader *p = t->preloader;
  if (p->busy) return;
  sideline_wait(&p->reader);
  if (has_failed(p)) return;
  for (; p->frames_seen < t->stacks.frames.count; p->frames_seen++) {
    list_binary_of(t, p, &t->stacks.frames.items[p->frames_seen]);
  }
  if (p->read == p->wanted.count) return;
  p->stopping = false;
  p->busy = true;
  sideline_start(&p->reader, run, p);
}

const failure *symbols_end_preload(trace *t) {
  preloader *p = t->preloader;
  if (!p) return NULL;
  p->stopping = true;
  sideline_wait(&p->reader);
  p->read = p->wanted.count;  // A look-up may begin on any of them now.
  return has_failed(p) ? &p->why : NULL;
}
