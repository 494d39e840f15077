// Header: u32 magic, version, header size, ELF machine, padding, pid; u64 time, flags.
// Record: u32 type, size; u64 time; then its fields.
#include "builder/jit/jitdump.h"

enum { MAGIC = 0x4A695444, HEADER_SIZE = 40, PREFIX_SIZE = 16, FLAG_COUNTS_CYCLES = 1 };
enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO, CODE_CLOSE, CODE_UNWINDING_INFO };
enum { LOAD_FIELDS_SIZE = 40, MOVE_FIELDS_SIZE = 48, DEBUG_FIELDS_SIZE = 16 };
enum { MAX_NAME_SIZE = 1 << 20, RECORDS_PER_STEP = 256 };

// V8 adds the size of an ELF header to the addresses of its line tables, to suit the files that
// `perf inject` writes. It is known by its padding.
#define V8_PADDING 0xDEADBEEF
enum { V8_LINE_SHIFT = 0x40 };

// A dump whose first record is this much older than its mmap record is from another boot or run.
#define MAX_HEAD_START INT64_C(10000000000)

struct jitdump {
  source *input;
  uint64_t offset;
  bool swap, counts_cycles, alone, timeless, ended;
  uint32_t pid, line_shift;
  uint32_t upid, utid, mapping;
  jit_clock clock;
  int64_t next_ts;  // No record before this time is left.
  VEC(extent) line_tables;
  map line_table_at;  // By the address of code that is still to be loaded.
  const char *damage;
};

typedef struct {
  uint32_t type, size;
  int64_t ts;
} prefix;

static bool has_magic(source *input, bool swap) {
  const uint8_t *bytes = source_peek(input, 0, sizeof(uint32_t));
  return bytes && load_u32(bytes, swap) == MAGIC;
}

static bool has_header(source *input) {
  return (has_magic(input, false) || has_magic(input, true)) && source_peek(input, 0, HEADER_SIZE);
}

jitdump *jitdump_open(source *input) {
  if (!has_header(input)) return NULL;
  jitdump *dump = mem_alloc(1, sizeof *dump);
  dump->input = input;
  dump->swap = has_magic(input, true);
  reader header = source_peek_some(input, 0, HEADER_SIZE, dump->swap);
  read_u64(&header);
  dump->offset = max_u64(read_u32(&header), HEADER_SIZE);
  read_u32(&header);
  dump->line_shift = read_u32(&header) == V8_PADDING ? V8_LINE_SHIFT : 0;
  dump->pid = read_u32(&header);
  read_u64(&header);
  dump->counts_cycles = read_u64(&header) & FLAG_COUNTS_CYCLES;
  source_expect_sequential(input);
  return dump;
}

int64_t jitdump_pid(const jitdump *dump) { return dump->pid; }

const char *jitdump_damage(const jitdump *dump) { return dump->damage; }

static int64_t trace_time(const jitdump *dump, uint64_t time) {
  const jit_clock *c = &dump->clock;
  if (dump->timeless) return NO_VALUE;
  if (dump->counts_cycles && !dump->alone) {
    if (c->short_counter) time = c->cycles + ((time - c->cycles) & c->mask);
    uint64_t whole = time >> c->shift, part = time & ((UINT64_C(1) << c->shift) - 1);
    time = c->zero + whole * c->multiplier + (part * c->multiplier >> c->shift);
  }
  return (int64_t)min_u64(time, INT64_MAX);
}

static bool read_prefix(const jitdump *dump, prefix *out) {
  source_reach(dump->input, dump->offset + PREFIX_SIZE);
  reader r = source_peek_some(dump->input, dump->offset, PREFIX_SIZE, dump->swap);
  out->type = read_u32(&r);
  out->size = read_u32(&r);
  out->ts = trace_time(dump, read_u64(&r));
  return !r.overrun;
}

bool jitdump_attach(trace *t, jitdump *dump, uint32_t upid, uint32_t utid, uint32_t mapping_id,
                    const jit_clock *clock, int64_t opened_ts) {
  dump->upid = upid;
  dump->utid = utid;
  dump->mapping = mapping_id;
  dump->clock = *clock;
  dump->next_ts = NO_VALUE;
  dump->timeless = dump->counts_cycles ? !clock->counts_cycles : !clock->monotonic;
  prefix first;
  if (!dump->timeless && opened_ts > 0 && read_prefix(dump, &first)) {
    dump->timeless = first.ts < opened_ts - MAX_HEAD_START;
  }
  if (dump->timeless) stats_count(&t->stats, STAT_jitdump_clock_mismatch, NO_OFFSET);
  jit_process_of(t, upid)->unordered = dump->timeless;
  return !dump->timeless;
}

