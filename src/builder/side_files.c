#include "builder/side_files.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "builder/jitdump.h"

enum { MAX_OPEN_DUMPS = 32 };

typedef struct side_file {
  const char *name;             // What the trace calls it.
  const char *path;             // NULL if it is inside the trace or was not found.
  const char *status, *detail;  // Set if something is wrong.
  int64_t pid;                  // NO_VALUE if nothing tells.
  bool pid_is_chosen;           // By the user.
  bool is_dump, claimed, loaded;
  bool is_outranked;  // A map that was given for a process with a jitdump.
  uint32_t upid, utid, mapping;
  source *input;
  jitdump *dump;
  perf_map map;
} side_file;

typedef struct side_event {
  enum { NEW_THREAD, NEW_FILE, FORK, EXEC } kind;
  size_t before_sample;
  uint32_t id;  // The thread's or the process's.
  int64_t ts;
  side_file *file;
  uint32_t utid;
  jitdump_clock clock;
} side_event;

typedef struct side_process {
  // Of the record pass.
  bool probed, has_dump;
  bool may_have_code, may_have_times;  // Its own, or inherited.
  bool is_heir;
  uint32_t forked_by;  // The thread plus one, until the fork is logged or undone.
  int64_t forked_ts;
  const char *announced;
  // Of the stack pass. A map waits until a sample needs it, since a jitdump may yet be announced.
  side_file *dump, *waiting_map;
  uint32_t utid;
  bool has_code, inherits;
} side_process;

static side_process *process_of(side_files *all, uint32_t upid) {
  vec_fill_to(&all->processes, (size_t)upid + 1, 0);
  return &all->processes.items[upid];
}

static side_file *add_file(builder *b, const char *name, const char *path) {
  side_file *f = mem_alloc(1, sizeof *f);
  *f = (side_file){.name = intern_string(b->strings, name), .pid = NO_VALUE, .upid = NO_ID};
  if (path) f->path = intern_raw(b->strings, path, strlen(path));
  vec_push(&b->side_files.files, f);
  return f;
}

static void reject(builder *b, side_file *f, const char *status, const char *detail) {
  f->status = status;
  f->detail = intern_string(b->strings, detail);
  stats_count(b->stats, STAT_jit_file_unusable, NO_OFFSET);
}

// A side file that expands past the limit is only that file's loss.
typedef struct {
  builder *builder;
  side_file *file;
  int64_t ts;
} reading;

static void read_tolerantly(builder *b, side_file *f, int64_t ts, work_fn *work) {
  failure why;
  if (f->input && !tolerate(work, &(reading){b, f, ts}, &why)) {
    reject(b, f, "damaged", why.message);
    f->input = NULL;
  }
}

// Tells the file's kind from its content.
static void open_file(builder *b, side_file *f, bool must_be_dump) {
  const char *why;
  file *opened = file_open(f->path, &why);
  if (!opened) {
    reject(b, f, errno == ENOENT ? "not_found" : "unusable", why);
    return;
  }
  f->input = source_open(opened);
  f->dump = jitdump_open(f->input);
  f->is_dump = f->dump;
  if (!f->is_dump && must_be_dump) {
    reject(b, f, "unusable", "it is empty, or not a jitdump");
    source_close(f->input);
    f->input = NULL;
    return;
  }
  if (!f->is_dump) f->map.rest = (extent){f->input, 0, UINT64_MAX};
  source_expect_sequential(f->input);
  if (++b->side_files.open_dumps > MAX_OPEN_DUMPS) source_spare_descriptor(f->input, f->path);
}

void side_files_begin(builder *b) {
  side_files *all = &b->side_files;
  for (size_t i = 0; i < all->given->count; i++) {
    const jit_option *option = &all->given->items[i];
    side_file *f = add_file(b, option->path, option->path);
    open_file(b, f, false);
    f->pid_is_chosen = option->pid != NO_VALUE;
    f->pid = f->pid_is_chosen ? option->pid
             : f->is_dump     ? jitdump_pid(f->dump)
                              : pid_in_name(f->path, "perf-", ".map");
  }
  all->given_count = all->files.count;
}

perf_map *side_files_embed(builder *b, const char *name) {
  side_files *all = &b->side_files;
  side_file *f = add_file(b, name, NULL);
  f->pid = pid_in_name(name, "perf-", ".map");
  all->given_count = all->files.count;
  return &f->map;
}

static void log_event(builder *b, side_event event) {
  event.before_sample = b->profile->samples.all.count;
  vec_push(&b->side_files.log, event);
}

