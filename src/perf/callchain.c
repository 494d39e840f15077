// Nearly all of the time of a first query goes here. Two caches spare most of the look-ups: a
// thread's last stack, whose outer part the next one shares, and the frames of recent addresses.
#include "perf/callchain.h"

#include "auxtrace/auxtrace.h"
#include "perf/state.h"
#include "perf/user_stack.h"

enum { SAMPLES_PER_STEP = 64, CACHED_FRAMES = 1 << 15, CACHED_STACKS = 256 };

typedef enum { REALM_USER, REALM_KERNEL, REALM_OTHER } realm;

// What addresses mean at one moment. Equal numbers give equal frames.
typedef struct {
  uint32_t number;
  range_map space;
  uint32_t upid, jit_state;
} view;

typedef struct {
  uint64_t address;
  uint32_t view, frame;
} cached_frame;

// The outermost segment of a stack, root first.
typedef struct {
  uint32_t view;
  u64_vec addresses;
  id_vec callsites;
} cached_stack;

// A run of addresses in one realm, which ends where the next begins.
typedef struct {
  size_t first;
  realm realm;
} segment;

typedef struct {
  perf_state *perf;
  VEC(view) process_views;  // By upid.
  view kernel_view, empty_view;
  uint32_t last_number;
  cached_frame frames[CACHED_FRAMES];
  cached_stack stacks[CACHED_STACKS];
  bool hardware_done;
  // Of the current sample.
  u64_vec addresses;  // Innermost first.
  VEC(segment) segments;
  const view *views[REALM_OTHER + 1];
} stack_pass;

static stack_pass *stack_pass_of(trace *t) {
  static const char KEY;
  stack_pass *pass = trace_part(t, &KEY, sizeof *pass);
  if (!pass->perf) pass->perf = perf_state_of(t);
  return pass;
}

static const view *update_view(stack_pass *pass, view *v, range_map mapped, uint32_t upid,
                               uint32_t jit_state) {
  if (!v->number || v->space != mapped || v->jit_state != jit_state) {
    *v = (view){++pass->last_number, mapped, upid, jit_state};
  }
  return v;
}

static void set_views(stack_pass *pass, size_t sample_index, uint32_t upid, int64_t ts,
                      range_map user, range_map kernel) {
  perf_state *p = pass->perf;
  uint32_t jit_state = side_files_advance(p->trace, &p->side_files, sample_index, upid, ts);
  pass->views[REALM_KERNEL] = update_view(pass, &pass->kernel_view, kernel, NO_ID, 0);
  pass->views[REALM_USER] = pass->views[REALM_OTHER] =
      update_view(pass, &pass->empty_view, 0, NO_ID, 0);
  if (upid == NO_ID) return;
  vec_fill_to(&pass->process_views, (size_t)upid + 1, 0);
  pass->views[REALM_USER] =
      update_view(pass, &pass->process_views.items[upid], user, upid, jit_state);
}

static uint32_t find_frame(stack_pass *pass, const view *v, uint64_t address) {
  trace *t = pass->perf->trace;
  uint32_t id = spaces_find(&t->spaces, v->space, address);
  uint32_t jitted =
      v->jit_state ? side_files_frame(t, &pass->perf->side_files, v->upid, address, id) : NO_ID;
  if (jitted != NO_ID) return jitted;
  uint64_t rel_pc = id == NO_ID ? address : mapping_rel_pc(&t->stacks.mappings.items[id], address);
  return stacks_frame(&t->stacks, id, rel_pc, NULL);
}

static inline uint32_t frame_at(stack_pass *pass, const view *v, uint64_t address) {
  uint64_t hash = (address + v->number) * UINT64_C(0x9e3779b97f4a7c15);
  cached_frame *cached = &pass->frames[(hash >> 40) % CACHED_FRAMES];
  if (cached->address != address || cached->view != v->number) {
    uint32_t found = find_frame(pass, v, address);
    *cached = (cached_frame){address, v->number, found};
  }
  return cached->frame;
}

// For an address that comes with no word on whose it is.
static realm guess_realm(stack_pass *pass, uint64_t address) {
  const spaces *all = &pass->perf->trace->spaces;
  bool in_kernel = spaces_find(all, pass->views[REALM_USER]->space, address) == NO_ID &&
                   spaces_find(all, pass->views[REALM_KERNEL]->space, address) != NO_ID;
  return in_kernel ? REALM_KERNEL : REALM_USER;
}

static realm realm_of_mode(stack_pass *pass, unsigned mode, uint64_t address) {
  if (mode == MODE_UNKNOWN) return guess_realm(pass, address);
  return mode == MODE_USER ? REALM_USER : mode == MODE_KERNEL ? REALM_KERNEL : REALM_OTHER;
}