static uint32_t thread_of(trace *t, const jitdump *dump, uint32_t tid) {
  if (dump->alone) return tasks_thread(&t->tasks, dump->pid, tid);
  uint32_t utid = map_get(&t->jit.threads, dump->upid, tid);
  return utid == NO_ID ? dump->utid : utid;
}

// u32 pid, tid; u64 address, address again, size, index; the name; the code.
static bool load(trace *t, jitdump *dump, const prefix *record, extent body) {
  enum { USUAL_SIZE = 512 };
  reader r = source_peek_some(body.source, body.offset, min_u64(body.size, USUAL_SIZE), dump->swap);
  read_u32(&r);
  uint32_t tid = read_u32(&r);
  read_u64(&r);
  jit_code code = {.create_ts = record->ts, .start = read_u64(&r), .mapping = dump->mapping};
  code.size = read_u64(&r);
  read_u64(&r);
  if (r.overrun || code.size >= body.size - LOAD_FIELDS_SIZE) return false;
  uint64_t room = min_u64(body.size - LOAD_FIELDS_SIZE - code.size, MAX_NAME_SIZE);
  r = source_peek_some(body.source, body.offset + LOAD_FIELDS_SIZE, room, false);
  span name = read_padded_string(&r, room);
  code.name = intern_span(&t->strings, name);
  // The code follows the name, and padding may follow the code.
  uint64_t code_at = name.size < room ? LOAD_FIELDS_SIZE + name.size + 1 : body.size - code.size;
  code.native_code = (extent){body.source, body.offset + code_at, code.size};
  code.utid = thread_of(t, dump, tid);
  uint32_t table = map_get(&dump->line_table_at, code.start, 0);
  jit_origin origin = {.loaded_at = code.start + dump->line_shift, .swap = dump->swap};
  if (table != NO_ID) {
    origin.line_table = dump->line_tables.items[table];
    map_put(&dump->line_table_at, code.start, 0, NO_ID);
  }
  jit_load(t, dump->upid, &code, table == NO_ID ? NULL : &origin);
  return true;
}

// u32 pid, tid; u64 address, old address, new address, size, index.
static bool move(trace *t, const jitdump *dump, const prefix *record, extent body) {
  if (body.size < MOVE_FIELDS_SIZE) return false;
  reader r = source_peek_some(body.source, body.offset, MOVE_FIELDS_SIZE, dump->swap);
  read_bytes(&r, 16);
  uint64_t from = read_u64(&r), to = read_u64(&r);
  jit_move(t, dump->upid, record->ts, from, to, dump->offset);
  return true;
}

// u64 address, count; then for each line: u64 address; u32 line, column; the file's name.
static bool note_line_table(jitdump *dump, extent body) {
  if (body.size < DEBUG_FIELDS_SIZE) return false;
  reader r = source_peek_some(body.source, body.offset, DEBUG_FIELDS_SIZE, dump->swap);
  vec_push(&dump->line_tables, body);
  map_put(&dump->line_table_at, read_u64(&r), 0, vec_last_id(&dump->line_tables));
  return true;
}

static void apply(trace *t, jitdump *dump, const prefix *record) {
  extent body = {dump->input, dump->offset + PREFIX_SIZE, record->size - PREFIX_SIZE};
  bool sound = record->type == CODE_LOAD         ? load(t, dump, record, body)
               : record->type == CODE_MOVE       ? move(t, dump, record, body)
               : record->type == CODE_DEBUG_INFO ? note_line_table(dump, body)
                                                 : true;
  if (!sound) stats_count(&t->stats, STAT_jitdump_bad_record, dump->offset);
  if (record->type > CODE_UNWINDING_INFO) {
    stats_count(&t->stats, STAT_jitdump_unknown_record, dump->offset);
  }
  if (dump->alone && record->type <= CODE_MOVE) trace_cover_time(t, record->ts);
  dump->offset += record->size;
}

static bool stop(trace *t, jitdump *dump, stat_id cause, const char *damage) {
  if (damage) stats_count(&t->stats, cause, dump->offset);
  dump->damage = damage;
  dump->ended = true;
  return false;
}

