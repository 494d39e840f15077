#include "import/perf/callchain.h"

#include "import/perf/auxtrace.h"
#include "import/perf/stack_queue.h"
#include "import/perf/state.h"
#include "import/perf/user_stack.h"

enum { SAMPLES_PER_STEP = 64, ADDRESSES_PER_STEP = 8192 };

typedef struct stack_pass {
  perf_state *perf;
  stack_queue *queue;
  frame_finder *finder;  // The queue's.
  bool hardware_done;
  job meanwhile;
  uint64_t followed, broken;  // User stacks from frame pointers, and those of them with no caller.
  range known_range;          // The last that held a caller, in `known_space`.
  range_map known_space;
  // Of the current sample.
  sample_setting now;
  raw_stack stack;
} stack_pass;

static bool step_records(perf_state *p) {
  checkpoint();
  return perf_step(p);
}

static stack_pass *stack_pass_of(perf_state *p) {
  stack_pass *pass = mem_on_demand(p->stack_pass);
  if (!pass->queue) {
    pass->perf = p;
    pass->queue = stack_queue_create(p->builder);
    pass->finder = stack_queue_finder(pass->queue);
  }
  return pass;
}

// For an address that comes with no word on whose it is.
static realm guess_realm(stack_pass *pass, uint64_t address) {
  const spaces *all = &pass->perf->builder->spaces;
  bool in_kernel = spaces_find(all, pass->now.user, address) == NO_ID &&
                   spaces_find(all, pass->now.kernel, address) != NO_ID;
  return in_kernel ? REALM_KERNEL : REALM_USER;
}

static realm realm_of_mode(stack_pass *pass, unsigned mode, uint64_t address) {
  if (mode == MODE_UNKNOWN) return guess_realm(pass, address);
  return mode == MODE_USER ? REALM_USER : mode == MODE_KERNEL ? REALM_KERNEL : REALM_OTHER;
}

static inline void begin_segment(stack_pass *pass, realm which) {
  if (pass->stack.segments.count &&
      vec_last(&pass->stack.segments).first == pass->stack.addresses.count) {
    pass->stack.segments.count--;
  }
  vec_push(&pass->stack.segments, (segment){pass->stack.addresses.count, which});
}

// From a return address back into its call. simpleperf has done that already.
static uint64_t caller_offset(const stack_pass *pass) { return !pass->perf->from_simpleperf; }

// Appends a callchain. Returns true, with the cookie, if its user part comes in a later record.
static bool add_callchain(stack_pass *pass, const reader *bytes, uint64_t *cookie) {
  reader chain = reader_copy(bytes);
  u64_vec *addresses = &pass->stack.addresses;
  size_t count = chain.left / 8;
  uint64_t offset = caller_offset(pass);
  vec_reserve(addresses, addresses->count + count);
  for (size_t i = 0; i < count; i++) {
    uint64_t *first = addresses->items + addresses->count, *out = first, entry = 0;
    for (; i < count && (entry = load_u64(chain.at + 8 * i, chain.swap)) < CONTEXT_LEAST; i++) {
      *out++ = entry - offset;
    }
    if (out > first) *first += offset;  // Where it was interrupted, not a return address.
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
    if (!step_records(p)) return false;
  }
  perf_record record;
  framer_record(&p->framer, p->deferred_stacks.items[found], &record);
  read_u64(&record.body);
  reader chain = read_part(&record.body, read_u64(&record.body) * 8);
  begin_segment(pass, REALM_USER);
  add_callchain(pass, &chain, &cookie);
  return true;
}

// An entry's flags are a bit field: mispredicted, three more bits, then 16 of cycles.
static void add_branches(stack_pass *pass, uint32_t id, reader r) {
  samples *all = &pass->perf->builder->profile->samples;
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
    row->from_frame = finder_frame(pass->finder, guess_realm(pass, from), from);
    row->to_frame = finder_frame(pass->finder, guess_realm(pass, to), to);
  }
  all->branches.count += position;  // All or none, since making a frame can be interrupted.
}

// The index of the first segment with user frames, or the number of segments.
static size_t first_user_segment(const stack_pass *pass) {
  size_t i = 0;
  for (; i < pass->stack.segments.count; i++) {
    const segment *s = &pass->stack.segments.items[i];
    if (s->realm == REALM_USER && s->first < pass->stack.addresses.count) break;
  }
  return i;
}

// Puts an address before the one at `index`, at the end of the segment that `index` - 1 is in.
static void insert_address(raw_stack *stack, size_t index, uint64_t address) {
  u64_vec *all = &stack->addresses;
  vec_push(all, 0);
  memmove(all->items + index + 1, all->items + index, (all->count - 1 - index) * sizeof address);
  all->items[index] = address;
  for (size_t i = 0; i < stack->segments.count; i++) {
    stack->segments.items[i].first += stack->segments.items[i].first >= index;
  }
}

