#include "session/trace.h"

#include "builder/jit/jitdump.h"
#include "builder/jit/perf_map.h"
#include "import/perf/perf.h"
#include "import/perfetto/perfetto.h"
#include "import/pprof/pprof.h"

// Those with a magic number first.
static const format *const FORMATS[] = {&PERF_FORMAT, &JITDUMP_FORMAT, &PERF_MAP_FORMAT,
                                        &PERFETTO_FORMAT, &PPROF_FORMAT};

static size_t count_samples(trace *t) { return t->samples.all.count; }

static bool read_sample_cost(trace *t, size_t index, cost *out) {
  const sample *s = &t->samples.all.items[index];
  const sample_kind *kind = &t->samples.kinds.items[s->kind];
  *out = (cost){kind->event, s->callsite, 1, s->period == NO_VALUE ? 1 : s->period, kind->unit};
  return s->callsite != NO_ID;
}

static const cost_source SAMPLE_COSTS = {count_samples, read_sample_cost};

void trace_open(trace *t) {
  const char *why;
  file *f = file_open(t->options.path, &why);
  if (!f) fail(FAIL_IO, "cannot open: %s", why);
  if (f->stamp.size == 0) fail(FAIL_INPUT, "the file is empty");
  t->input = source_open(f);
  t->shown_path = intern_string(&t->strings, t->options.path);
  t->start_ts = t->end_ts = NO_VALUE;
  t->recorder_names = NAMES_PARAMETERS;
  trace_add_costs(t, &SAMPLE_COSTS);
  for (size_t i = 0; i < COUNT_OF(FORMATS) && !t->format; i++) {
    if (FORMATS[i]->recognize(t->input)) t->format = FORMATS[i];
  }
  if (t->format) return;
  if (source_damage(t->input)) fail(FAIL_INPUT, "cannot decompress: %s", source_damage(t->input));
  if (!source_peek(t->input, 0, 1)) fail(FAIL_INPUT, "the file is empty once decompressed");
  fail(FAIL_INPUT,
       "not a trace in a supported format (perf.data, Perfetto, pprof, jitdump, perf map)");
}

bool trace_step_records(trace *t) {
  if (t->records_done) return false;
  checkpoint();
  bool more = t->format->read_records(t);
  while (t->covered < t->samples.all.count) {
    trace_cover_time(t, t->samples.all.items[t->covered++].ts);
  }
  if (!t->format->read_stacks) t->stacked = t->samples.all.count;
  if (!more) {
    if (source_damage(t->input)) stats_count(&t->stats, STAT_compressed_file_damaged, NO_OFFSET);
    t->records_done = true;
  }
  return true;
}

bool trace_step_stacks(trace *t) {
  if (!t->format->read_stacks) return trace_step_records(t);
  if (t->stacks_done) return false;
  checkpoint();
  t->stacks_done = !t->format->read_stacks(t);
  return true;
}

void trace_finish_records(trace *t) {
  while (trace_step_records(t)) continue;
}

void trace_finish_stacks(trace *t) {
  if (t->format->hurry_stacks && !t->stacks_done) t->format->hurry_stacks(t);
  while (trace_step_stacks(t)) continue;
  trace_finish_records(t);
}

bool trace_records_are_final(const trace *t) { return t->records_done; }

bool trace_samples_are_final(const trace *t) {
  return t->records_done && (t->stacked == t->samples.all.count || !t->format->read_stacks);
}

bool trace_stacks_are_final(const trace *t) {
  return t->records_done && (t->stacks_done || !t->format->read_stacks);
}

void trace_settle_symbols(trace *t) {
  if (t->late_symbols) trace_finish_records(t);
}

void *trace_part(trace *t, const void *key, size_t size) {
  for (size_t i = 0; i < t->parts.count; i++) {
    if (t->parts.items[i].key == key) return t->parts.items[i].state;
  }
  void *state = mem_alloc(1, size);
  vec_push(&t->parts, (trace_part_slot){key, state});
  return state;
}

static metadata_row *find_metadata(const trace *t, const char *name) {
  for (size_t i = 0; i < t->metadata.count; i++) {
    if (strcmp(t->metadata.items[i].name, name) == 0) return &t->metadata.items[i];
  }
  return NULL;
}

static void set_metadata(trace *t, const char *name, int64_t number, const char *string) {
  enum { MAX_ROWS = 1024 };  // Recorders write a few dozen, and the search is linear.
  metadata_row row = {intern_string(&t->strings, name), number, string};
  metadata_row *known = find_metadata(t, row.name);
  if (known) {
    *known = row;
  } else if (t->metadata.count < MAX_ROWS) {
    vec_push(&t->metadata, row);
  }
}

void trace_set_text(trace *t, const char *name, span value) {
  set_metadata(t, name, NO_VALUE, intern_span(&t->strings, value));
}

void trace_set_number(trace *t, const char *name, int64_t value) {
  set_metadata(t, name, value, NULL);
}

const char *trace_text(const trace *t, const char *name) {
  const metadata_row *row = find_metadata(t, name);
  return row ? row->str_value : NULL;
}

void trace_add_costs(trace *t, const cost_source *costs) {
  for (size_t i = 0; i < t->cost_sources.count; i++) {
    if (t->cost_sources.items[i] == costs) return;
  }
  vec_push(&t->cost_sources, costs);
}