static void begin_segment(stack_pass *pass, realm which) {
  if (pass->segments.count && vec_last(&pass->segments).first == pass->addresses.count) {
    pass->segments.count--;
  }
  vec_push(&pass->segments, (segment){pass->addresses.count, which});
}

// Appends a callchain. Returns true, with the cookie, if its user part comes in a later record.
static bool add_callchain(stack_pass *pass, reader chain, uint64_t *cookie) {
  u64_vec *addresses = &pass->addresses;
  size_t count = chain.left / 8;
  uint64_t caller_offset = !pass->perf->from_simpleperf;
  vec_reserve(addresses, addresses->count + count);
  for (size_t i = 0; i < count; i++) {
    uint64_t *first = addresses->items + addresses->count, *out = first, entry = 0;
    for (; i < count && (entry = load_u64(chain.at + 8 * i, chain.swap)) < CONTEXT_LEAST; i++) {
      *out++ = entry - caller_offset;
    }
    if (out > first) *first += caller_offset;  // Where it was interrupted, not a return address.
    addresses->count += (size_t)(out - first);
    if (i == count) break;
    if (entry == CONTEXT_USER_DEFERRED) {
      *cookie = i + 1 < count ? load_u64(chain.at + 8 * (i + 1), chain.swap) : 0;
      return true;
    }
    begin_segment(pass, entry == CONTEXT_USER     ? REALM_USER
                        : entry == CONTEXT_KERNEL ? REALM_KERNEL
                                                  : REALM_OTHER);
  }
  return false;
}

// Returns false if the record never comes. Moves the record pass, and so the sample's bytes.
static bool add_deferred_stack(stack_pass *pass, int64_t tid, uint64_t cookie) {
  perf_state *p = pass->perf;
  uint32_t found;
  while ((found = map_get(&p->deferred_by_cookie, cookie, (uint64_t)tid)) == NO_ID) {
    if (!trace_step_records(p->trace)) return false;
  }
  reader r = framer_record(&p->framer, p->deferred_stacks.items[found]).body;
  read_u64(&r);
  begin_segment(pass, REALM_USER);
  add_callchain(pass, read_part(&r, read_u64(&r) * 8), &cookie);
  return true;
}

// The segment's callsite, by way of the last stack in the thread's slot.
static uint32_t outermost_callsite(stack_pass *pass, uint32_t utid, const segment *s) {
  stacks *all = &pass->perf->trace->stacks;
  cached_stack *last = &pass->stacks[utid % CACHED_STACKS];
  const view *v = pass->views[s->realm];
  const uint64_t *root = &vec_last(&pass->addresses);
  size_t count = pass->addresses.count - s->first, shared = 0;
  size_t comparable = last->view == v->number ? min_u64(count, last->addresses.count) : 0;
  while (shared < comparable && last->addresses.items[shared] == *(root - shared)) shared++;
  vec_reserve(&last->addresses, count);
  vec_reserve(&last->callsites, count);
  last->view = v->number;
  last->addresses.count = shared;
  uint32_t id = shared ? last->callsites.items[shared - 1] : NO_ID;
  for (size_t i = shared; i < count; i++) {
    uint64_t address = *(root - i);
    id = stacks_callsite(all, id, frame_at(pass, v, address));
    last->addresses.items[i] = address;
    last->callsites.items[i] = id;
  }
  last->addresses.count = count;
  return id;
}

static uint32_t make_callsite(stack_pass *pass, uint32_t utid) {
  size_t index = pass->segments.count - 1;
  if (!pass->addresses.count) return NO_ID;
  if (pass->segments.items[index].first == pass->addresses.count) index--;
  uint32_t id = outermost_callsite(pass, utid, &pass->segments.items[index]);
  while (index-- > 0) {
    const segment *s = &pass->segments.items[index];
    for (size_t i = s[1].first; i-- > s->first;) {
      uint32_t frame_id = frame_at(pass, pass->views[s->realm], pass->addresses.items[i]);
      id = stacks_callsite(&pass->perf->trace->stacks, id, frame_id);
    }
  }
  return id;
}

// An entry's flags are a bit field: mispredicted, three more bits, then 16 of cycles.
static void add_branches(stack_pass *pass, uint32_t id, reader r) {
  samples *all = &pass->perf->trace->samples;
  bool big_endian = r.swap != HOST_IS_BIG_ENDIAN;
  size_t first = all->branches.count;
  vec_reserve(&all->branches, first + r.left / BRANCH_ENTRY_SIZE);
  uint16_t position = 0;
  for (; r.left; position++) {
    uint64_t from = read_u64(&r), to = read_u64(&r), flags = read_u64(&r);
    perf_branch_row *row = &all->branches.items[first + position];
    *row = (perf_branch_row){id, .position = position,
                             .cycles = (uint16_t)(flags >> (big_endian ? 44 : 4)),
                             .mispredicted = flags >> (big_endian ? 63 : 0) & 1};
    row->from_frame = frame_at(pass, pass->views[guess_realm(pass, from)], from);
    row->to_frame = frame_at(pass, pass->views[guess_realm(pass, to)], to);
  }
  all->branches.count += position;  // All or none, since making a frame can be interrupted.
}

