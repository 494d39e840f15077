#include "builder/side_files.h"

#include <errno.h>

#include "builder/side_log.h"

enum { MAX_OPEN_DUMPS = 32 };

static side_file *add_file(builder *b, const char *name, const char *path) {
  side_file *f = mem_alloc(1, sizeof *f);
  *f = (side_file){.name = intern_string(b->strings, name), .pid = NO_VALUE, .upid = NO_ID};
  if (path) f->path = intern_raw(b->strings, path, strlen(path));
  vec_push(&b->side_files.files, f);
  return f;
}

void side_file_reject(builder *b, side_file *f, const char *status, const char *detail) {
  f->status = status;
  f->detail = intern_string(b->strings, detail);
  stats_count(b->stats, STAT_jit_file_unusable, NO_OFFSET);
}

// Tells the file's kind from its content.
static void open_file(builder *b, side_file *f, bool must_be_dump) {
  const char *why;
  file *opened = file_open(f->path, &why);
  if (!opened) {
    side_file_reject(b, f, errno == ENOENT ? "not_found" : "unusable", why);
    return;
  }
  f->stamp = opened->stamp;
  f->input = source_open(opened);
  f->dump = jitdump_open(f->input);
  f->is_dump = f->dump;
  if (!f->is_dump && must_be_dump) {
    side_file_reject(b, f, "unusable", "it is empty, or not a jitdump");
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
    all->has_open_map |= f->pid == NO_VALUE && !f->status;
  }
  all->given_count = all->files.count;
}

perf_map *side_files_embed(builder *b, const char *name) {
  side_files *all = &b->side_files;
  side_file *f = add_file(b, name, NULL);
  f->pid = pid_in_name(name, "perf-", ".map");
  all->has_open_map |= f->pid == NO_VALUE;
  all->given_count = all->files.count;
  return &f->map;
}

static void log_event(builder *b, side_event event) {
  event.at = b->spaces.now;
  side_event_check(b, &event);
  vec_push(&b->side_files.log, event);
}

// A jitdump names threads by tid, and must find the same ones whenever it is read.
void side_files_note_threads(builder *b) {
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
  side_process *p = side_process_of(all, upid);
  if (f->is_dump) p->dump_clock = b->spaces.now.clock;
  p->has_dump |= f->is_dump;
  p->may_have_times |= f->is_dump;
  p->may_have_code = true;
  side_files_note_threads(b);
  log_event(b, (side_event){NEW_FILE, .id = upid, .ts = ts, .file = f, .utid = utid,
                            .clock = {b->is_monotonic, b->cycle_clock}});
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
  if (!side_file_search(b, recorded, path)) return false;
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
  side_process *p = side_process_of(all, upid);
  if (p->has_dump || p->announced == path) return;
  p->announced = path;
  side_file *given = find_given(all, true, process_at(b, upid)->pid, inner_pid);
  if (given) {
    offer(b, given, utid, ts);
  } else if (!chosen_map(all, process_at(b, upid)->pid, true) && !offer_found(b, path, utid, ts) &&
             !b->profile->options->no_symbols) {
    side_file_reject(b, add_file(b, path, NULL), "not_found",
                     "no such file here; copy it beside the trace, or pass jit='file'");
  }
}

// A file that an option names comes before any that is found.
static void probe(builder *b, uint32_t utid, uint32_t upid) {
  side_files *all = &b->side_files;
  int64_t pid = process_at(b, upid)->pid;
  side_file *chosen = chosen_map(all, pid, false);
  side_process_of(all, upid)->probed = true;
  for (int is_dump = 1; is_dump >= 0 && !side_process_of(all, upid)->has_dump; is_dump--) {
    side_file *given = find_given(all, is_dump, pid, NO_VALUE);
    if (given) {
      offer(b, given, utid, NO_VALUE);
    } else if (!is_dump || !(chosen || side_process_of(all, upid)->announced)) {
      char name[USUAL_NAME_SIZE];
      bool is_found = side_file_may_exist(b, pid) &&
                      offer_found(b, side_file_usual_name(name, is_dump, pid), utid, NO_VALUE);
      side_process_of(all, upid)->has_missed[is_dump] = !is_found;
    }
  }
  if (chosen && side_process_of(all, upid)->has_dump) chosen->is_outranked = true;
}

static void log_fork(builder *b, uint32_t upid) {
  side_files *all = &b->side_files;
  uint32_t utid = side_process_of(all, upid)->forked_by - 1;
  side_process parent = *side_process_of(all, thread_at(b, utid)->upid),
               *p = side_process_of(all, upid);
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
  for (uint32_t by;
       (by = side_process_of(all, upid)->forked_by) && line.count < all->processes.count;) {
    vec_push(&line, upid);
    upid = thread_at(b, by - 1)->upid;
    if (!side_process_of(all, upid)->probed) probe(b, by - 1, upid);
  }
  while (line.count--) {
    if (side_process_of(all, line.items[line.count])->forked_by)
      log_fork(b, line.items[line.count]);
  }
  vec_free(&line);
}

void side_files_note_sample(builder *b, uint32_t utid) {
  side_files *all = &b->side_files;
  uint32_t upid = thread_at(b, utid)->upid;
  side_files_note_threads(b);
  if (upid == NO_ID || side_process_of(all, upid)->probed) return;
  probe(b, utid, upid);
  probe_ancestors(b, upid);
}

void side_files_note_fork(builder *b, uint32_t upid, uint32_t parent_utid, int64_t ts) {
  side_files *all = &b->side_files;
  uint32_t parent = thread_at(b, parent_utid)->upid;
  if (parent == NO_ID) return;
  side_process_of(all, upid)->forked_by = parent_utid + 1;
  side_process_of(all, upid)->forked_ts = ts;
  // Code that has times must be taken as it is now. A map can wait until the child is sampled.
  if (side_process_of(all, parent)->may_have_times) probe_ancestors(b, upid);
}

void side_files_note_exec(builder *b, uint32_t upid, int64_t ts) {
  side_process *p = side_process_of(&b->side_files, upid);
  p->forked_by = 0;
  if (p->has_dump || p->is_heir) log_event(b, (side_event){EXEC, .id = upid, .ts = ts});
  p->is_heir = false;
}
