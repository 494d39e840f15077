#include "session/questions.h"

#include "analysis/select/files.h"
#include "analysis/select/nearest.h"
#include "analysis/select/sample_set.h"
#include "session/file_answers.h"
#include "session/set_origins.h"

// ---- Which files ----

typedef struct {
  trace *trace;
  const selection *selection;
  const char **paths;
} path_request;

static void check_and_list(void *context) {
  const path_request *r = context;
  if (r->selection->set.at) trace_check_sample_set(r->trace, r->selection->set);
  for (uint32_t i = 0; r->paths && i < trace_file_count(r->trace); i++) {
    checkpoint_at(i);
    r->paths[i] = trace_file_facts(r->trace, i, KNOWN_BY_NAME)->path;
  }
}

static _Noreturn void fail_no_such_file(void) {
  fail(FAIL_USAGE, "the sample set has callsites of a file which is no trace of this set");
}

// `*paths` stays NULL unless the selection goes by them.
static id_vec choose_files(trace *t, const selection *s, const char ***paths) {
  size_t count = trace_file_count(t);
  bool needs_paths = s->keys & TERMS_OF_FILES || s->by == BY_TAG;
  if (needs_paths) *paths = (const char **)mem_alloc(count, sizeof **paths);
  run_in(t->memory, check_and_list, &(path_request){t, s, *paths});
  id_vec chosen = needs_paths ? files_chosen(s, *paths, count) : (id_vec){0};
  for (uint32_t i = 0; !needs_paths && !s->set.at && i < count; i++) vec_push(&chosen, i);
  if (!s->set.at) return chosen;
  id_vec in_set = {0};
  for (size_t entry = 0, at = 0; entry < sample_set_count(s->set);) {
    uint32_t number = sample_set_file(s->set, entry);
    if (number >= count || (in_set.count && number <= vec_last(&in_set))) fail_no_such_file();
    while (at < chosen.count && chosen.items[at] < number) at++;
    if (!needs_paths || (at < chosen.count && chosen.items[at] == number))
      vec_push(&in_set, number);
    entry = max_u64(entry + 1, sample_set_find_file(s->set, (uint64_t)number + 1));
  }
  return in_set;
}

id_vec trace_files_chosen(trace *t, const selection *s) {
  const char **paths = NULL;
  return choose_files(t, s, &paths);
}

typedef struct {
  trace *trace;
  trace_visit *visit;
} visit_request;

static void visit_files(void *context) {
  const visit_request *r = context;
  trace_visit_files(r->trace, r->visit);
}

// ---- A visit to each ----

typedef struct {
  const question *question;
  const char **paths;
  file_visitor *visit;
  void *context;
  // The file at hand:
  trace *one;
  uint32_t number;
  region *memory;
} asking;

static void read_ahead(trace *one, uint32_t number, void *context) {
  (void)number, (void)context;
  trace_finish_tasks(one);
}

static void ask(void *context) {
  const asking *a = context;
  file_question q;
  file_question_make(&q, a->memory, a->one, a->question, a->number,
                     a->paths ? a->paths[a->number] : NULL);
  a->visit(a->one, &q, a->context);
}

static void ask_file(trace *one, uint32_t number, void *context) {
  asking *a = context;
  a->one = one;
  a->number = number;
  a->memory = region_create_child();
  failure why;
  bool done = attempt(NULL, ask, a, &why);
  region_destroy(a->memory);
  if (!done) fail_again(&why);
}

void trace_each_file(trace *t, const question *q, file_visitor *visit, void *context) {
  asking a = {q, .visit = visit, .context = context};
  trace_visit v = {choose_files(t, &q->selection, &a.paths), 0, read_ahead, ask_file, &a};
  run_in(t->memory, visit_files, &(visit_request){t, &v});
  vec_free(&v.numbers);
}

// ---- Names that match nothing ----

// The chosen samples may lack a name that the trace has, which is no mistake.
typedef struct {
  const term *term;
  strings tried;
  bool is_found;
  region *memory;
  const file_question *file;
} name_search;

static void search_file(void *context) {
  name_search *s = context;
  s->is_found = term_is_found(s->term, s->file->profile, s->file->number, &s->tried);
}

static void visit_for_name(trace *one, const file_question *q, void *context) {
  name_search *s = context;
  s->file = q;
  if (s->is_found) return;
  while (TERMS_OF_SLICES >> s->term->key & 1 && trace_step_timeline(one)) continue;
  if (s->term->subject == TERM_LABEL && !trace_survey(one)) trace_finish_stacks(one);
  run_in(s->memory, search_file, s);
}