// The index of the first segment with user frames, or the number of segments.
static size_t first_user_segment(const stack_pass *pass) {
  size_t i = 0;
  for (; i < pass->segments.count; i++) {
    const segment *s = &pass->segments.items[i];
    if (s->realm == REALM_USER && s->first < pass->addresses.count) break;
  }
  return i;
}

static unwind_error add_user_stack(stack_pass *pass, const perf_attr *attr, const perf_sample *s,
                                   realm leaf, range_map memory) {
  bool is_lbr = s->branches.left && attr->branch_sample_type & BRANCH_CALL_STACK;
  if (!is_lbr && !(attr->sample_type & SAMPLE_STACK_USER)) return UNWIND_OK;
  size_t user = first_user_segment(pass);
  if (user < pass->segments.count) {
    if (!is_lbr) return UNWIND_OK;
    // The kernel has also followed the frame pointers, which such programs do not keep.
    pass->addresses.count = pass->segments.items[user].first;
    pass->segments.count = user;
  }
  if (!pass->addresses.count && leaf != REALM_USER && attr->sample_type & SAMPLE_IP) {
    begin_segment(pass, leaf);
    vec_push(&pass->addresses, s->ip);
  }
  begin_segment(pass, REALM_USER);
  return perf_user_stack(pass->perf->trace, attr, s, memory, &pass->addresses);
}

static void stack_sample(stack_pass *pass, size_t index) {
  perf_state *p = pass->perf;
  trace *t = p->trace;
  sample row = t->samples.all.items[index];
  sample_place place = p->places.items[index];
  uint32_t event = t->samples.kinds.items[row.kind].perf_event;
  const perf_attr *attr = &p->events.all.items[event == NO_ID ? 0 : event]->attr;
  if (attr->sample_type & SAMPLE_STACK_USER) trace_settle_symbols(t);
  set_views(pass, index, row.utid == NO_ID ? NO_ID : t->tasks.threads.items[row.utid].upid, row.ts,
            place.user, place.kernel);
  perf_sample s;
  perf_sample_parse(attr, framer_record(&p->framer, place.place).body, &s);
  realm leaf = realm_of_mode(pass, row.cpu_mode, s.ip);
  pass->addresses.count = pass->segments.count = 0;
  begin_segment(pass, leaf);
  uint64_t cookie;
  bool is_missing = false;
  if (add_callchain(pass, s.callchain, &cookie)) {
    is_missing = !add_deferred_stack(pass, s.origin.tid, cookie);
    perf_sample_parse(attr, framer_record(&p->framer, place.place).body, &s);
  }
  unwind_error error = add_user_stack(pass, attr, &s, leaf, place.user);
  if (!pass->addresses.count && attr->sample_type & SAMPLE_IP) {
    begin_segment(pass, leaf);
    vec_push(&pass->addresses, s.ip);
  }
  uint32_t id = make_callsite(pass, row.utid);
  if (s.branches.left) add_branches(pass, (uint32_t)index, s.branches);
  if (is_missing) perf_count(p, STAT_perf_deferred_stack_missing, place.place);
  if (pass->addresses.count > MAX_STACK_DEPTH) perf_count(p, STAT_stack_too_deep, place.place);
  t->samples.all.items[index].callsite = id;
  if (!row.unwind_error) t->samples.all.items[index].unwind_error = (uint8_t)error;
}

bool perf_read_stacks(trace *t) {
  stack_pass *pass = stack_pass_of(t);
  if (t->stacked == t->samples.all.count && trace_step_records(t)) return true;
  if (t->stacked < t->samples.all.count) {
    for (size_t end = min_u64(t->stacked + SAMPLES_PER_STEP, t->samples.all.count);
         t->stacked < end;) {
      stack_sample(pass, t->stacked);
      t->stacked++;
    }
    return true;
  }
  if (!pass->hardware_done && auxtrace_finish_stacks(t)) return true;
  pass->hardware_done = true;
  side_files_finish(t, &pass->perf->side_files);
  return false;
}

uint32_t perf_frame_at(trace *t, uint32_t upid, int64_t ts, bool kernel, uint64_t address) {
  stack_pass *pass = stack_pass_of(t);
  range_map user = upid == NO_ID ? 0 : spaces_at(&t->spaces, upid, ts);
  set_views(pass, SIZE_MAX, upid, ts, user, spaces_at(&t->spaces, KERNEL_UPID, ts));
  return frame_at(pass, pass->views[kernel ? REALM_KERNEL : REALM_USER], address);
}