// Whether the innermost user frame has a caller in some mapping.
static bool has_caller(stack_pass *pass, size_t leaf) {
  if (leaf + 1 >= pass->stack.addresses.count) return false;
  uint64_t caller = pass->stack.addresses.items[leaf + 1];
  const range *known = &pass->known_range;
  if (pass->known_space == pass->now.user && caller >= known->start && caller < known->end) {
    return true;
  }
  known = ranges_next(&pass->perf->builder->spaces.pool, pass->now.user, caller);
  if (!known || known->start > caller) return false;
  pass->known_range = *known;
  pass->known_space = pass->now.user;
  return true;
}

// A few such stacks are usual: a program's start, and libraries.
static void report_broken_stacks(const stack_pass *pass) {
  enum { FEWEST = 10, WORST_SHARE = 5 };
  if (pass->broken < FEWEST || pass->broken * WORST_SHARE < pass->followed) return;
  stats_add(pass->perf->builder->stats, STAT_perf_broken_frame_pointers, pass->broken, NO_OFFSET);
}

// Frame pointers pass over the caller of a function that has stored no frame.
static void add_leaf_caller(stack_pass *pass, const perf_attr *attr, const perf_sample *s,
                            size_t leaf) {
  const u64_vec *all = &pass->stack.addresses;
  uint64_t caller =
      perf_leaf_caller(pass->perf->builder, attr, s, pass->now.user, all->items[leaf]);
  // Rules may lag behind a prologue that has stored the frame.
  if (caller && (leaf + 1 == all->count || all->items[leaf + 1] != caller)) {
    insert_address(&pass->stack, leaf + 1, caller);
  }
}

// A sample costs its own address. The callchain starts where the interrupt landed, which for a
// precise event is later, perhaps across a system call; or it has only user frames.
static void start_at_address(raw_stack *stack, realm leaf, uint64_t ip, bool is_precise) {
  u64_vec *all = &stack->addresses;
  segment *first = stack->segments.items;
  if (all->count && all->items[0] == ip) return;
  if (all->count && leaf == REALM_USER && first->realm == REALM_KERNEL) {
    if (!is_precise) return;
    bool has_more = stack->segments.count > 1;
    size_t dropped = has_more ? first[1].first : all->count;
    all->count -= dropped;
    memmove(all->items, all->items + dropped, all->count * sizeof ip);
    stack->segments.count--;
    for (size_t i = 0; i < stack->segments.count; i++) {
      first[i] = (segment){first[i + 1].first - dropped, first[i + 1].realm};
    }
    if (!has_more) stack->repeated = 0;
  }
  if (all->count && first->realm == leaf) {
    all->items[0] = ip;
    return;
  }
  insert_address(stack, 0, ip);
  vec_push(&stack->segments, (segment){0});
  first = stack->segments.items;
  memmove(first + 1, first, (stack->segments.count - 1) * sizeof *first);
  *first = (segment){0, leaf};
}

static unwind_error add_user_stack(stack_pass *pass, const perf_attr *attr, const perf_sample *s,
                                   realm leaf, range_map memory) {
  bool is_lbr = s->branches.left && attr->branch_sample_type & BRANCH_CALL_STACK;
  if (!is_lbr && !(attr->sample_type & SAMPLE_STACK_USER)) return UNWIND_OK;
  size_t user = first_user_segment(pass);
  if (user < pass->stack.segments.count) {
    if (!is_lbr) return UNWIND_OK;
    // The kernel has also followed the frame pointers, which such programs do not keep.
    pass->stack.addresses.count = pass->stack.segments.items[user].first;
    pass->stack.segments.count = user;
  }
  if (!pass->stack.addresses.count && leaf != REALM_USER && attr->sample_type & SAMPLE_IP) {
    begin_segment(pass, leaf);
    vec_push(&pass->stack.addresses, s->ip);
  }
  begin_segment(pass, REALM_USER);
  return perf_user_stack(pass->perf->builder, attr, s, memory, &pass->stack.addresses);
}

