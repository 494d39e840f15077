#include "analysis/summary/stream.h"

#include <inttypes.h>

enum { MAX_ENTRIES = 1 << 20 };

typedef struct {
  uint32_t part;
  uint32_t word;  // The key that is its whole stack, or NO_ID.
} cost_group;

// What the codes of a stack, down to one of them, have come to.
typedef struct {
  uint32_t end;  // In `keys`.
  uint32_t last_function;
  uint32_t focus, flags;  // ENTRY_IS_IDLE is only the last entry's.
} stack_level;

// Keys of `words` that are no task's.
enum { WORD_FOR_NO_NAME, WORD_FOR_HIDDEN, WORD_FOR_IDLE };

struct summary_stream {
  stack_stream sites;
  const file_question *asked;
  summary *summary;
  naming naming;
  code_description described;
  // The event of the last cost, and all before:
  const char *event, *unit;
  uint32_t plain_group;  // NO_ID if the event is not chosen.
  map plain_groups, groups_by_part, words, parts_by_thread;
  VEC(cost_group) groups;
  bool has_event, changes_stacks, folds_recursion;
  VEC(stack_level) levels;
  id_vec keys;
  size_t keys_kept;  // So many are those that the summary had last.
  // Between begin() and add():
  uint32_t group;
  tally cost;
};

stack_detail question_detail(const file_question *q) {
  const selection *s = &q->question.selection;
  bool seeks_idle = question_sets_idle_apart(&q->question) && !q->profile->call_graph.nodes.count;
  bool is_named = q->question.shape != SUM_EVENTS && (s->by < BY_PROCESS || seeks_idle);
  if (!is_named && !(s->keys & TERMS_THAT_TEST_STACKS)) return DETAIL_NONE;
  return question_needs_lines(&q->question, q->profile) ? DETAIL_LINES : DETAIL_FUNCTIONS;
}

// ---- Choosing ----

static uint32_t new_group(summary_stream *s, uint32_t part, uint32_t word) {
  vec_push(&s->groups, (cost_group){part, word});
  return vec_last_id(&s->groups);
}

static uint32_t group_for(summary_stream *s, uint32_t part, uint32_t word) {
  uint32_t *slot = map_slot(&s->groups_by_part, part, word);
  if (*slot == NO_ID) *slot = new_group(s, part, word);
  return *slot;
}

static uint32_t run_of(const file_question *q) { return q->question.by_run ? q->number : 0; }

static void enter_event(summary_stream *s, const cost *c) {
  enum { NOT_CHOSEN = NO_ID - 1 };
  const file_question *q = s->asked;
  uint32_t *slot = map_slot(&s->plain_groups, (uintptr_t)c->event, (uintptr_t)c->unit);
  if (*slot == NO_ID) {
    event_meaning said = event_meanings_get(&q->profile->meanings, c->event);
    said.is_scaled |= q->profile->costs_are_slices;
    said.has_estimated_stacks = q->profile->call_graph.nodes.count;
    said.counts_calls = q->profile->call_graph.counts_calls;
    uint32_t event = summary_event(s->summary, c->event, measure_of(c->event, c->unit, said));
    uint32_t part = summary_part(s->summary, event, run_of(q), NULL);
    bool is_chosen = event_may_be_chosen(&q->question.selection, c->event, c->unit);
    *slot = is_chosen ? new_group(s, part, NO_ID) : NOT_CHOSEN;
  }
  s->plain_group = *slot == NOT_CHOSEN ? NO_ID : *slot;
  s->event = c->event;
  s->unit = c->unit;
  s->has_event = true;
}

static const char *task_name(const summary_stream *s, uint32_t id, bool is_thread) {
  const tasks *all = &s->asked->profile->tasks;
  if (id == NO_ID) return "[none]";
  const char *name = is_thread ? all->threads.items[id].name : all->processes.items[id].name;
  int64_t number = is_thread ? all->threads.items[id].tid : all->processes.items[id].pid;
  return (!name || !*name) && number != NO_VALUE ? mem_printf("%" PRId64, number) : name;
}

static uint32_t task_word(summary_stream *s, const cost_origin *origin, bool is_thread) {
  uint32_t id = is_thread ? origin->utid : origin_process(s->asked->profile, origin);
  uint32_t *word = map_slot(&s->words, id, 0);
  if (*word == NO_ID) *word = naming_word(&s->naming, task_name(s, id, is_thread));
  return *word;
}

static uint32_t thread_part(summary_stream *s, uint32_t plain_part, uint32_t utid) {
  uint32_t *part = map_slot(&s->parts_by_thread, plain_part, utid);
  if (*part != NO_ID) return *part;
  const question *q = &s->asked->question;
  int64_t tid = utid == NO_ID ? NO_VALUE : s->asked->profile->tasks.threads.items[utid].tid;
  cost_label both[] = {{"thread", .text = task_name(s, utid, true)}, {"tid", .number = tid}};
  cost_labels one = {both, .count = tid == NO_VALUE || q->by_run || q->is_among_many ? 1 : 2};
  uint32_t event = s->summary->parts.items[plain_part].event;
  return *part = summary_part(s->summary, event, run_of(s->asked), &one);
}

