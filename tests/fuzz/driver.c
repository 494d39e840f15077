// The entry points of libFuzzer. FUZZ_TARGET names the target, and FUZZ_FILES the folder that it
// works in, which holds the binaries that the seeds map.
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "engine/rowset.h"
#include "tables/list.h"

enum { MAX_TABLES = 256, ROWS_READ = 200, FREE_STEPS = 1 << 30 };
// Of so many inputs, one is read twice, and one has its SVG and pprof made, which are slow.
enum { TWICE_EVERY = 3, EXPORTS_EVERY = 8 };

static const target *chosen;
static char *folder;

void fault(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  fputs("FAULT: ", stderr);
  vfprintf(stderr, pattern, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  abort();
}

bool run_in_region(work_fn *work, void *context, unsigned allowed) {
  region *memory = region_create();
  failure why;
  bool done = attempt(memory, work, context, &why);
  if (!done && !(allowed >> why.code & 1)) fault("%s", why.message);
  region_destroy(memory);
  return done;
}

// ---- What the linker puts in place of the library's own functions ------------------------------

file *__real_file_open(const char *path, const char **why);

// Whatever paths an input names, only the target's own folder exists.
file *__wrap_file_open(const char *path, const char **why) {
  if (starts_with(path, folder) && !strchr(path + strlen(folder), '/')) {
    return __real_file_open(path, why);
  }
  errno = ENOENT;
  if (why) *why = strerror(errno);
  return NULL;
}

void __lsan_disable(void), __lsan_enable(void);
int __real_ocsd_dt_set_gen_elem_outfn(void *tree, void *callback, const void *context);

// OpenCSD 1.3 never frees the object behind this callback.
int __wrap_ocsd_dt_set_gen_elem_outfn(void *tree, void *callback, const void *context) {
  __lsan_disable();
  int result = __real_ocsd_dt_set_gen_elem_outfn(tree, callback, context);
  __lsan_enable();
  return result;
}

// Under AddressSanitizer this large allocation would take most of the time.
void __wrap_opencsd_check_room(void) {}

static bool interrupting;
static unsigned steps_left = FREE_STEPS;

void __real_checkpoint(void);

void __wrap_checkpoint(void) {
  if (!interrupting) __real_checkpoint();
  if (interrupting && steps_left-- == 0) fail(FAIL_INTERRUPTED, "interrupted");
}

// ---- Reading tables ----------------------------------------------------------------------------

typedef struct {
  trace *trace;
  const table *table;
  const value *arguments;
  rowset *set;
  void *stream_state;
  text scratch;
  uint64_t digest;
} reading;

static void take_value(reading *r, const column *c, value v) {
  if (v.type != TYPE_NULL && v.type != c->type) fault("%s.%s: wrong type", r->table->name, c->name);
  if (v.type == TYPE_TEXT) {
    v.blob.size = strlen(v.text);
    if (utf8_prefix(v.text, v.blob.size) < v.blob.size) {
      fault("%s.%s: not UTF-8", r->table->name, c->name);
    }
  }
  uint64_t content = v.type >= TYPE_TEXT ? hash_bytes(v.blob.at, v.blob.size)
                     : v.type            ? (uint64_t)v.integer
                                         : 0;
  r->digest = hash_pair(r->digest + v.type, content);
}

static void check_reference(reading *r, const column *c, int64_t largest) {
  if (largest < 0 || !c->references || strchr(c->references, '.')) return;
  const table *referenced = table_referenced(c);
  if (referenced && referenced->stored && referenced->columns[0].stored == STORED_ID &&
      !rowset_has_row(rowset_acquire(r->trace, referenced, NULL), (uint64_t)largest)) {
    fault("%s.%s: %s has no row %lld", r->table->name, c->name, c->references, (long long)largest);
  }
}

// Pulls the parser no further than each value needs, as a cursor does.
static void read_column(reading *r, int index) {
  const column *c = &r->table->columns[index];
  int64_t largest = -1;
  for (uint64_t id = 0; id < ROWS_READ && rowset_has_row(r->set, id); id++) {
    rowset_settle(r->set, index);
    r->scratch.count = 0;
    value v = rows_read(r->trace, rowset_rows(r->set), c, id, &r->scratch);
    take_value(r, c, v);
    if (c->references && v.type == TYPE_INTEGER && v.integer > largest) largest = v.integer;
  }
  check_reference(r, c, largest);
}

static void read_stream(reading *r) {
  const stream *s = r->table->streamed;
  rowset *parents = rowset_acquire(r->trace, s->parent, NULL);
  mem_free(r->stream_state);
  r->stream_state = NULL;
  for (uint32_t parent = 0, count = 0; count < ROWS_READ && rowset_has_row(parents, parent);) {
    if (!r->stream_state) r->stream_state = s->open(r->trace);
    s->seek(r->trace, r->stream_state, parent++, INT64_MIN);
    uint64_t position;
    for (const void *data;
         count++ < ROWS_READ * 4U && (data = s->next(r->trace, r->stream_state, &position));) {
      for (size_t i = 0; i < r->table->column_count; i++) {
        const column *c = &r->table->columns[i];
        if (c->settle) c->settle(r->trace);
        r->scratch.count = 0;
        take_value(r, c, column_read(c, &(row){r->trace, position, data, .scratch = &r->scratch}));
      }
    }
  }
}

static void read_rows(void *context) {
  reading *r = context;
  r->digest = 0;
  if (r->table->streamed) {
    read_stream(r);
    return;
  }
  if (!r->set) r->set = rowset_acquire(r->trace, r->table, r->arguments);
  for (int i = 0; i < (int)r->table->column_count && rowset_has_row(r->set, 0); i++) {
    if (!(r->table->columns[i].flags & COLUMN_ARGUMENT)) read_column(r, i);
  }
}

static void choose_arguments(const table *described, value set, unsigned flags, value *arguments) {
  for (size_t i = 0; i < MAX_ARGUMENTS; i++) arguments[i] = null_value();
  for (size_t i = 0; i < described->column_count; i++) {
    const column *c = &described->columns[i];
    if (!(c->flags & COLUMN_ARGUMENT)) continue;
    if (c->type == TYPE_BLOB) *arguments = set;
    if (c->type == TYPE_INTEGER) *arguments = integer_value(flags & 1), flags >>= 1;
    if (strcmp(c->name, "function") == 0) *arguments = text_value("main");
    arguments++;
  }
}

uint64_t read_table(trace *t, const table *described, value set, unsigned flags) {
  value arguments[MAX_ARGUMENTS];
  choose_arguments(described, set, flags, arguments);
  reading r = {.trace = t, .table = described, .arguments = arguments};
  failure why;
  // Some work starts again rather than resuming, so each try may go further than the last.
  for (unsigned steps = 1; steps_left = steps, !attempt(NULL, read_rows, &r, &why);) {
    if (why.code == FAIL_USAGE && described->compute) break;  // Weights may overflow.
    if (why.code != FAIL_INTERRUPTED) fail_again(&why);
    steps += 1 + steps / 2;
  }
  steps_left = FREE_STEPS;
  rowset_release(r.set);
  mem_free(r.stream_state);
  vec_free(&r.scratch);
  return r.digest;
}

// ---- Traces ------------------------------------------------------------------------------------

trace *open_trace(const char *path, const char *option) {
  trace *t = mem_alloc(1, sizeof *t);
  options_parse(&t->options, folder, option ? 2 : 1, (const char *[]){path, option});
  trace_open(t);
  return t;
}

typedef struct {
  const target *target;
  unsigned dice;
  size_t count;
  uint64_t digests[MAX_TABLES];
} visit;

static uint64_t read_chosen_table(trace *t, const visit *v, size_t index) {
  const table *described = table_at(index);
  bool is_export = described->compute && !described->file_bytes_per_row;
  if (is_export && (v->dice >> 8) % EXPORTS_EVERY) return 0;
  return read_table(t, described, null_value(), v->dice >> 16);
}

static void read_forwards(void *context) {
  visit *v = context;
  trace *t = open_trace("input", v->target->option);
  const char *other = v->target->side_file ? "perf" : "";
  if (strcmp(t->importer->name, v->target->format) != 0 && strcmp(t->importer->name, other) != 0)
    return;
  for (; table_at(v->count); v->count++) {
    if (v->count == MAX_TABLES) fault("there are more tables than MAX_TABLES");
    v->digests[v->count] = read_chosen_table(t, v, v->count);
  }
}

static void read_backwards(void *context) {
  const visit *v = context;
  trace *t = open_trace("input", v->target->option);
  interrupting = true;
  for (size_t i = v->count; i-- > 0;) {
    if (read_chosen_table(t, v, i) == v->digests[i]) continue;
    fault("%s depends on threads, the order of reading or interruptions", table_at(i)->name);
  }
  interrupting = false;
}

static void save(const char *name, span content) {
  char path[4096];
  snprintf(path, sizeof path, "%s%s", folder, name);
  int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0 || write(descriptor, content.at, content.size) != (ssize_t)content.size ||
      ftruncate(descriptor, (off_t)content.size) != 0) {
    fault("cannot write %s", path);
  }
  close(descriptor);
}

