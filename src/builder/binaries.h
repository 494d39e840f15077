// What an importer tells of its binaries beyond binaries_add(), and what it may ask of them.
#ifndef BUILDER_BINARIES_H
#define BUILDER_BINARIES_H

#include "builder/builder.h"

// ---- Which file ran ----

// The binary for a mapping of `id` at `ts`, whose file had that device, inode and generation.
// Another file at the same path is another binary.
uint32_t binaries_of_file(builder *b, uint32_t id, mapped_file seen, int64_t ts);

// After the last record. The recorder has read one build id for each path as it ended, so the files
// that lay there before lose it. Returns whether any has.
bool binaries_settle(builder *b);

// Whether that, or a later record, may yet change how stacks are unwound.
static inline bool binaries_may_change(const builder *b) {
  return b->profile->late_symbols || b->profile->binaries.has_doubted;
}

// Any record may bring build ids or symbols.
static inline void binaries_expect_late_symbols(builder *b) { b->profile->late_symbols = true; }

static inline size_t binaries_count(const builder *b) { return b->profile->binaries.all.count; }

// ---- Names ----

static inline void binaries_set_name_style(builder *b, name_style style) {
  b->profile->recorder_names = style;
}

// The first is the one that kallsyms describes.
static inline void binaries_offer_kernel(builder *b, binary *kernel) {
  if (!b->profile->binaries.kernel) b->profile->binaries.kernel = kernel;
}

static inline void binaries_set_kallsyms(builder *b, extent lines) {
  b->profile->binaries.kallsyms = lines;
}

// From the trace or from an option.
static inline bool binaries_have_kallsyms(const builder *b) {
  return b->profile->options->kallsyms || b->profile->binaries.kallsyms.source;
}

// These two take a mapping that has a binary. The second says that its names do not depend on where
// it lies.
static inline bool mapping_has_no_names(const builder *b, const mapping *m) {
  const binary *mapped = binary_at(b, m->binary);
  return mapped->kind == BINARY_NO_FILE && !mapped->embedded.table.symbols.count;
}

static inline bool mapping_names_go_by_offset(const builder *b, const mapping *m) {
  const binary *mapped = binary_at(b, m->binary);
  return mapped->kind == BINARY_USER && m->pc_kind == PC_FILE_OFFSET &&
         (!mapped->embedded.table.symbols.count || mapped->embedded.base != EMBEDDED_ABSOLUTE);
}

// As mapping_function_span().
static inline void mapping_span_of_name(builder *b, const mapping *m, uint64_t rel_pc,
                                        uint64_t *first, uint64_t *end) {
  mapping_function_span(b->profile, m, rel_pc, first, end);
}

// ---- Use, for symbol_file ----

// For code that gets no frame. `mapping_id` may be NO_ID. Interruptible.
static inline void mapping_note_use(builder *b, uint32_t mapping_id, uint64_t rel_pc) {
  symbol_report_note(b->profile, mapping_id, rel_pc);
}

static inline void binaries_use_all(builder *b) { b->profile->binaries.all_in_use = true; }

// ---- Reading lines ahead, as in profile/names.h ----

static inline void mapping_foresee_lines(builder *b, uint32_t mapping_id, uint64_t rel_pc) {
  mapping_expect_lines(b->profile, mapping_id, rel_pc);
}

static inline void binaries_read_foreseen_lines(builder *b) { read_expected_lines(b->profile); }

// ---- Code, as in profile/mapped.h ----

static inline binary *builder_locate_binary(builder *b, uint32_t id) {
  return binary_locate(b->profile, id);
}

static inline size_t builder_read_code(builder *b, const mapping *m, const file *image,
                                       uint64_t address, void *into, size_t size) {
  return mapping_read(b->profile, m, image, address, into, size);
}

#endif