static uint32_t fixed_word(summary_stream *s, uint32_t which, const char *name) {
  uint32_t *word = map_slot(&s->words, NO_ID, which);
  if (*word == NO_ID) *word = naming_word(&s->naming, name);
  return *word;
}

static uint32_t word_for(summary_stream *s, const cost_origin *origin, const cost_labels *labels) {
  const selection *chosen = &s->asked->question.selection;
  if (chosen->by == BY_PROCESS || chosen->by == BY_THREAD) {
    return task_word(s, origin, chosen->by == BY_THREAD);
  }
  for (size_t i = 0; chosen->by == BY_LABEL && labels && i < labels->count; i++) {
    if (strcmp(labels->items[i].key, chosen->by_name) != 0) continue;
    label_text(&s->naming.scratch, &labels->items[i]);
    return naming_word(&s->naming, s->naming.scratch.items);
  }
  return fixed_word(s, WORD_FOR_NO_NAME, s->asked->tag ? s->asked->tag : "[none]");
}

static uint32_t choose(summary_stream *s, const cost *c, const cost_origin *origin,
                       const cost_labels *labels) {
  if (!s->has_event || c->event != s->event || c->unit != s->unit) enter_event(s, c);
  const file_question *q = s->asked;
  const selection *chosen = &q->question.selection;
  bool is_split = q->question.by_labels || q->question.by_threads;
  if (s->plain_group == NO_ID || (!chosen->keys && !is_split)) return s->plain_group;
  // Where slices are the costs, they come cut to the time.
  if (!filter_passes_task(&q->filter, origin) ||
      (!q->profile->costs_are_slices && !filter_passes_time(&q->filter, origin)) ||
      (selection_has(chosen, TERM_LABEL) &&
       !(labels && filter_passes_labels(&q->filter, labels)))) {
    return NO_ID;
  }
  if (chosen->by < BY_PROCESS && !is_split) return s->plain_group;
  uint32_t part = s->groups.items[s->plain_group].part;
  if (q->question.by_labels) {
    part = summary_part(s->summary, s->summary->parts.items[part].event, run_of(q), labels);
  } else if (q->question.by_threads) {
    part = thread_part(s, part, origin->utid);
  }
  return group_for(s, part, chosen->by < BY_PROCESS ? NO_ID : word_for(s, origin, labels));
}

uint32_t stream_group(summary_stream *s, const cost *c, const cost_origin *origin,
                      const cost_labels *labels) {
  uint32_t group = choose(s, c, origin, labels);
  if (group == NO_ID || !s->asked->question.by_run || c->samples <= 0) return group;
  event_part *part = &s->summary->parts.items[s->groups.items[group].part];
  part->seen.samples += (double)c->samples;
  part->seen.weight += (double)c->weight;
  part->seen.squares += (double)c->weight * (double)c->weight / (double)c->samples;
  return group;
}

// ---- Testing and changing stacks ----

static void make_room(summary_stream *s, size_t keys) {
  if (keys > MAX_ENTRIES) {
    fail(FAIL_USAGE, "a stack is over the limit of %d functions, with inlined ones", MAX_ENTRIES);
  }
  vec_reserve(&s->keys, keys);
}

// Gives the last level. Those before `first` are known.
static stack_level push_codes(summary_stream *s, const uint32_t *codes, size_t first,
                              size_t depth) {
  vec_reserve(&s->levels, depth + 1);
  stack_level *levels = s->levels.items, level = levels[first];
  uint32_t merging = s->folds_recursion ? ENTRY_IS_MARKED : ENTRY_IS_OTHER;
  size_t count;
  for (size_t i = first; i < depth; i++)
    __builtin_prefetch(code_entries(&s->naming, codes[i], &count));
  for (size_t i = first; i < depth; i++) {
    const stack_entry *entry = code_entries(&s->naming, codes[i], &count);
    make_room(s, level.end + count);
    // What was inlined into a function that is dropped has no frame to be in.
    for (uint32_t mask = ~KEY_IS_INLINED; count--; entry++) {
      bool is_dropped = level.flags & ENTRY_PRUNES || entry->flags & ENTRY_IS_HIDDEN ||
                        (entry->flags & merging && entry->function == level.last_function);
      level.focus |= entry->focus;
      level.flags = (level.flags & ~ENTRY_IS_IDLE) | entry->flags;
      if (is_dropped) continue;
      s->keys.items[level.end++] = entry->key & mask;
      level.last_function = entry->function;
      mask = UINT32_MAX;
    }
    levels[i + 1] = level;
  }
  s->levels.count = depth + 1;
  return level;
}

static void add_word(summary_stream *s, uint32_t part, tally amount, uint32_t word) {
  summary_add_stack(s->summary, part, amount, &word, 1, 0);
  s->keys_kept = 0;
}

