// Lets the JIT files of a trace that has grown go on with it. A jitdump may bring code that is
// later than all the old records. A perf map has no times, so a new line might name any old sample.
#include "base/heap.h"
#include "builder/side_log.h"
#include "io/file.h"

static bool has_appeared(builder *b, uint32_t upid) {
  char name[USUAL_NAME_SIZE], path[PATH_MAX];
  for (int is_dump = 0; is_dump <= 1; is_dump++) {
    if (!b->side_files.processes.items[upid].has_missed[is_dump]) continue;
    int64_t pid = process_at(b, upid)->pid;
    if (side_file_may_exist(b, pid) &&
        side_file_search(b, side_file_usual_name(name, is_dump, pid), path)) {
      return true;
    }
  }
  return false;
}

static bool is_found_as_before(const builder *b, const side_file *f) {
  char path[PATH_MAX];
  return side_file_search(b, f->name, path) ? f->path && strcmp(path, f->path) == 0 : !f->path;
}

static bool follow_file(side_file *f) {
  struct stat status;
  if (path_status(f->path, true, &status) != 0) return false;
  file_stamp now = file_stamp_from(&status);
  if (file_stamp_equal(&now, &f->stamp)) return true;
  if (!f->input || now.device != f->stamp.device || now.inode != f->stamp.inode ||
      (!f->is_dump && (f->map.rest.offset || jitdump_has_magic(f->input))) ||
      !source_grow(f->input)) {
    return false;
  }
  f->stamp = *source_stamp(f->input);
  return true;
}

static bool follow_files(builder *b) {
  const side_files *all = &b->side_files;
  for (uint32_t upid = 0; upid < all->processes.count; upid++) {
    if (has_appeared(b, upid)) return false;
  }
  for (size_t i = 0; i < all->files.count; i++) {
    side_file *f = all->files.items[i];
    bool was_given_up = i < all->given->count && !f->claimed && f->status;
    if (was_given_up || (i >= all->given_count && !is_found_as_before(b, f)) ||
        (f->path && !follow_file(f))) {
      return false;
    }
  }
  return true;
}

bool side_files_resume(builder *b, uint64_t clock) {
  side_files *all = &b->side_files;
  all->listing = (side_listing){.pids = all->listing.pids};
  if (all->has_open_map || !follow_files(b)) return false;
  for (size_t upid = 0; upid < all->processes.count; upid++) {
    const side_file *f = all->processes.items[upid].dump;
    int64_t latest = f ? jitdump_latest(f->dump) : 0;
    if (latest > 0) all->read_to = max_u64(all->read_to, (uint64_t)latest);
  }
  int64_t settled = (int64_t)min_u64(max_u64(clock, all->read_to), INT64_MAX);
  for (size_t upid = 0; upid < all->processes.count; upid++) {
    const side_file *f = all->processes.items[upid].dump;
    if (!f || !jitdump_has_ended(f->dump)) continue;
    if (!jitdump_resume(f->dump, settled)) return false;
    heap_push(&all->due_dumps, pair_is_before, (pair){0, upid});
  }
  b->stats->value[STAT_jitdump_truncated] = 0;
  all->finished = b->profile->side_files.count = 0;
  return all->has_resumed = true;
}

static bool comes_too_late(builder *b, const side_event *event) {
  side_files *all = &b->side_files;
  if (event->kind != NEW_THREAD) {
    uint64_t until = side_process_of(all, event->id)->map_yields_until;
    return event->at.clock < all->read_to ||
           (event->kind == NEW_FILE && event->file->is_dump && until && event->at.clock <= until);
  }
  const thread *added = thread_at(b, event->id);
  if (event->at.clock >= all->read_to || added->upid == NO_ID) return false;
  const side_file *f = side_process_of(all, added->upid)->dump;
  return f && jitdump_has_thread(f->dump, added->tid);
}

void side_event_check(builder *b, const side_event *event) {
  if (b->side_files.has_resumed && comes_too_late(b, event)) {
    fail(FAIL_INPUT, "new records come before JIT code that has been read");
  }
}