// A jitdump names threads by tid, and must find the same ones whenever it is read.
static void log_threads(builder *b) {
  side_files *all = &b->side_files;
  for (; all->open_dumps && all->threads_logged < b->profile->tasks.threads.count;
       all->threads_logged++) {
    log_event(b, (side_event){NEW_THREAD, .id = (uint32_t)all->threads_logged});
  }
}

static void offer(builder *b, side_file *f, uint32_t utid, int64_t ts) {
  side_files *all = &b->side_files;
  uint32_t upid = thread_at(b, utid)->upid;
  if (f->status) return;
  f->claimed = true;
  f->mapping = jit_mapping(b, f->is_dump ? "jitdump" : "perf map", 0, UINT64_MAX);
  side_process *p = process_of(all, upid);
  p->has_dump |= f->is_dump;
  p->may_have_times |= f->is_dump;
  p->may_have_code = true;
  log_threads(b);
  log_event(b, (side_event){NEW_FILE, .id = upid, .ts = ts, .file = f, .utid = utid,
                            .clock = {b->is_monotonic, b->cycle_clock}});
}

static bool exists(char path[PATH_MAX], const char *folder, const char *name) {
  struct stat status;
  return snprintf(path, PATH_MAX, "%s/%s", folder, name + (*name == '/')) < PATH_MAX &&
         path_status(path, true, &status) == 0;
}

// `recorded` is an absolute path, or a bare name if none was recorded.
static bool search(const builder *b, const char *recorded, char path[PATH_MAX]) {
  const symbol_options *o = b->profile->options;
  if (o->no_symbols) return false;
  for (size_t i = 0; i <= o->symbol_folders.count; i++) {
    bool is_given = i < o->symbol_folders.count;
    const char *folder = is_given ? o->symbol_folders.items[i] : o->folder;
    if (is_given && *recorded == '/' && exists(path, folder, recorded)) return true;
    if (exists(path, folder, base_name(recorded))) return true;
  }
  return *recorded == '/' && exists(path, "", recorded);
}

// `inner_pid` is the process's pid in its own container, if that is known.
static side_file *find_given(const side_files *all, bool is_dump, int64_t pid, int64_t inner_pid) {
  for (size_t i = 0; i < all->given_count; i++) {
    side_file *f = all->files.items[i];
    if (f->status || f->is_dump != is_dump) continue;
    if (f->pid == NO_VALUE) return f;  // A map for whichever process first runs its code.
    if (!f->claimed && (f->pid == pid || (f->pid == inner_pid && !f->pid_is_chosen))) return f;
  }
  return NULL;
}

// The map that an option names for the process, or NULL.
static side_file *chosen_map(const side_files *all, int64_t pid, bool must_have_pid) {
  for (size_t i = 0; i < all->given->count; i++) {
    side_file *f = all->files.items[i];
    if (f->status || f->is_dump) continue;
    if (f->pid == NO_VALUE ? !must_have_pid : f->pid == pid) return f;
  }
  return NULL;
}

static bool offer_found(builder *b, const char *recorded, uint32_t utid, int64_t ts) {
  char path[PATH_MAX];
  if (!search(b, recorded, path)) return false;
  side_file *f = add_file(b, recorded, path);
  f->pid = process_at(b, thread_at(b, utid)->upid)->pid;
  open_file(b, f, ends_with(recorded, ".dump"));
  offer(b, f, utid, ts);
  return true;
}

void side_files_note_mmap(builder *b, uint32_t utid, const char *path, int64_t ts) {
  side_files *all = &b->side_files;
  int64_t inner_pid = pid_in_name(path, "jit-", ".dump");
  uint32_t upid = thread_at(b, utid)->upid;
  if (inner_pid == NO_VALUE || upid == NO_ID || !ends_with(path, ".dump")) return;
  side_process *p = process_of(all, upid);
  if (p->has_dump || p->announced == path) return;
  p->announced = path;
  side_file *given = find_given(all, true, process_at(b, upid)->pid, inner_pid);
  if (given) {
    offer(b, given, utid, ts);
  } else if (!chosen_map(all, process_at(b, upid)->pid, true) && !offer_found(b, path, utid, ts) &&
             !b->profile->options->no_symbols) {
    reject(b, add_file(b, path, NULL), "not_found",
           "no such file here; copy it beside the trace, or pass jit='file'");
  }
}