// NOLINTNEXTLINE(misc-no-recursion): the question that it asks has no names.
static void search_functions(name_search *s, trace *t, const question *q) {
  const summary *all = trace_answer(t, &(question){.shape = SUM_KEYS, .inlining = q->inlining});
  name_pattern *pattern = pattern_compile(s->term->written);
  text scratch = {0};
  for (size_t i = 0; !s->is_found && i < all->code.functions.count; i++) {
    checkpoint();
    s->is_found = function_matches(pattern, &all->code.functions.items[i], &scratch);
    intern_string(&s->tried, all->code.functions.items[i].name);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static void search_events(name_search *s, trace *t) {
  const summary *all = trace_answer(t, &(question){.shape = SUM_EVENTS});
  s->is_found = summary_find_event(all, s->term->written) != NO_ID;
  for (size_t i = 0; i < all->events.count; i++)
    intern_string(&s->tried, all->events.items[i].name);
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static void require_match(trace *t, const question *q, const term *wanted) {
  name_search s = {wanted, .memory = current_region()};
  const char *key = term_key_name(wanted->key);
  bool is_function = TERMS_OF_FUNCTIONS >> wanted->key & 1;
  if (is_function) {
    search_functions(&s, t, q);
  } else if (wanted->key == TERM_EVENT) {
    search_events(&s, t);
  } else {
    trace_each_file(t, &(question){.with_origins = true}, visit_for_name, &s);
  }
  if (s.is_found) return;
  if (TERMS_OF_TIME >> wanted->key & 1) {
    fail(FAIL_USAGE, "%s '%.200s': %s", key, wanted->written,
         wanted->is_time_of_day
             ? "the trace does not tell the time of day; record with perf record -k mono"
             : "its samples have no times");
  }
  term_key subject = TERMS_OF_SLICES >> wanted->key & 1 ? TERM_SLICE : wanted->subject;
  const char *what = is_function ? "function" : term_key_name(subject);
  fail(FAIL_USAGE, "%s '%.200s': no such %s%s", key, wanted->written, what,
       nearest_names(term_wanted(wanted), &s.tried));
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
static void require_matches(trace *t, const question *q, summary *s) {
  uint32_t others = TERMS_OF_FILES | 1 << TERM_RECURSION | 1 << TERM_BY;
  for (size_t i = 0; i < q->selection.terms.count; i++) {
    const term *wanted = &q->selection.terms.items[i];
    if (!s->is_found.items[i] && !(others >> wanted->subject & 1)) require_match(t, q, wanted);
    s->is_found.items[i] = true;
  }
}

// ---- The answer ----

typedef struct {
  kept_answer kept;
  uint64_t samples_hash;  // Of what decides which samples count.
  question question;
  const char **paths;
  trace_visit visit;
  const trace *trace;
  size_t files_taken;
  summary *summary;
  bool is_finished;
} answer;

static void release_hold(void *block) { kept_release(*(kept_answer **)block); }

// Until the current region goes.
static void hold(void *k) {
  kept_answer **owner = (kept_answer **)mem_alloc_owner(sizeof(kept_answer *), release_hold);
  (*owner = k)->references++;
}

static file_answer *answer_of_file(trace *one, uint32_t number, const answer *a) {
  return file_answer_to(one, &a->question, a->samples_hash, number,
                        a->paths ? a->paths[number] : NULL);
}

static void prepare_file(trace *one, uint32_t number, void *context) {
  answer_of_file(one, number, context);
}

typedef struct {
  answer *whole;
  file_answer *part;
} addition;

static void add_file(void *context) {
  const addition *a = context;
  if (a->whole->question.is_among_many) {
    summary_add(a->whole->summary, a->part->summary,
                a->whole->question.spans_builds ? MATCH_BUILDS : MATCH_FILES);
  } else {
    hold(a->part);
    a->whole->summary = a->part->summary;
  }
}

// A file of a set keeps nothing, since its set's budget would not know of it.
static void take_file(trace *one, uint32_t number, void *context) {
  answer *a = context;
  file_answer *part = answer_of_file(one, number, a);
  run_in(a->kept.memory, add_file, &(addition){a, part});
  a->files_taken++;
  if (one != a->trace) kept_drop(answers_of(one)->of_file, &part->kept);
}

typedef struct {
  trace *trace;
  const question *question;
  answer *answer;
} answer_request;

static void start_answer(void *context) {
  const answer_request *r = context;
  answer *a = r->answer;
  span set = r->question->selection.set;
  if (set.at) set.at = memcpy(mem_resize(NULL, set.size, 1), set.at, set.size);
  a->question = *r->question;
  a->question.selection = selection_copy(&r->question->selection, set);
  if (a->question.only) a->question.only = mem_printf("%s", a->question.only);
  a->visit = (trace_visit){choose_files(r->trace, &a->question.selection, &a->paths), 0,
                           prepare_file, take_file, a};
  a->question.is_among_many = a->visit.numbers.count > 1;
  a->trace = r->trace;
  a->summary = summary_create(&a->question);
}

static void finish_summary(void *context) {
  const answer *a = context;
  summary_finish(a->summary, &a->question.selection);
}

static void work_on(void *context) {
  const answer_request *r = context;
  answer *a = r->answer;
  if (!a->summary) run_in(a->kept.memory, start_answer, context);
  run_in(r->trace->memory, visit_files, &(visit_request){r->trace, &a->visit});
  if (a->question.selection.set.at && a->files_taken < a->visit.numbers.count) fail_no_such_file();
  run_in(a->summary->memory, finish_summary, a);
  a->is_finished = true;
}

// Any answer tells of the events of its samples.
static answer *find_answer(answers *all, const question *q, uint64_t samples_hash, uint64_t hash) {
  for (size_t i = 0; q->shape == SUM_EVENTS && i < KEPT_COUNT; i++) {
    answer *a = (answer *)all->whole[i];
    if (a && a->is_finished && a->samples_hash == samples_hash) return a;
  }
  return kept_find(all->whole, hash);
}

// NOLINTNEXTLINE(misc-no-recursion): see above.
summary *trace_answer(trace *t, const question *q) {
  answers *all = answers_of(t);
  uint64_t samples_hash = question_samples_hash(q), hash = question_hash(q, samples_hash);
  answer *a = find_answer(all, q, samples_hash, hash);
  if (!a) kept_add(all->whole, (kept_answer *)(a = kept_create(sizeof *a, hash)));
  a->samples_hash = samples_hash;
  failure why;
  if (!a->is_finished && !attempt(NULL, work_on, &(answer_request){t, q, a}, &why)) {
    if (why.code != FAIL_INTERRUPTED || !a->summary) kept_drop(all->whole, &a->kept);
    fail_again(&why);
  }
  hold(a);
  require_matches(t, &a->question, a->summary);
  return a->summary;
}