// Applies the next record, unless it is later than `ts`.
static bool step(trace *t, jitdump *dump, int64_t ts) {
  prefix record;
  if (dump->ended) return false;
  bool has_prefix = read_prefix(dump, &record);
  uint64_t end = dump->offset + (has_prefix ? record.size : PREFIX_SIZE);
  uint64_t reached = source_reach(dump->input, end);
  if (reached < end) {
    bool clean = reached == dump->offset && (dump->alone || !source_damage(dump->input));
    return stop(t, dump, STAT_jitdump_truncated, clean ? NULL : "it is cut short");
  }
  if (record.size < PREFIX_SIZE) {
    // Runtimes that map the file leave zeros after their last record.
    bool unwritten = record.size == 0 && record.type == 0;
    return stop(t, dump, unwritten ? STAT_jitdump_truncated : STAT_jitdump_bad_record,
                "a record has an impossible size, and the rest cannot be read");
  }
  if (record.ts > ts && record.type <= CODE_MOVE) {
    dump->next_ts = record.ts;
    return false;
  }
  apply(t, dump, &record);
  return true;
}

bool jitdump_is_due(const jitdump *dump, int64_t ts) { return !dump->ended && ts >= dump->next_ts; }

void jitdump_advance(trace *t, jitdump *dump, int64_t ts) {
  if (!jitdump_is_due(dump, ts)) return;
  while (step(t, dump, ts)) checkpoint();
}

// The line tables that have been asked for, each read once. A line is keyed by its offset in the
// code, and its value is the id of its file's name << 32 | its number.
typedef struct {
  map by_place;
  VEC(pair_vec) tables;
} line_cache;

static pair_vec read_line_table(trace *t, const jit_origin *origin) {
  const extent *table = &origin->line_table;
  reader r = source_peek_some(table->source, table->offset, table->size, origin->swap);
  read_u64(&r);
  pair_vec lines = {0};
  const char *file_name = intern_string(&t->strings, "");
  for (uint64_t count = read_u64(&r); count > 0; count--) {
    uint64_t at = read_u64(&r) - origin->loaded_at;
    uint32_t number = read_u32(&r);
    read_u32(&r);
    span name = read_string(&r);
    if (r.overrun) break;
    // "\xff" stands for the name before.
    if (!span_is(name, "\xff") && !span_is(name, file_name)) {
      file_name = intern_span(&t->strings, name);
    }
    vec_push(&lines, (pair){at, (uint64_t)string_id(file_name) << 32 | number});
  }
  sort_pairs(&lines, NULL);
  return lines;
}

bool jitdump_source_line(trace *t, const jit_origin *origin, uint64_t offset, source_line *line) {
  static const char KEY;
  line_cache *cache = trace_part(t, &KEY, sizeof *cache);
  const extent *table = &origin->line_table;
  uint32_t *slot = map_slot(&cache->by_place, (uintptr_t)table->source, table->offset);
  if (*slot == NO_ID) {
    pair_vec read = read_line_table(t, origin);
    vec_push(&cache->tables, read);
    *slot = vec_last_id(&cache->tables);
  }
  const pair_vec *lines = &cache->tables.items[*slot];
  size_t count = pairs_upper_bound(lines->items, lines->count, offset);
  if (!count) return false;
  uint64_t found = lines->items[count - 1].value;
  line->file = t->strings.all.items[found >> 32];
  line->line = (uint32_t)found;
  return true;
}

static bool recognize(source *input) {
  if (has_header(input)) return true;
  if (has_magic(input, false) || has_magic(input, true)) {
    fail(FAIL_INPUT, "the jitdump is cut short inside its header");
  }
  return false;
}

static bool read_alone(trace *t) {
  jitdump **dump = trace_part(t, &JITDUMP_FORMAT, sizeof(jitdump *));
  if (!*dump) {
    jitdump *opened = *dump = jitdump_open(t->input);
    if (!opened) fail(FAIL_IO, "the file was rewritten while it was being read");
    opened->alone = true;
    opened->upid = tasks_process(&t->tasks, opened->pid);
    opened->mapping = jit_mapping(t, "jitdump", 0, UINT64_MAX);
  }
  for (int i = 0; i < RECORDS_PER_STEP; i++) {
    if (!step(t, *dump, INT64_MAX)) return false;
  }
  return true;
}

const format JITDUMP_FORMAT = {"jitdump", .recognize = recognize, .read_records = read_alone};
