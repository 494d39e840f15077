// The importer of what `perf script` prints, and simpleperf's report_sample.py.
//
// A sample is a head and the frames below it. It ends at the next head, since blank lines are
// missing in some text and added to other. Only where there are no heads does a blank line end it.
#include "builder/samples.h"
#include "import/importer.h"
#include "import/perf_script/call_chain.h"

enum { PROBED_SIZE = 256 << 10, PROBED_LINES = 200, STEP_SIZE = 64 << 10 };

typedef struct {
  builder *builder;
  line_reader lines;
  bool at_end, has_heads, has_chains, has_binaries;
  bool after_blank;

  // The sample that is being read. The head's spans are in `head_text`.
  bool is_open;
  uint64_t offset;
  sample_head head;
  text head_text;
  bool frame_is_in_head;
  call_chain chain;

  // Most samples are of the event before.
  const char *event;
  bool had_period;
  uint32_t kind;
  map threads_by_name;  // For text without thread ids.
} script_reader;

static bool is_side_record(const sample_head *head) {
  return span_starts_with(head->event, "PERF_RECORD_");
}

// ---- Telling it from other text ----

static probe_score probe(source *input) {
  if (!starts_as_text(input)) return SCORE_NONE;
  extent rest = {input, 0, PROBED_SIZE};
  span line;
  sample_head head;
  printed_frame f;
  bool after_head = false, is_timed = false, has_chain = false;
  int lines = 0, tracepoints = 0;
  for (bool ended; lines < PROBED_LINES && take_line(&rest, &line, &ended);) {
    if (!trim(line).size || *line.at == '#') continue;
    lines++;
    if (*line.at != '\t' && parse_head(line, &head)) {
      is_timed = head.ts != NO_VALUE;
      bool has_task = is_timed && head.tid != NO_VALUE;
      if (has_task && is_side_record(&head)) return SCORE_MARKED;
      if (parse_frame(frame_in_tail(&head), &f) && (has_task || f.has_binary)) return SCORE_MARKED;
      tracepoints += has_task && span_find(head.event, ":");
      after_head = true;
    } else if (parse_frame(line, &f)) {
      if (after_head && (is_timed || f.has_binary)) return SCORE_MARKED;
      // A tab, and an address that is padded to 16 columns.
      has_chain |= *line.at == '\t' && line.size > 17 && line.at[16] != ' ' && line.at[17] == ' ';
      after_head = false;
    } else {
      after_head = false;
    }
  }
  return has_chain || tracepoints * 2 > lines ? SCORE_LIKELY : SCORE_NONE;
}

// ---- What --header prints ----

// `... = 1798518108.338799 (TOD) = 1252.665318680 (monotonic)`
static void take_reference_time(builder *b, span value) {
  span words[5];
  for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = take_last_word(&value);
  int64_t ts, unix_ns;
  if (parse_seconds(words[1], &ts) && parse_seconds(words[4], &unix_ns)) {
    builder_set_time_of_day(b, ts, unix_ns);
  }
}

// Returns false for a sample of a command whose name starts with #.
static bool take_comment(builder *b, span line) {
  static const char *const NAMES[][2] = {{"hostname", "host"},
                                         {"os release", "kernel"},
                                         {"perf version", "recorder_version"},
                                         {"arch", "architecture"},
                                         {"cpudesc", "cpu_description"}};
  if (line.size > 1 && !is_blank(line.at[1])) return false;
  const char *colon = span_find(line, ":");
  if (!colon) return true;
  span key = trim(span_between(line.at + 1, colon));
  span value = trim(span_between(colon + 1, line.at + line.size));
  if (span_is(key, "reference time")) take_reference_time(b, value);
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    if (span_is(key, NAMES[i][0])) builder_set_text(b, NAMES[i][1], value);
  }
  return true;
}

// ---- Samples ----

static void skip_line(script_reader *r, uint64_t offset) {
  bool is_preamble = !r->builder->profile->samples.all.count && !r->chain.links.count;
  stats_count(r->builder->stats,
              is_preamble ? STAT_perf_script_preamble_line : STAT_perf_script_bad_line, offset);
}

