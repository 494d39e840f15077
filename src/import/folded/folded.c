// The importer of folded stacks: `outer;inner COUNT` on each line.
//
// Whether a line has one count or two, and how finely weights must be scaled, depends on every
// line. So the record pass goes through the file twice: first for the counts, then for the stacks.
#include <inttypes.h>

#include "builder/stack_series.h"
#include "import/folded/count.h"
#include "import/importer.h"
#include "io/lines.h"

enum { PROBED_LINES = 32, PROBED_SIZE = 256 << 10, STEP_SIZE = 64 << 10, MAX_DECIMALS = 9 };
static const double MAX_TOTAL = 0x1p62;

typedef struct {
  builder *builder;
  line_reader lines;
  // What the first pass finds. Column 0 is the last count of a line, and 1 the one before it.
  bool surveyed, has_stack, has_lone_count;
  int decimals[2];
  double totals[2];
  // The second pass.
  int columns;
  const char *events[2], *unit;
  uint32_t plain_mapping;
  listed_stack stack;
  text previous;  // The stack before, and where each of its frames ends.
  id_vec ends;
} folded_reader;

// Ruby has frames such as `#<Class:Foo>#bar`.
static bool is_comment(span line) {
  if (*line.at != '#') return false;
  return line.size == 1 || is_blank(line.at[1]) || (line.at[1] != '<' && !span_find(line, ";"));
}

// Trims the line, and returns whether it is meant as a stack.
static bool has_content(span *line) {
  while (line->size && is_blank(line->at[line->size - 1])) line->size--;
  span trimmed = trim(*line);
  return trimmed.size && !is_comment(trimmed);
}

// A blank must come before it. With nothing else there, the stack is empty, as py-spy writes it.
static bool take_count(span *line, folded_count *count) {
  span rest = *line;
  if (!count_parse(take_last_word(&rest), count) || !rest.size) return false;
  *line = rest;
  return true;
}

// ---- Telling it from other text ----

// As a function's name does, and a sentence, a table's row or a line of a log does not.
static bool looks_like_a_name(span stack) {
  span first = take_word(&stack);
  if (!first.size || is_digit(*first.at)) return false;
  return !trim(stack).size || span_find(first, "::") || span_find(first, "(") ||
         span_ends_with(trim(stack), ")");
}

static probe_score probe(source *input) {
  if (!starts_as_text(input)) return SCORE_NONE;
  extent rest = {input, 0, PROBED_SIZE};
  int good = 0, bad = 0, nested = 0, named = 0;
  span line;
  folded_count count;
  for (bool ended; good + bad < PROBED_LINES && take_line(&rest, &line, &ended);) {
    if (!has_content(&line)) continue;
    bool has_frames = span_find(line, ";");
    if (!ended && !rest.size) {  // It goes on past what is probed.
      if (!good && !bad && has_frames && !strchr("{[<", *line.at)) return SCORE_POSSIBLE;
    } else if (take_count(&line, &count)) {
      good++;
      nested += has_frames;
      take_count(&line, &count);
      named += looks_like_a_name(line);
    } else {
      bad += ended || !good;
    }
  }
  if (nested && good > bad) return SCORE_LIKELY;
  return !bad && named * 2 > good ? SCORE_POSSIBLE : SCORE_NONE;
}

// ---- The first pass ----

static void survey_line(folded_reader *r, span line) {
  folded_count count;
  int found = 0;
  for (; found < 2 && take_count(&line, &count); found++) {
    if (-count.exponent > r->decimals[found]) r->decimals[found] = -count.exponent;
    r->totals[found] += count_size(count);
  }
  r->has_stack |= found > 0;
  r->has_lone_count |= found == 1 && (r->lines.ended || !r->totals[1]);  // Else it was cut.
}

static void end_survey(folded_reader *r) {
  builder *b = r->builder;
  if (!r->has_stack) fail(FAIL_INPUT, "not folded stacks: no line is a stack and a count");
  r->columns = r->has_lone_count ? 1 : 2;
  r->events[0] = intern_string(b->strings, r->columns == 1 ? "samples" : "after");
  r->events[1] = intern_string(b->strings, "before");
  int wanted = r->decimals[r->columns == 2 && r->decimals[1] > r->decimals[0]], decimals = 0;
  double total = r->totals[0] + (r->columns == 2 ? r->totals[1] : 0);
  if (total > MAX_TOTAL) fail(FAIL_INPUT, "the counts add up to more than the limit of 2^62");
  int64_t scale = 1;
  for (; decimals < wanted && decimals < MAX_DECIMALS; decimals++, scale *= 10) {
    if (total * (double)scale * 10 > MAX_TOTAL) break;
  }
  r->decimals[0] = decimals;
  r->unit = decimals ? intern_printf(b->strings, "1/%" PRId64 " count", scale) : "count";
  r->plain_mapping = builder_named_mapping(b, (span){"", 0}, false);
  r->lines.rest = (extent){b->input, 0, UINT64_MAX};
  r->surveyed = true;
}

