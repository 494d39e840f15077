// The fuzz targets. Those that read a trace differ in their seeds (seeds.py) and in these settings.
#include <lzma.h>

#include "analysis/select/sample_set.h"
#include "analysis/select/selection.h"
#include "driver.h"
#include "tables/list.h"

// ---- Options: one argument a line --------------------------------------------------------------

typedef VEC(const char *) words;

static const char *quoted(const char *prefix, const char *path) {
  text result = {0};
  text_printf(&result, "%s'", prefix);
  for (; *path; path++) text_append(&result, *path == '\'' ? "''" : path, *path == '\'' ? 2 : 1);
  text_puts(&result, "'");
  return result.items;
}

static void add_folders(words *all, const char *prefix, const char *const *folders, size_t count) {
  text list = {0};
  for (size_t i = 0; i < count; i++) text_printf(&list, "%s:", folders[i]);
  if (count) vec_push(all, quoted(prefix, list.items));
}

static words written_again(const options *o) {
  words all = {0};
  for (size_t i = 0; i < o->paths.count; i++) vec_push(&all, quoted("", o->paths.items[i]));
  vec_push(&all, o->symbols.demangle ? "demangle=1" : "demangle=0");
  if (o->symbols.no_symbols) vec_push(&all, "symbols=none");
  if (o->symbols.kallsyms) vec_push(&all, quoted("kallsyms=", o->symbols.kallsyms));
  if (o->format) vec_push(&all, quoted("format=", o->format));
  if (o->slices) vec_push(&all, quoted("slices=", o->slices));
  if (o->threads) vec_push(&all, mem_printf("threads=%u", o->threads));
  vec_push(&all, mem_printf("memory=%llu", (unsigned long long)o->memory));
  add_folders(&all, "symbols=", o->symbols.symbol_folders.items, o->symbols.symbol_folders.count);
  add_folders(&all, "source=", o->symbols.source_folders.items, o->symbols.source_folders.count);
  for (size_t i = 0; i < o->jit_files.count; i++) {
    const jit_option *j = &o->jit_files.items[i];
    const char *pid = j->pid == NO_VALUE ? "" : mem_printf("%lld=", (long long)j->pid);
    vec_push(&all, quoted("jit=", mem_printf("%s%s", pid, j->path)));
  }
  return all;
}

static void parse_options(void *context) {
  const span *input = context;
  words all = {0};
  char *rest = mem_printf("%.*s", (int)input->size, input->at);
  for (const char *line; (line = strsep(&rest, "\n"));) vec_push(&all, mem_printf("%s", line));
  options first, second;
  options_parse(&first, "/base", (int)all.count, all.items);
  all = written_again(&first);
  options_parse(&second, "/elsewhere", (int)all.count, all.items);
  if (!options_equal(&first, &second)) fault("the options change when they are written again");
}

static void run_options(const target *self, span input) {
  (void)self;
  run_in_region(parse_options, &input, 1U << FAIL_USAGE);
}

// ---- Sample sets: a byte that picks the analysis, then the set ---------------------------------

enum { CHECKSUM_AT = 8, ENTRIES_AT = 16, KEEP_CHECKSUM = 0x80, INLINED = 0x40, BUILD = 0x20 };

static span built_from(reader pairs) {
  set_builder set = {0};
  while (pairs.left) {
    uint8_t id = read_u8(&pairs);
    sample_set_add(&set, id, 1, (int64_t)read_u64(&pairs));
  }
  return sample_set_encode(&set);
}

static void read_analysis(unsigned choice, span samples) {
  unsigned count = 1;
  while (ANALYSIS_TABLES[count]) count++;
  read_table(open_trace("sets.data", NULL), ANALYSIS_TABLES[choice % BUILD % count],
             blob_value(samples.at, samples.size), (choice & INLINED) != 0);
}

static void analyse_set(void *context) {
  const span *input = context;
  unsigned choice = (unsigned char)input->at[0];
  size_t size = input->size - 1;
  uint8_t *bytes = memcpy(mem_alloc(size, 1), input->at + 1, size);
  if (size >= ENTRIES_AT && !(choice & KEEP_CHECKSUM)) {
    uint64_t checksum = lzma_crc64(bytes + ENTRIES_AT, size - ENTRIES_AT, 0);
    memcpy(bytes + CHECKSUM_AT, &checksum, sizeof checksum);
  }
  span set =
      choice & BUILD ? built_from(reader_of(bytes, size, false)) : (span){(char *)bytes, size};
  read_analysis(choice, set);
}

static void run_sample_set(const target *self, span input) {
  (void)self;
  if (input.size) run_in_region(analyse_set, &input, 1U << FAIL_USAGE);
}

// ---- Selections: a byte that picks the analysis, then a key and a value on each line -----------

static void analyse_selection(void *context) {
  const span *input = context;
  unsigned choice = (unsigned char)input->at[0];
  char *rest = mem_printf("%.*s", (int)input->size - 1, input->at + 1);
  if (utf8_prefix(rest, strlen(rest)) < strlen(rest)) return;
  selection chosen = {0};
  for (char *value; (value = strsep(&rest, "\n"));) {
    const char *key = strsep(&value, " ");
    if (value && strcmp(key, "samples") != 0) selection_add(&chosen, term_key_named(key), value);
  }
  read_analysis(choice, selection_encode(&chosen));
}

static void run_selection(const target *self, span input) {
  (void)self;
  if (input.size) run_in_region(analyse_selection, &input, 1U << FAIL_USAGE);
}

const target TARGETS[] = {
    {"spe", run_trace, "perf", NULL, "symbols=none"},
    {"aux", run_trace, "perf", NULL, NULL},
    {"jitdump", run_trace, "jitdump", "jit-100.dump", NULL},
    {"maps", run_trace, "perf_map", "perf-100.map", "kallsyms=perf-100.map"},
    {"source_map", run_trace, "v8", "app.js.map", NULL},
    {"script", run_trace, "v8", "app.js", NULL},
    {"unwind", run_trace, "perf", "side", NULL},
    {"dwarf", run_trace, "perf", "side", NULL},
    {"log", run_trace, "perfetto", "log.csv", "slices=log.csv"},
    {.name = "selection", run_selection},
    {.name = "options", run_options},
    {.name = "sample_set", run_sample_set},
    {0},
};
