#include "session/file_answers.h"

#include "analysis/calls/graph_source.h"
#include "analysis/select/files.h"
#include "analysis/select/sample_set.h"

// ---- What is kept ----

typedef struct {
  size_t size;
  kept_answer *made;
} kept_request;

static void allocate_kept(void *context) {
  kept_request *r = context;
  r->made = mem_alloc(1, r->size);
}

void *kept_create(size_t size, uint64_t hash) {
  region *memory = region_create();
  kept_request r = {size, NULL};
  if (!memory || !attempt(memory, allocate_kept, &r, &(failure){0})) {
    region_destroy(memory);
    fail_memory();
  }
  *r.made = (kept_answer){memory, 1, hash};
  return r.made;
}

void kept_release(kept_answer *k) {
  if (k && --k->references == 0) region_destroy(k->memory);
}

static void move_to_front(kept_list list, size_t at, kept_answer *k) {
  for (; at > 0; at--) list[at] = list[at - 1];
  list[0] = k;
}

void *kept_find(kept_list list, uint64_t hash) {
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    if (!list[i] || list[i]->hash != hash) continue;
    move_to_front(list, i, list[i]);
    return list[0];
  }
  return NULL;
}

void kept_add(kept_list list, kept_answer *k) {
  size_t at = 0;
  while (at + 1 < KEPT_COUNT && list[at]) at++;
  kept_release(list[at]);
  move_to_front(list, at, k);
}

void kept_drop(kept_list list, const kept_answer *k) {
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    if (list[i] != k) continue;
    kept_release(list[i]);
    list[i] = NULL;
  }
}

static void release_answers(void *block) {
  answers *all = block;
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    kept_release(all->whole[i]);
    kept_release(all->of_file[i]);
  }
}

static void create_answers(void *context) {
  ((trace *)context)->answers = mem_alloc_owner(sizeof(answers), release_answers);
}

// Only a fold can go on, and only if no later record can change which samples it should have had.
static void forget_stale(answers *all) {
  for (size_t i = 0; i < KEPT_COUNT; i++) {
    kept_drop(all->whole, all->whole[i]);
    file_answer *a = (file_answer *)all->of_file[i];
    if (a) a->is_whole = false;
    if (a && (!a->is_folded || question_needs_origins(&a->asked.question))) {
      kept_drop(all->of_file, &a->kept);
    }
  }
  mem_free(all->order.positions);
  all->order = (callsite_order){0};
  all->listing = NULL;
  all->listed_stacks = NULL;
}

answers *answers_of(trace *t) {
  if (!t->answers) run_in(t->memory, create_answers, t);
  if (t->answers->growths != t->growths) forget_stale(t->answers);
  t->answers->growths = t->growths;
  return t->answers;
}

struct listing_maker **file_listing(trace *one) {
  return &answers_of(one)->listing;
}

struct listed_stacks **file_listed_stacks(trace *one) {
  return &answers_of(one)->listed_stacks;
}

// ---- The question ----

typedef struct {
  file_question *out;
  const question *question;
  const char *path;
} question_request;

static void copy_question(void *context) {
  const question_request *r = context;
  file_question *q = r->out;
  const selection *chosen = &r->question->selection;
  span tag = chosen->by == BY_TAG ? path_tag(r->path, chosen->by_name) : (span){0};
  if (tag.at) q->tag = mem_printf("%.*s", (int)tag.size, tag.at);
  q->question = *r->question;
  q->question.selection = selection_copy(
      chosen, chosen->set.at ? sample_set_of_file(chosen->set, q->number) : chosen->set);
  q->filter = sample_filter_make(&q->question.selection, q->profile, q->number);
}

void file_question_make(file_question *out, region *memory, trace *one, const question *q,
                        uint32_t number, const char *path) {
  if (question_needs_origins(q)) trace_finish_tasks(one);
  uint32_t need_slices = TERMS_OF_SLICES | (one->profile.costs_are_slices ? TERMS_OF_TIME : 0);
  while (q->selection.keys & need_slices && trace_step_timeline(one)) continue;
  *out = (file_question){.profile = &one->profile, .memory = memory, .number = number};
  run_in(memory, copy_question, &(question_request){out, q, path});
}

// What only this file can tell.
static void note_file(void *context) {
  const file_answer *a = context;
  const file_question *q = &a->asked;
  const selection *chosen = &q->question.selection;
  summary *s = a->summary;
  uint32_t keys = TERMS_OF_TASKS | TERMS_OF_TIME | TERMS_OF_SLICES | 1 << TERM_LABEL;
  for (size_t i = 0; i < chosen->terms.count; i++) {
    const term *t = &chosen->terms.items[i];
    if (keys >> t->subject & 1)
      s->is_found.items[i] = term_is_found(t, q->profile, q->number, NULL);
  }
  if (q->question.by_run || q->question.is_among_many) {
    binaries_list(&s->binaries, &s->code.pool, q->profile);
  }
  s->default_event = intern_string(&s->code.pool, q->profile->default_event);
  if (q->filter.first > q->filter.last) return;
  if (selection_has(chosen, TERM_FROM)) s->from_ts = q->filter.first;
  if (selection_has(chosen, TERM_TO)) s->to_ts = q->filter.last + 1;
}