bool stream_add(summary_stream *s, uint32_t group, tally amount, const uint32_t *codes,
                size_t depth, size_t kept) {
  cost_group g = s->groups.items[group];
  if (!s->changes_stacks && !s->naming.has_markers) {
    summary_add_stack(s->summary, g.part, amount, codes, depth, kept);
    return true;
  }
  kept = min_u64(kept, s->levels.count - 1);
  s->keys_kept = min_u64(s->keys_kept, s->levels.items[kept].end);
  stack_level whole = push_codes(s, codes, kept, depth);
  if (whole.focus != s->naming.all_focus || whole.flags & ENTRY_IS_IGNORED) return false;
  if (whole.flags & ENTRY_IS_IDLE) {
    add_word(s, g.part, amount, fixed_word(s, WORD_FOR_IDLE, "(idle)"));
  } else if (g.word != NO_ID) {
    add_word(s, g.part, amount, g.word);
  } else if (!whole.end && s->summary->shape != SUM_EVENTS) {
    add_word(s, g.part, amount, fixed_word(s, WORD_FOR_HIDDEN, "[hidden]"));
  } else {
    summary_add_stack(s->summary, g.part, amount, s->keys.items, whole.end, s->keys_kept);
    s->keys_kept = whole.end;
  }
  return true;
}

// ---- Naming ----

typedef struct {
  summary_stream *stream;
  uint32_t frame;
} frame_request;

static void describe(void *context) {
  const frame_request *r = context;
  summary_stream *s = r->stream;
  frame_describe(s->asked->profile, r->frame, s->naming.needs_lines, &s->described);
}

uint32_t stream_frame(summary_stream *s, uint32_t frame_id) {
  run_in(s->asked->profile->memory, describe, &(frame_request){s, frame_id});
  return naming_code(&s->naming, &s->described, frame_id);
}

// ---- A source without stacks ----

uint32_t stream_line(summary_stream *s, uint32_t frame_id, const char *path, int64_t line) {
  run_in(s->asked->profile->memory, describe, &(frame_request){s, frame_id});
  source_line at = s->described.real;
  at.file = path;
  at.line = line;
  s->described.chain.count = 0;
  vec_push(&s->described.chain, at);
  return naming_code(&s->naming, &s->described, frame_id);
}

uint32_t stream_add_without_stack(summary_stream *s, uint32_t group, tally amount) {
  cost_group g = s->groups.items[group];
  summary_add_stack(s->summary, g.part, amount, &g.word, g.word != NO_ID, 0);
  return g.part;
}

// ---- A source without frames ----

summary_stream *stream_of_sites(stack_stream *sites) { return (summary_stream *)sites; }
stack_stream *stream_for_sites(summary_stream *s) { return &s->sites; }

static bool begin_cost(stack_stream *sites, const cost *c, const cost_origin *origin) {
  summary_stream *s = stream_of_sites(sites);
  s->cost = (tally){c->samples, c->weight};
  return (s->group = stream_group(s, c, origin, NULL)) != NO_ID;
}

static void look_up_site(stack_stream *sites, const code_site *site) {
  summary_stream *s = stream_of_sites(sites);
  site_describe(s->asked->profile, site, s->naming.needs_lines, &s->described);
}

static uint32_t code_of_site(stack_stream *sites) {
  summary_stream *s = stream_of_sites(sites);
  return naming_code(&s->naming, &s->described, NO_ID);
}

static void add_stack(stack_stream *sites, const uint32_t *codes, size_t depth, size_t kept) {
  summary_stream *s = stream_of_sites(sites);
  stream_add(s, s->group, s->cost, codes, depth, kept);
}

// ---- The whole ----

summary_stream *stream_open(const file_question *q) {
  const selection *chosen = &q->question.selection;
  summary_stream *s = mem_alloc(1, sizeof *s);
  *s = (summary_stream){{begin_cost, look_up_site, code_of_site, add_stack},
                        q,
                        .summary = summary_create(&q->question)};
  naming_start(&s->naming, &q->question, q->profile, s->summary);
  vec_reserve(&s->described.chain, 1);
  vec_push(&s->levels, (stack_level){.last_function = NO_ID});
  // Folding would give a line's own cost to the line that recursed, and changes no total.
  s->folds_recursion = selection_has(chosen, TERM_RECURSION) &&
                       (q->question.shape != SUM_KEYS || q->question.keys == KEYS_ARE_FUNCTIONS);
  s->changes_stacks = !s->naming.is_direct || s->folds_recursion ||
                      chosen->keys & TERMS_OF_FUNCTIONS || chosen->by != BY_FUNCTION ||
                      question_sets_idle_apart(&q->question);
  return s;
}

const naming *stream_naming(const summary_stream *s) { return &s->naming; }

summary *stream_end(summary_stream *s) {
  summary_end_stacks(s->summary);
  return s->summary;
}
