#include "symbols/report.h"

#include "symbols/kallsyms.h"

enum { UNUSED, NAMED_BY_TRACE, NEEDS_NAMES };

symbol_report *symbol_report_of(trace *t) {
  static const char KEY;
  return trace_part(t, &KEY, sizeof(symbol_report));
}

static void mark_use(trace *t, symbol_report *report) {
  const stacks *s = &t->stacks;
  vec_fill_to(&report->use, t->binaries.all.count, UNUSED);
  for (size_t i = 0; t->binaries.all_in_use && i < s->mappings.count; i++) {
    uint32_t id = s->mappings.items[i].binary;
    if (id != NO_ID && t->binaries.all.items[id]->kind != BINARY_NO_FILE)
      report->use.items[id] = NEEDS_NAMES;
  }
  for (size_t i = 0; i < s->frames.count; i++) {
    const frame *f = &s->frames.items[i];
    uint32_t id = f->mapping == NO_ID ? NO_ID : s->mappings.items[f->mapping].binary;
    if (id == NO_ID || report->use.items[id] == NEEDS_NAMES) continue;
    bool has_lines = f->notes != NO_ID && s->notes.items[f->notes].line_count;
    report->use.items[id] =
        (f->name && !f->looked_up && !f->placeholder) || has_lines ? NAMED_BY_TRACE : NEEDS_NAMES;
  }
}

static void describe_file(trace *t, binary *b, symbol_file_row *row) {
  row->path = intern_string(&t->strings, b->debug.path ? b->debug.path : b->image.path);
  row->status = "found";
  if (!b->image.path) {
    row->detail = "a debug file only: no code to unwind or decode";
  } else if (b->debug.path) {
    row->detail =
        b->debug.layout.has_dwarf ? "symbols and DWARF" : "symbols, but no DWARF for lines";
  } else {
    row->detail = "stripped: only exported functions and any MiniDebugInfo have names";
    const symtab *table = binary_file_symbols(b);
    size_t i = 0;
    while (i < table->symbols.count && !table->symbols.items[i].name) i++;
    if (i < table->symbols.count) return;
    row->status = "no_symbols";
    row->detail = "stripped, and no debug file was found";
  }
}

// Returns whether kallsyms names the binary. If not, it may say why in the row.
static bool describe_kallsyms(trace *t, const binary *b, symbol_file_row *row) {
  if (b->kind != BINARY_KERNEL && b->kind != BINARY_MODULE) return false;
  const kallsyms *k = kallsyms_of(t);
  row->detail = k->refusal;
  if (!k->table.symbols.count) return false;
  if (b->kind == BINARY_MODULE && k->slide) {
    row->detail = "kallsyms is from another boot, in which modules lay elsewhere";
    return false;
  }
  *row =
      (symbol_file_row){b->name, b->build_id, k->path, k->path ? "found" : "embedded", "kallsyms"};
  return true;
}

static void describe_absence(trace *t, const binary *b, symbol_file_row *row) {
  if (b->kind == BINARY_NO_FILE) {
    row->status = "no_file";
    row->detail = "memory without a file; JIT code needs a jitdump or a perf map";
  } else if (t->options.no_symbols && !row->detail) {
    row->status = "disabled";
    row->detail = "symbols='none'";
  } else {
    row->status = b->mismatch ? "build_id_mismatch" : "not_found";
    if (b->mismatch || !row->detail) row->detail = b->refusal;
    if (!row->detail) row->detail = "no such file here; name its folder in symbols='dir'";
    stats_count(&t->stats, b->mismatch ? STAT_binary_build_id_mismatch : STAT_binary_not_found,
                NO_OFFSET);
  }
}

static symbol_file_row describe(trace *t, uint32_t id, bool named_by_trace) {
  binary *b = binary_locate(t, id);
  symbol_file_row row = {b->name, b->build_id, NULL, NULL, NULL};
  bool has_file = b->image.path || b->debug.path;
  bool embedded = named_by_trace || b->embedded.table.symbols.count;
  if ((t->options.kallsyms || (!has_file && !embedded)) && describe_kallsyms(t, b, &row))
    return row;
  if (has_file) {
    describe_file(t, b, &row);
  } else if (embedded) {
    row.status = "embedded";
    row.detail = b->refusal ? intern_printf(&t->strings, "the trace has its names; %s", b->refusal)
                            : "the trace has its names";
  } else {
    describe_absence(t, b, &row);
  }
  return row;
}

bool symbol_report_step(trace *t) {
  symbol_report *report = symbol_report_of(t);
  if (report->complete) return false;
  trace_finish_stacks(t);
  if (!report->use.count) mark_use(t, report);
  for (; report->next_binary < report->use.count; report->next_binary++) {
    uint8_t use = report->use.items[report->next_binary];
    if (use == UNUSED) continue;
    checkpoint();
    symbol_file_row row = describe(t, (uint32_t)report->next_binary, use == NAMED_BY_TRACE);
    vec_push(&report->rows, row);
  }
  vec_append(&report->rows, t->side_files.items, t->side_files.count);
  return report->complete = true;
}
