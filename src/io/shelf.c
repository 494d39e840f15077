#include "io/shelf.h"

#include <fcntl.h>

#include "base/process_lock.h"
#include "base/vec.h"

typedef struct {
  file *file;
  pid_t process;  // After fork(), the file is still the parent's.
  size_t holds;
  _Atomic uint64_t end;
} shelf;

typedef struct {
  uint64_t start, end;
} stretch;

struct shelf_space {
  shelf *shelf;
  VEC(stretch) taken;  // In no region, so that it outlasts the blocks that are newer.
};

static process_lock lock;
static shelf *current;

static void destroy(shelf *s) {
  mem_free(s->file);
  mem_free(s);
}

static void give_back(void *block) {
  shelf_space *s = block;
  if (!s->shelf) return;
  for (size_t i = 0; i < s->taken.count && s->shelf->process == process_id(); i++) {
    const stretch *each = &s->taken.items[i];
    (void)fallocate(s->shelf->file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    (off_t)each->start, (off_t)(each->end - each->start));
  }
  vec_free(&s->taken);
  process_lock_take(&lock);
  bool last = --s->shelf->holds == 0;
  if (last && current == s->shelf) current = NULL;
  process_lock_release(&lock);
  if (last) destroy(s->shelf);
}

// The process's shelf, which becomes `fresh` if there is none.
static shelf *hold(shelf *fresh) {
  process_lock_take(&lock);
  if (!current || current->process != process_id()) current = fresh;
  shelf *held = current;
  if (held) held->holds++;
  process_lock_release(&lock);
  return held;
}

shelf_space *shelf_open(void) {
  shelf_space *s = mem_alloc_owner(sizeof *s, give_back);
  s->shelf = hold(NULL);
  if (s->shelf) return s;
  shelf *fresh = mem_alloc(1, sizeof *fresh);
  fresh->file = file_create_temporary();
  fresh->process = process_id();
  mem_disown(fresh->file);
  mem_disown(fresh);
  s->shelf = hold(fresh);
  if (s->shelf != fresh) destroy(fresh);
  return s;
}

uint64_t shelf_take(shelf_space *s, uint64_t size) {
  vec_reserve(&s->taken, s->taken.count + 1);
  mem_disown(s->taken.items);
  uint64_t start = atomic_fetch_add(&s->shelf->end, size);
  if (!s->taken.count || vec_last(&s->taken).end != start) {
    vec_push(&s->taken, (stretch){start, start});
  }
  vec_last(&s->taken).end += size;
  return start;
}

const file *shelf_file(const shelf_space *s) { return s->shelf->file; }
