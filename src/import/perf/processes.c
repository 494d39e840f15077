// The records that make processes, threads and address spaces.
#include "import/perf/state.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum { PROTECTION_JIT = 0x4000 };  // simpleperf's mark on code whose symbols are absolute.
enum { KSYMBOL_UNREGISTER = 1 };

static bool names_kernel(span path) {
  return path.size >= strlen(KERNEL_NAME) && memcmp(path.at, KERNEL_NAME, strlen(KERNEL_NAME)) == 0;
}

uint32_t perf_binary(perf_state *p, bool in_kernel, span path, const char *build_id) {
  binary_kind kind = in_kernel ? BINARY_MODULE : BINARY_USER;
  if (names_kernel(path)) {
    kind = BINARY_KERNEL;
    path.size = strlen(KERNEL_NAME);
  }
  return binaries_add(p->trace, kind, path, build_id);
}

static bool has_exited(const trace *t, uint32_t utid) {
  return utid != NO_ID && t->tasks.threads.items[utid].end_ts != NO_VALUE;
}

// A task that acts after its exit is a new one whose fork was not recorded.
static uint32_t living_thread(trace *t, int64_t pid, int64_t tid) {
  if (!has_exited(t, tasks_find_thread(&t->tasks, tid))) return tasks_thread(&t->tasks, pid, tid);
  if (pid == tid) tasks_start_process(&t->tasks, pid, NO_VALUE);
  return tasks_start_thread(&t->tasks, pid, tid, NO_VALUE);
}

// The kernel's mapping is named after a symbol, and has that symbol's address as its offset.
static void set_anchor(perf_state *p, mapping *m) {
  binary *kernel = p->trace->binaries.all.items[m->binary];
  const char *symbol_name = m->name + strlen(KERNEL_NAME);
  if (m->start == m->end) m->end = UINT64_MAX;  // Its addresses were hidden from the recorder.
  if (kernel->anchor) return;
  if (!p->trace->binaries.kernel) p->trace->binaries.kernel = kernel;
  kernel->anchor = *symbol_name ? symbol_name : "_stext";
  kernel->anchor_address = *symbol_name && m->exact_offset ? m->exact_offset : m->start;
}

static void map_kernel(perf_state *p, mapping *m, int64_t ts) {
  trace *t = p->trace;
  m->pc_kind = PC_RUNTIME;
  if (t->binaries.all.items[m->binary]->kind == BINARY_KERNEL) set_anchor(p, m);
  spaces_map(&t->spaces, KERNEL_UPID, ts, m->start, m->end, stacks_mapping(&t->stacks, m));
}

void perf_assume_kernel(perf_state *p) {
  trace *t = p->trace;
  if (t->spaces.kernel.now || (!t->options.kallsyms && !t->binaries.kallsyms.source)) return;
  span name = {KERNEL_NAME, strlen(KERNEL_NAME)};
  mapping m = {.name = intern_span(&t->strings, name), .binary = perf_binary(p, true, name, NULL)};
  map_kernel(p, &m, NO_VALUE);
}

// In an MMAP2 record, either a build id or the file's device and inode.
static const char *read_identity(trace *t, uint16_t misc, reader *r) {
  enum { FIELD_SIZE = 24, ID_AT = 4 };
  const uint8_t *field = read_bytes(r, FIELD_SIZE);
  if (!field || !(misc & MISC_MMAP_BUILD_ID) || !field[0]) return NULL;
  return intern_hex(&t->strings, field + ID_AT, min_u64(field[0], FIELD_SIZE - ID_AT));
}

static bool apply_mmap(perf_state *p, const perf_record *record, int64_t ts) {
  trace *t = p->trace;
  reader r = record->body;
  int32_t pid = (int32_t)read_u32(&r), tid = (int32_t)read_u32(&r);
  mapping m = {.start = read_u64(&r), .pc_kind = PC_FILE_OFFSET};
  m.end = range_end(m.start, read_u64(&r));
  m.exact_offset = read_u64(&r);
  const char *build_id = NULL;
  if (record->type == RECORD_MMAP2) {
    build_id = read_identity(t, record->misc, &r);
    if (read_u32(&r) & PROTECTION_JIT) m.pc_kind = PC_RUNTIME;
    read_u32(&r);
  }
  span path = read_padded_string(&r, r.left);
  unsigned mode = record->misc & MISC_CPU_MODE;
  if (r.overrun) return false;
  if (mode == MODE_GUEST_KERNEL || mode == MODE_GUEST_USER) return true;
  if (span_is(path, "[bpf]") && m.start == 0) return true;
  bool in_kernel = mode == MODE_KERNEL || (mode != MODE_USER && pid == -1);
  m.name = intern_span(&t->strings, path);
  m.binary = perf_binary(p, in_kernel, path, build_id);
  if (in_kernel) {
    map_kernel(p, &m, ts);
    return true;
  }
  uint32_t utid = living_thread(t, pid, tid);
  spaces_map(&t->spaces, t->tasks.threads.items[utid].upid, ts, m.start, m.end,
             stacks_mapping(&t->stacks, &m));
  side_files_note_mmap(t, &p->side_files, utid, t->binaries.all.items[m.binary]->path, ts);
  return true;
}