// ---- From stored callsites, or a call graph ----

static void prepare_callsites(void *context) {
  trace *one = context;
  trace_finish_stacks(one);
  callsite_order_make(&answers_of(one)->order, &one->profile.stacks);
}

summary *file_summary(trace *one, const file_question *q) {
  run_in(one->memory, prepare_callsites, one);
  return stored_summary(q, &one->answers->order);
}

typedef struct {
  trace *one;
  file_answer *answer;
} answering;

static void summarize(void *context) {
  const answering *a = context;
  const file_question *q = &a->answer->asked;
  graph_check_question(q, a->one->shown_path);
  a->answer->summary =
      graph_answers(q->profile, &q->question) ? graph_summary(q) : file_summary(a->one, q);
}

// A call graph's stacks are estimated only for a question that needs them.
static void prepare_stored(trace *one, const question *q) {
  while (trace_step_call_graph(one)) continue;
  if (!graph_answers(&one->profile, q)) prepare_callsites(one);
}

// ---- From the file's bytes ----

static file_answer *answer_of_job(fold_job *fold) {
  return (file_answer *)((char *)fold - offsetof(file_answer, job));
}

static stack_stream *open_range(fold_job *fold) {
  return stream_for_sites(stream_open(&answer_of_job(fold)->asked));
}

typedef struct {
  summary *into;
  const summary *range;
} range_result;

static void add_range(void *context) {
  const range_result *r = context;
  summary_add(r->into, r->range, MATCH_EXACTLY);
}

static bool take_range(fold_job *fold, stack_stream *stream) {
  file_answer *a = answer_of_job(fold);
  summary *more = stream_end(stream_of_sites(stream));
  bool is_first = !a->summary->parts.count;
  if (is_first) a->summary = more;
  if (!is_first) run_in(a->summary->memory, add_range, &(range_result){a->summary, more});
  return is_first;
}

typedef struct {
  file_answer *answer;
  const file_answer *tree;  // Optional: the same question's, by stacks.
} fold_start;

static void start_fold(void *context) {
  file_answer *a = ((fold_start *)context)->answer;
  const file_answer *tree = ((fold_start *)context)->tree;
  a->summary = summary_create(&a->asked.question);
  a->job = (fold_job){question_detail(&a->asked),
                      a->asked.filter.first,
                      a->asked.filter.last,
                      open_range,
                      take_range,
                      .memory = current_region()};
  if (!tree || !tree->is_folded || !tree->is_whole) return;
  summary_add(a->summary, tree->summary, MATCH_EXACTLY);
  a->job.done = tree->job.done;
}

// A tree costs less to make from callsites, which hold each stack once.
static bool is_for_folding(trace *one, const question *q) {
  return (q->shape != SUM_STACKS || q->keys == KEYS_ARE_FUNCTIONS) && !q->selection.set.at &&
         !trace_stacks_are_final(one) && trace_survey(one);
}

// ---- The answer ----

typedef struct {
  trace *one;
  file_answer *answer;
  const question *question;
  uint64_t samples_hash;
  uint32_t number;
  const char *path;
} answer_request;

static uint64_t hash_as(sum_shape shape, const answer_request *r) {
  question q = *r->question;
  q.shape = shape;
  return hash_pair(question_hash(&q, r->samples_hash), r->number);
}

// A flame graph comes with a ranking, for which the file need not be read again.
static const file_answer *tree_for(const answer_request *r) {
  if (r->question->shape != SUM_KEYS && r->question->shape != SUM_CALLS) return NULL;
  return kept_find(r->one->answers->of_file, hash_as(SUM_STACKS, r));
}

static void work_on(void *context) {
  const answer_request *r = context;
  file_answer *a = r->answer;
  if (!a->is_asked) {
    a->is_folded = is_for_folding(r->one, r->question);
    if (!a->is_folded) prepare_stored(r->one, r->question);
    file_question_make(&a->asked, a->kept.memory, r->one, r->question, r->number, r->path);
    if (a->is_folded) run_in(a->kept.memory, start_fold, &(fold_start){a, tree_for(r)});
    a->is_asked = true;
  }
  if (a->is_folded) {
    r->one->importer->fold(r->one->importer_state, &a->job);
  } else {
    run_in(a->kept.memory, summarize, &(answering){r->one, a});
  }
  run_in(a->kept.memory, note_file, a);
  a->is_whole = true;
}

file_answer *file_answer_to(trace *one, const question *q, uint64_t samples_hash, uint32_t number,
                            const char *path) {
  answers *all = answers_of(one);
  answer_request r = {one, NULL, q, samples_hash, number, path};
  uint64_t hash = hash_as(q->shape, &r);
  file_answer *a = kept_find(all->of_file, hash);
  if (!a) kept_add(all->of_file, (kept_answer *)(a = kept_create(sizeof *a, hash)));
  r.answer = a;
  failure why;
  if (a->is_whole || attempt(NULL, work_on, &r, &why)) return a;
  if (why.code != FAIL_INTERRUPTED || !a->is_folded || !a->is_asked)
    kept_drop(all->of_file, &a->kept);
  fail_again(&why);
}