// A file that an option names comes before any that is found.
static void probe(builder *b, uint32_t utid, uint32_t upid) {
  side_files *all = &b->side_files;
  int64_t pid = process_at(b, upid)->pid;
  side_file *chosen = chosen_map(all, pid, false);
  process_of(all, upid)->probed = true;
  char name[64];
  for (int is_dump = 1; is_dump >= 0 && !process_of(all, upid)->has_dump; is_dump--) {
    side_file *given = find_given(all, is_dump, pid, NO_VALUE);
    snprintf(name, sizeof name, is_dump ? "jit-%lld.dump" : "/tmp/perf-%lld.map", (long long)pid);
    if (given) {
      offer(b, given, utid, NO_VALUE);
    } else if (!is_dump || !(chosen || process_of(all, upid)->announced)) {
      offer_found(b, name, utid, NO_VALUE);
    }
  }
  if (chosen && process_of(all, upid)->has_dump) chosen->is_outranked = true;
}

static void log_fork(builder *b, uint32_t upid) {
  side_files *all = &b->side_files;
  uint32_t utid = process_of(all, upid)->forked_by - 1;
  side_process parent = *process_of(all, thread_at(b, utid)->upid), *p = process_of(all, upid);
  p->forked_by = 0;
  p->may_have_code |= parent.may_have_code;
  p->may_have_times |= parent.may_have_times;
  p->is_heir = parent.may_have_code;
  if (p->is_heir) {
    log_event(b, (side_event){FORK, .id = upid, .ts = p->forked_ts, .utid = utid});
  }
}

// The ancestors whose code a process may run need not have been sampled.
static void probe_ancestors(builder *b, uint32_t upid) {
  side_files *all = &b->side_files;
  id_vec line = {0};
  for (uint32_t by; (by = process_of(all, upid)->forked_by) && line.count < all->processes.count;) {
    vec_push(&line, upid);
    upid = thread_at(b, by - 1)->upid;
    if (!process_of(all, upid)->probed) probe(b, by - 1, upid);
  }
  while (line.count--) {
    if (process_of(all, line.items[line.count])->forked_by) log_fork(b, line.items[line.count]);
  }
  vec_free(&line);
}

void side_files_note_sample(builder *b, uint32_t utid) {
  side_files *all = &b->side_files;
  uint32_t upid = thread_at(b, utid)->upid;
  log_threads(b);
  if (upid == NO_ID || process_of(all, upid)->probed) return;
  probe(b, utid, upid);
  probe_ancestors(b, upid);
}

void side_files_note_fork(builder *b, uint32_t upid, uint32_t parent_utid, int64_t ts) {
  side_files *all = &b->side_files;
  uint32_t parent = thread_at(b, parent_utid)->upid;
  if (parent == NO_ID) return;
  process_of(all, upid)->forked_by = parent_utid + 1;
  process_of(all, upid)->forked_ts = ts;
  // Code that has times must be taken as it is now. A map can wait until the child is sampled.
  if (process_of(all, parent)->may_have_times) probe_ancestors(b, upid);
}

void side_files_note_exec(builder *b, uint32_t upid, int64_t ts) {
  side_process *p = process_of(&b->side_files, upid);
  p->forked_by = 0;
  if (p->has_dump || p->is_heir) log_event(b, (side_event){EXEC, .id = upid, .ts = ts});
  p->is_heir = false;
}

static void advance_dump(void *context) {
  reading *r = context;
  jitdump_advance(r->builder, r->file->dump, r->ts);
}

static void read_map(void *context) {
  reading *r = context;
  perf_map_read(r->builder, &r->file->map);
}

static void take_file(builder *b, const side_event *event) {
  side_file *f = event->file;
  side_process *p = process_of(&b->side_files, event->id);
  if (f->is_dump) {
    if (!jitdump_attach(b, f->dump, event->id, event->utid, f->mapping, &event->clock, event->ts)) {
      f->status = "clock_mismatch";
      f->detail =
          "its times do not fit the trace's (record with -k mono), so addresses that held "
          "several functions stay unnamed";
    }
    p->dump = f;
    p->has_code = true;
  } else {
    read_tolerantly(b, f, 0, read_map);
    source_close(f->input);
    f->input = f->map.rest.source = NULL;
    perf_map_sort(&f->map);
  }
  p->waiting_map = p->has_code ? NULL : f;
  p->utid = event->utid;
  jit_process_of(b, event->id)->is_fixed = !p->dump;
  jit_renew(b, event->id);
  if (f->pid != NO_VALUE || f->is_dump || f->upid == NO_ID) f->upid = event->id;
}

static void load_map(builder *b, side_process *p, uint32_t upid) {
  side_file *f = p->waiting_map;
  bool is_foreign = f->map.bad_lines && !f->map.entries.count;
  perf_map_load(b, &f->map, upid, p->utid, f->mapping);
  if (is_foreign) reject(b, f, "unusable", "it is neither a perf map nor a jitdump");
  f->loaded = p->has_code = true;
  p->waiting_map = NULL;
  jit_renew(b, upid);
}