// ---- The second pass ----

// Takes a suffix such as `_[k]` off the name. async-profiler has 0 for interpreted and 1 for C1.
static uint32_t take_mapping(folded_reader *r, span *name) {
  enum { SUFFIX_SIZE = 4 };
  if (name->size <= SUFFIX_SIZE) return r->plain_mapping;
  const char *suffix = name->at + name->size - SUFFIX_SIZE;
  char kind = suffix[2];
  if (suffix[3] != ']' || memcmp(suffix, "_[", 2) != 0 || !kind || !strchr("kji01", kind)) {
    return r->plain_mapping;
  }
  name->size -= SUFFIX_SIZE;
  if (kind == 'i') {  // Inlined code is of its caller's kind.
    const u64_vec *callers = &r->stack.frames;
    return callers->count ? frame_at(r->builder, (uint32_t)vec_last(callers))->mapping
                          : r->plain_mapping;
  }
  const char *named = kind == 'k' ? "[kernel]" : "[jit]";
  return builder_named_mapping(r->builder, (span){named, strlen(named)}, kind != 'k');
}

// Files are mostly sorted, so a stack starts as the one before did. Keeps those frames, and returns
// where the others begin.
static size_t keep_shared_frames(folded_reader *r, span stack) {
  size_t kept = 0, start = 0;
  for (; kept < r->ends.count; kept++) {
    size_t end = r->ends.items[kept];
    if (end >= stack.size || stack.at[end] != ';') break;
    if (memcmp(stack.at + start, r->previous.items + start, end - start) != 0) break;
    start = end + 1;
  }
  r->stack.frames.count = r->ends.count = kept;
  r->previous.count = 0;
  text_append(&r->previous, stack.at, stack.size);
  return start;
}

static uint32_t callsite_of(folded_reader *r, span stack) {
  builder *b = r->builder;
  if (span_ends_with(stack, ";")) stack.size--;
  size_t start = keep_shared_frames(r, stack);
  for (; start <= stack.size && r->ends.count < MAX_STACK_DEPTH; start = vec_last(&r->ends) + 1) {
    const char *semicolon = memchr(stack.at + start, ';', stack.size - start);
    span name = span_between(stack.at + start, semicolon ? semicolon : stack.at + stack.size);
    vec_push(&r->ends, (uint32_t)(start + name.size));
    uint32_t mapping_id = take_mapping(r, &name);
    const char *pooled = name.size ? intern_span(b->strings, name) : NULL;
    vec_push(&r->stack.frames, stacks_frame(&b->stacks, mapping_id, 0, pooled));
  }
  if (start <= stack.size) stats_count(b->stats, STAT_stack_too_deep, r->lines.offset);
  return listed_callsite(&r->stack, &b->stacks);
}

static void add_line(folded_reader *r, span line) {
  builder *b = r->builder;
  folded_count counts[2];
  for (int i = 0; i < r->columns; i++) {
    if (take_count(&line, &counts[i])) continue;
    stats_count(b->stats, STAT_folded_bad_line, r->lines.offset);
    return;
  }
  if (!r->lines.ended) stats_count(b->stats, STAT_folded_unended_line, r->lines.offset);
  uint32_t callsite_id = callsite_of(r, trim(line));
  for (int i = r->columns - 1; i >= 0; i--) {
    if (-counts[i].exponent > r->decimals[0]) {
      stats_count(b->stats, STAT_folded_rounded_count, r->lines.offset);
    }
    vec_push(&b->profile->summed_costs,
             (cost){r->events[i], callsite_id, count_scaled(counts[i], 0),
                    count_scaled(counts[i], r->decimals[0]), r->unit});
  }
}

static bool step(void *state) {
  folded_reader *r = state;
  span line;
  for (uint64_t end = r->lines.rest.offset + STEP_SIZE; r->lines.rest.offset < end;) {
    // Where a compressed file breaks off, its last line is known to be cut.
    if (!next_line(&r->lines, &line) || (!r->lines.ended && source_damage(r->builder->input))) {
      if (r->surveyed) return false;
      end_survey(r);
      break;
    }
    if (has_content(&line)) (r->surveyed ? add_line : survey_line)(r, line);
  }
  return true;
}

static void *open_folded(builder *b) {
  folded_reader *r = mem_alloc(1, sizeof *r);
  r->builder = b;
  r->lines.rest = (extent){b->input, 0, UINT64_MAX};
  source_expect_sequential(b->input);
  return r;
}

static void close_folded(void *state) {
  folded_reader *r = state;
  listed_stack_free(&r->stack);
  vec_free(&r->lines.joined);
  vec_free(&r->previous);
  vec_free(&r->ends);
}

const importer FOLDED_IMPORTER = {"folded", probe, open_folded, step, .close = close_folded};