static uint32_t thread_of(script_reader *r) {
  builder *b = r->builder;
  const sample_head *head = &r->head;
  uint32_t utid = NO_ID;
  if (head->tid != NO_VALUE) {
    utid = tasks_thread(&b->tasks, head->pid, head->tid);
  } else if (head->comm.size) {
    uint32_t *slot =
        map_slot(&r->threads_by_name, string_id(intern_span(b->strings, head->comm)), 0);
    if (*slot == NO_ID) *slot = tasks_start_thread(&b->tasks, NO_VALUE, NO_VALUE, NO_VALUE);
    utid = *slot;
  }
  if (!head->comm.size) return utid;
  thread *t = thread_at(b, utid);
  if (!t->name || !span_is(head->comm, t->name)) t->name = intern_span(b->strings, head->comm);
  if (tasks_is_main_thread(&b->profile->tasks, utid)) process_at(b, t->upid)->name = t->name;
  return utid;
}

static uint32_t kind_of(script_reader *r) {
  builder *b = r->builder;
  span event = r->head.event.size ? r->head.event : (span){"samples", strlen("samples")};
  bool has_period = r->head.period != NO_VALUE;
  if (r->event && span_is(event, r->event) && has_period == r->had_period) return r->kind;
  bool is_clock = span_starts_with(event, "cpu-clock") || span_starts_with(event, "task-clock");
  sample_kind kind = SAMPLE_KIND_EMPTY;
  kind.source = intern_string(b->strings, "linux.perf");
  kind.event = r->event = intern_span(b->strings, event);
  kind.unit = intern_string(b->strings, is_clock && has_period ? "nanoseconds" : "count");
  r->had_period = has_period;
  return r->kind = samples_kind(b, &kind);
}

static cpu_mode mode_of(const call_chain *c) {
  if (!c->links.count) return MODE_UNKNOWN;
  const known_line *leaf = chain_line(c, 0);
  bool in_kernel = leaf->address >> 63 || span_starts_with(leaf->binary, "[kernel");
  return in_kernel ? MODE_KERNEL : MODE_USER;
}

// The frame of a head counts only if no call chain follows.
static void use_frame_in_head(script_reader *r) {
  if (r->chain.links.count || !r->head.tail.size) return;
  span found = frame_in_tail(&r->head);
  r->frame_is_in_head = found.size && chain_add(&r->chain, r->builder, found);
}

static void close_sample(script_reader *r) {
  if (!r->is_open) return;
  builder *b = r->builder;
  const sample_head *head = &r->head;
  use_frame_in_head(r);
  r->is_open = false;
  // A warning such as `Lost 12 chunks:` has the shape of a head too.
  if (!r->chain.links.count &&
      (head->ts == NO_VALUE || (head->tid == NO_VALUE && !head->event.size))) {
    skip_line(r, r->offset);
    return;
  }
  r->has_heads |= r->head_text.count > 0;
  r->has_chains |= r->chain.links.count && !r->frame_is_in_head;
  r->has_binaries |= r->chain.links.count && chain_line(&r->chain, 0)->has_binary;
  sample added = {head->ts, head->period == NO_VALUE ? 1 : head->period, thread_of(r),
                  .cpu = head->cpu >= 0 && head->cpu < NO_CPU ? (uint16_t)head->cpu : NO_CPU,
                  .cpu_mode = mode_of(&r->chain)};
  added.callsite = chain_callsite(&r->chain, b, r->offset);
  added.kind = kind_of(r);
  samples_add(b, &added, 0);
  r->chain.links.count = 0;
}

static void move_span(span *s, span from, const char *to) { s->at = to + (s->at - from.at); }

static void open_sample(script_reader *r, span line, const sample_head *head) {
  close_sample(r);
  if (is_side_record(head)) {
    span tail = head->tail;
    int64_t lost;
    if (span_is(head->event, "PERF_RECORD_LOST") && parse_number(take_last_word(&tail), &lost)) {
      stats_add(r->builder->stats, STAT_perf_script_lost_events, (uint64_t)lost, r->lines.offset);
    }
    return;
  }
  r->head_text.count = 0;
  text_append(&r->head_text, line.at, line.size);
  r->head = *head;
  move_span(&r->head.comm, line, r->head_text.items);
  move_span(&r->head.event, line, r->head_text.items);
  move_span(&r->head.tail, line, r->head_text.items);
  r->is_open = true;
  r->frame_is_in_head = false;
  r->offset = r->lines.offset;
}