static void advance_process(builder *b, uint32_t upid, int64_t ts) {
  const side_files *all = &b->side_files;
  side_file *dump = upid < all->processes.count ? all->processes.items[upid].dump : NULL;
  if (dump) read_tolerantly(b, dump, ts, advance_dump);
}

static void inherit(builder *b, const side_event *event) {
  uint32_t upid = thread_at(b, event->utid)->upid;
  side_process *parent = process_of(&b->side_files, upid);
  advance_process(b, upid, event->ts);
  // A map without a pid is offered to the child itself.
  if (parent->waiting_map && parent->waiting_map->pid != NO_VALUE) load_map(b, parent, upid);
  process_of(&b->side_files, event->id)->inherits = jit_inherit(b, event->id, upid);
}

static void replay(builder *b, size_t sample_index) {
  side_files *all = &b->side_files;
  for (; all->replayed < all->log.count; all->replayed++) {
    const side_event *event = &all->log.items[all->replayed];
    if (event->before_sample > sample_index) return;
    if (event->kind == NEW_THREAD) {
      const thread *added = thread_at(b, event->id);
      map_put(&b->jit.threads, added->upid, (uint64_t)added->tid, event->id);
    } else if (event->kind == NEW_FILE) {
      take_file(b, event);
    } else if (event->kind == FORK) {
      inherit(b, event);
    } else {
      advance_process(b, event->id, event->ts);
      process_of(all, event->id)->inherits = false;
      jit_forget(b, event->id, event->ts);
    }
  }
}

bool side_files_are_due(const side_files *all, size_t sample_index, uint32_t upid, int64_t ts) {
  if (all->replayed < all->log.count &&
      all->log.items[all->replayed].before_sample <= sample_index) {
    return true;
  }
  if (upid >= all->processes.count) return false;
  const side_process *p = &all->processes.items[upid];
  return p->waiting_map || (p->dump && p->dump->input && jitdump_is_due(p->dump->dump, ts));
}

void side_files_advance(builder *b, size_t sample_index, uint32_t upid, int64_t ts) {
  replay(b, sample_index);
  advance_process(b, upid, ts);
}

static bool is_anonymous(const builder *b, uint32_t mapping_id) {
  if (mapping_id == NO_ID) return false;
  const binary *mapped = binary_at(b, mapping_at(b, mapping_id)->binary);
  return starts_with(mapped->path, "/memfd:") ||
         (mapped->kind == BINARY_NO_FILE &&
          (*mapped->path != '[' || starts_with(mapped->path, "[anon")));
}

uint32_t side_files_code(builder *b, uint32_t upid, uint64_t address) {
  side_process *p = process_of(&b->side_files, upid);
  if (p->waiting_map && perf_map_covers(&p->waiting_map->map, address)) load_map(b, p, upid);
  return jit_code_at(b, upid, address);
}

uint32_t side_files_frame(builder *b, uint32_t upid, uint64_t address, uint32_t code,
                          uint32_t mapping_id) {
  const side_process *p = &b->side_files.processes.items[upid];
  if (!p->has_code && !p->inherits) return NO_ID;
  uint32_t memory = code == NO_ID && is_anonymous(b, mapping_id) ? mapping_id : NO_ID;
  return jit_frame_at(b, upid, (jit_place){address, code, memory, mapping_id != NO_ID}, NULL);
}

static void finish_file(builder *b, side_file *f) {
  side_process *p = f->upid == NO_ID ? NULL : process_of(&b->side_files, f->upid);
  if (p && p->dump == f) read_tolerantly(b, f, INT64_MAX, advance_dump);
  if (p && p->waiting_map == f && !f->loaded) load_map(b, p, f->upid);
  if (!f->status && !f->claimed) {
    if (!f->path) return;
    reject(b, f, "unusable",
           f->is_outranked ? "the process has a jitdump, which is used in its place"
                           : "no sampled process has its pid; pass jit='PID=file'");
  }
  if (!f->status && f->is_dump && jitdump_damage(f->dump)) {
    f->status = "damaged";
    f->detail = jitdump_damage(f->dump);
  }
  if (!f->status) {
    if (!f->is_dump && !f->loaded) return;  // The process has a jitdump.
    f->status = f->path ? "found" : "embedded";
    f->detail = f->is_dump ? "a jitdump" : "a perf map";
  }
  const char *path = f->claimed ? intern_string(b->strings, f->path) : NULL;
  vec_push(&b->profile->side_files, (symbol_file_row){f->name, NULL, path, f->status, f->detail});
}

void side_files_finish(builder *b) {
  side_files *all = &b->side_files;
  replay(b, SIZE_MAX);
  for (; all->finished < all->files.count; all->finished++) {
    finish_file(b, all->files.items[all->finished]);
  }
}