// A BPF program or a trampoline: a mapping that is one symbol.
static bool apply_kernel_symbol(perf_state *p, reader r, int64_t ts) {
  trace *t = p->trace;
  mapping m = {.start = read_u64(&r), .pc_kind = PC_FILE_OFFSET};
  m.end = range_end(m.start, read_u32(&r));
  read_u16(&r);
  bool removed = read_u16(&r) & KSYMBOL_UNREGISTER;
  span name = read_padded_string(&r, r.left);
  if (r.overrun || removed || !name.size) return !r.overrun;
  m.name = intern_span(&t->strings, name);
  m.binary = binaries_add(t, BINARY_NO_FILE, name, NULL);
  binary *b = t->binaries.all.items[m.binary];
  if (b->kind == BINARY_NO_FILE && !b->embedded.table.symbols.count) {
    b->embedded.base = EMBEDDED_BY_MAPPING;
    symtab_add(&b->embedded.table, 0, UINT32_MAX, BIND_GLOBAL, m.name);
  }
  spaces_map(&t->spaces, KERNEL_UPID, ts, m.start, m.end, stacks_mapping(&t->stacks, &m));
  return true;
}

static bool apply_comm(perf_state *p, const perf_record *record, int64_t ts) {
  trace *t = p->trace;
  reader r = record->body;
  int32_t pid = (int32_t)read_u32(&r), tid = (int32_t)read_u32(&r);
  const char *name = intern_span(&t->strings, read_padded_string(&r, r.left));
  if (r.overrun) return false;
  uint32_t utid = living_thread(t, pid, tid), upid = t->tasks.threads.items[utid].upid;
  t->tasks.threads.items[utid].name = name;
  if (pid == tid) t->tasks.processes.items[upid].name = name;
  if (record->misc & MISC_COMM_EXEC && ts != 0) {
    spaces_replace(&t->spaces, upid, ts, 0);
    side_files_note_exec(t, &p->side_files, upid, ts);
  }
  return true;
}

// The fields of FORK and EXIT.
typedef struct {
  int32_t pid, parent_pid, tid, parent_tid;
  int64_t ts;
} task_change;

static void fork_process(trace *t, const task_change *c, bool made_up, bool inherits) {
  tasks *all = &t->tasks;
  uint32_t parent = c->parent_pid > 0 ? tasks_process(all, c->parent_pid) : NO_ID;
  uint32_t upid = made_up ? tasks_process(all, c->pid) : tasks_start_process(all, c->pid, c->ts);
  all->processes.items[upid].parent = parent;
  if (parent == NO_ID || !inherits || spaces_snapshot(&t->spaces, upid)) return;
  spaces_replace(&t->spaces, upid, c->ts, spaces_snapshot(&t->spaces, parent));
}

// The recorder makes up a fork for each task that is already running.
static void apply_fork(trace *t, const task_change *c, uint16_t misc, int64_t ts) {
  tasks *all = &t->tasks;
  bool made_up = misc & MISC_FORK_SYNTHESIZED || c->ts == 0 || ts == 0;
  uint32_t parent = tasks_find_thread(all, c->parent_tid);
  const char *name = parent == NO_ID ? NULL : all->threads.items[parent].name;
  if (c->pid == c->tid && c->pid != c->parent_pid) {
    fork_process(t, c, made_up, !(misc & MISC_FORK_SYNTHESIZED));
  }
  uint32_t utid =
      made_up ? tasks_thread(all, c->pid, c->tid) : tasks_start_thread(all, c->pid, c->tid, c->ts);
  thread *child = &all->threads.items[utid];
  if (!child->name) child->name = name;
  if (c->pid == c->tid) all->processes.items[child->upid].name = child->name;
}

static void apply_exit(trace *t, const task_change *c) {
  uint32_t utid = tasks_thread(&t->tasks, c->pid, c->tid);
  thread *ended = &t->tasks.threads.items[utid];
  ended->end_ts = c->ts;
  // Its address space stays: the kernel goes on sampling it for a while.
  if (c->pid == c->tid) t->tasks.processes.items[ended->upid].end_ts = c->ts;
}

static bool apply_task_change(trace *t, const perf_record *record, int64_t ts) {
  reader r = record->body;
  task_change c = {.pid = (int32_t)read_u32(&r)};
  c.parent_pid = (int32_t)read_u32(&r);
  c.tid = (int32_t)read_u32(&r);
  c.parent_tid = (int32_t)read_u32(&r);
  c.ts = (int64_t)min_u64(read_u64(&r), INT64_MAX);
  if (r.overrun) return false;
  if (!c.ts && ts > 0) c.ts = ts;
  if (record->type == RECORD_FORK) {
    apply_fork(t, &c, record->misc, ts);
  } else {
    apply_exit(t, &c);
  }
  return true;
}

bool perf_apply_process_record(perf_state *p, const perf_record *record, int64_t ts) {
  switch (record->type) {
    case RECORD_COMM:
      return apply_comm(p, record, ts);
    case RECORD_FORK:
    case RECORD_EXIT:
      return apply_task_change(p->trace, record, ts);
    case RECORD_KSYMBOL:
      return apply_kernel_symbol(p, record->body, ts);
    default:
      return apply_mmap(p, record, ts);
  }
}