// A zstd or xz stream chooses the size of its own window, which may be over the cap.
static bool may_exceed_memory(span input) {
  return memmem(input.at, input.size, "\xb5\x2f\xfd", 3) || memmem(input.at, input.size, "7zXZ", 4);
}

void run_trace(const target *self, span input) {
  size_t mark_size = strlen(SIDE_FILE_MARK);
  const char *end = input.at + input.size;
  const char *mark = self->side_file ? memmem(input.at, input.size, SIDE_FILE_MARK, mark_size) : 0;
  save("input", (span){input.at, (size_t)((mark ? mark : end) - input.at)});
  const char *side = mark ? mark + mark_size : end;
  if (self->side_file) save(self->side_file, (span){side, (size_t)(end - side)});

  visit v = {self, .dice = (unsigned)crc32_z(0, (const Bytef *)input.at, input.size)};
  unsigned allowed = 1U << FAIL_INPUT | (may_exceed_memory(input) ? 1U << FAIL_MEMORY : 0);
  if (strcmp(self->name, "log") == 0) allowed |= 1U << FAIL_USAGE;  // It is a bad option.
  bool is_read_twice = v.dice % TWICE_EVERY == 0 || getenv("FUZZ_THOROUGH");
  // With a number of threads given, even the smallest input is shared out.
  worker_allow_threads(is_read_twice ? 3 : 1);
  bool is_read = run_in_region(read_forwards, &v, allowed) && v.count;
  worker_allow_threads(1);
  if (is_read && is_read_twice) run_in_region(read_backwards, &v, 0);
}

// ---- libFuzzer ---------------------------------------------------------------------------------

const char *__asan_default_options(void) {
  return "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32:"
         "malloc_context_size=4";
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  (void)count, (void)arguments;
  const char *name = getenv("FUZZ_TARGET"), *files = getenv("FUZZ_FILES");
  if (!name || !files || *files != '/' || asprintf(&folder, "%s/", files) < 0) {
    fault("set FUZZ_TARGET to a target, and FUZZ_FILES to an absolute path; see run.py");
  }
  static target of_format;
  of_format = (target){name, run_trace, name, NULL, "symbols=none"};
  for (chosen = TARGETS; chosen->name && strcmp(chosen->name, name) != 0;) chosen++;
  if (!chosen->name) chosen = &of_format;
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  chosen->run(chosen, (span){(const char *)bytes, size});
  return 0;
}