// `s` has the sample's fields if `is_read`, and is else room for them.
static void stack_sample(stack_pass *pass, size_t index, perf_sample *s, bool is_read) {
  perf_state *p = pass->perf;
  builder *b = p->builder;
  sample row = b->profile->samples.all.items[index];
  sample_place place = p->places.items[index];
  uint32_t event = b->profile->samples.kinds.items[row.kind].perf_event;
  const perf_attr *attr = &p->events.all.items[event == NO_ID ? 0 : event]->attr;
  if (perf_needs_unwind_rules(attr) && b->profile->late_symbols) {
    while (step_records(p)) continue;  // Unwinding needs the build ids.
    is_read = false;
  }
  uint32_t upid = row.utid == NO_ID ? NO_ID : thread_at(b, row.utid)->upid;
  pass->now = (sample_setting){index, upid, row.ts, place.user, place.kernel};
  finder_enter(pass->finder, &pass->now);
  if (!is_read) perf_read_sample(p, attr, place.place, s);
  realm leaf = realm_of_mode(pass, row.cpu_mode, s->ip);
  pass->stack.addresses.count = pass->stack.segments.count = 0;
  begin_segment(pass, leaf);
  uint64_t cookie;
  bool is_missing = false;
  reader chain = reader_copy(&s->callchain);
  bool is_whole = !chain.swap && !(attr->sample_type & (SAMPLE_STACK_USER | SAMPLE_BRANCH_STACK));
  pass->stack.repeated =
      is_whole ? stack_queue_repeated(pass->queue, row.utid, &chain, caller_offset(pass)) : 0;
  chain.left -= 8 * pass->stack.repeated;
  if (add_callchain(pass, &chain, &cookie)) {
    pass->stack.repeated = 0;
    is_missing = !add_deferred_stack(pass, s->origin.tid, cookie);
    perf_read_sample(p, attr, place.place, s);
  }
  size_t user = first_user_segment(pass);
  bool is_followed =
      user < pass->stack.segments.count && !(attr->branch_sample_type & BRANCH_CALL_STACK);
  bool is_broken = false;
  if (is_followed) {
    size_t user_leaf = pass->stack.segments.items[user].first;
    if (s->user_registers.left) add_leaf_caller(pass, attr, s, user_leaf);
    is_broken = !has_caller(pass, user_leaf);
  }
  unwind_error error = add_user_stack(pass, attr, s, leaf, place.user);
  if (attr->sample_type & SAMPLE_IP && (s->ip || !pass->stack.addresses.count)) {
    start_at_address(&pass->stack, leaf, s->ip, attr->is_precise);
  }
  if (s->branches.left) add_branches(pass, (uint32_t)index, s->branches);
  stack_queue_push(pass->queue, row.utid, &pass->stack);
  pass->followed += is_followed;
  pass->broken += is_broken;
  if (is_missing) perf_count(p, STAT_perf_deferred_stack_missing, place.place);
  if (pass->stack.addresses.count + pass->stack.repeated > MAX_STACK_DEPTH)
    perf_count(p, STAT_stack_too_deep, place.place);
  if (!row.unwind_error) b->profile->samples.all.items[index].unwind_error = (uint8_t)error;
}

// Queues as many samples as take about a millisecond at worst. With `pull`, it moves the record
// pass to get them. Returns false if there was none.
static bool queue_samples(stack_pass *pass, bool pull) {
  size_t first = stack_queue_next(pass->queue), next = first;
  for (size_t addresses = 0; next < first + SAMPLES_PER_STEP && addresses < ADDRESSES_PER_STEP;) {
    perf_sample fields;
    bool is_new = next == pass->perf->builder->profile->samples.all.count;
    if (is_new && !(pull && perf_next_sample(pass->perf, &fields))) break;
    stack_sample(pass, next++, &fields, is_new);
    addresses += pass->stack.addresses.count + pass->stack.repeated;
  }
  return next > first;
}

bool perf_step_stacks(void *state) {
  perf_state *p = state;
  stack_pass *pass = stack_pass_of(p);
  const profile *made = p->builder->profile;
  if (made->stacked == made->samples.all.count && perf_step(p)) return true;
  if (made->stacked < made->samples.all.count) {
    queue_samples(pass, false);
    stack_queue_flush(pass->queue);
    return true;
  }
  if (!pass->hardware_done) {
    if (auxtrace_finish_stacks(&p->hardware)) return true;
    pass->hardware_done = true;
    report_broken_stacks(pass);
  }
  side_files_finish(p->builder);
  return false;
}

static void queue_all_samples(void *context) {
  stack_pass *pass = context;
  while (queue_samples(pass, true) || perf_step(pass->perf)) {
    job next = pass->meanwhile;
    if (stack_queue_start(pass->queue) && next.work) next.work(next.context);
    checkpoint();
  }
}

void perf_hurry_stacks(void *state, job meanwhile) {
  stack_pass *pass = stack_pass_of(state);
  pass->meanwhile = meanwhile;
  failure why;
  bool done = attempt(NULL, queue_all_samples, pass, &why);
  stack_queue_wait(pass->queue);
  if (!done) fail_again(&why);
}