static bool take_frame(script_reader *r, span line) {
  printed_frame f;
  if (!r->is_open && !r->has_heads && *line.at == '\t' && parse_frame(line, &f)) {
    span nothing = {line.at, 0};
    sample_head none;
    parse_bare_head(nothing, &none);
    open_sample(r, nothing, &none);
  }
  return r->is_open && !r->frame_is_in_head && chain_add(&r->chain, r->builder, line);
}

static bool take_place(script_reader *r, span line) {
  printed_place place;
  if (!r->is_open || !parse_place(line, &place)) return false;
  use_frame_in_head(r);
  if (r->chain.links.count) chain_place(&r->chain, r->builder, &place);
  return r->chain.links.count > 0;
}

// Returns false for a line that has no meaning here.
static bool take_content(script_reader *r, span line) {
  sample_head head;
  if (*line.at == '\t' && take_frame(r, line)) return true;
  if (*line.at == '#' && take_comment(r->builder, line)) return true;
  if (*line.at == '|') return true;  // Source text, from -F +srccode.
  // A command such as `cc1` looks like an address.
  bool may_be_bare = (r->after_blank || !r->chain.links.count) && !is_blank(*line.at) &&
                     !(r->is_open && r->head.ts != NO_VALUE);
  if (parse_head(line, &head) || (may_be_bare && parse_bare_head(line, &head))) {
    open_sample(r, line, &head);
    return true;
  }
  return take_frame(r, line) || take_place(r, line);
}

static void take(script_reader *r, span line) {
  bool is_empty = !line.size || (is_blank(line.at[line.size - 1]) && !trim(line).size);
  if (is_empty) {
    if (!r->head_text.count) close_sample(r);
  } else if (!take_content(r, line)) {
    // If it is a damaged head, its frames must not go to the sample before.
    if (r->after_blank) close_sample(r);
    skip_line(r, r->lines.offset);
  }
  r->after_blank = is_empty && (r->lines.ended || r->after_blank);
}

// A text that was cut between two frames cannot be told from one that lacks its last blank line.
// `leftover` is what follows the last line break.
static bool last_sample_is_cut(script_reader *r, span leftover) {
  if (!r->is_open || r->after_blank) return false;
  if (span_starts_with(leftover, "\t") && !trim(leftover).size) return true;
  bool unended = trim(leftover).size > 0;
  use_frame_in_head(r);
  const call_chain *c = &r->chain;
  if (!c->links.count) return unended || r->has_chains || !trim(r->head.tail).size;
  if (source_damage(r->builder->input)) return unended || !r->frame_is_in_head;
  bool expects_binary = r->has_binaries || chain_line(c, 0)->has_binary;
  bool looks_whole = span_ends_with(trim(leftover), ")") || vec_last(&c->links).file;
  return unended && expects_binary && !looks_whole;
}

static void finish(script_reader *r, span leftover) {
  builder *b = r->builder;
  if (last_sample_is_cut(r, leftover)) {
    stats_count(b->stats, STAT_perf_script_truncated, r->offset);
    r->is_open = false;
  }
  close_sample(r);
  if (!b->profile->samples.all.count) fail(FAIL_INPUT, "the perf script text has no whole sample");
  r->at_end = true;
}

static bool step(void *state) {
  script_reader *r = state;
  span line;
  for (uint64_t end = r->lines.rest.offset + STEP_SIZE; !r->at_end;) {
    if (r->lines.rest.offset >= end) return true;
    bool has_line = next_line(&r->lines, &line);
    if (has_line) take(r, line);
    if (!has_line || !r->lines.ended) finish(r, has_line ? line : (span){"", 0});
  }
  samples_list_by_time(r->builder);
  return false;
}

static void *open_script(builder *b) {
  script_reader *r = mem_alloc(1, sizeof *r);
  r->builder = b;
  r->lines.rest = (extent){b->input, 0, UINT64_MAX};
  b->profile->recorder_names = NAMES_SHORT;
  source_expect_sequential(b->input);
  return r;
}

static void close_script(void *state) {
  script_reader *r = state;
  chain_free(&r->chain);
  vec_free(&r->lines.joined);
  vec_free(&r->head_text);
  map_free(&r->threads_by_name);
}

const importer PERF_SCRIPT_IMPORTER = {"perf_script", probe, open_script, step,
                                       .close = close_script};
