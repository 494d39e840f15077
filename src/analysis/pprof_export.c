// Writes profile.proto. Packed messages that follow one another are read as one, so each sample,
// location and string is packed as a Profile of its own and compressed as it comes.
#include <zlib.h>

#include "analysis/export.h"
#include "pprof.pb-c.h"

enum {
  BATCH_BYTES = 1 << 16,
  GZIP_WINDOW_BITS = 16 + MAX_WBITS,
  DEFAULT_MEMORY_LEVEL = 8,
};

typedef struct {
  trace *trace;
  const catalog *catalog;
  bool inlined;
  z_stream *stream;
  byte_vec packed, compressed;
  // From what the trace calls a thing to its number in the profile.
  map string_ids, mapping_ids, function_ids, location_ids;
  VEC(Pprof__Line) lines;
  VEC(Pprof__Line *) line_pointers;
} writer;

static void end_stream(void *stream) { deflateEnd(stream); }

static void compress_packed(writer *w, int flush) {
  size_t done = 0;
  do {
    checkpoint();
    size_t size = min_u64(w->packed.count - done, BATCH_BYTES);
    w->stream->next_in = w->packed.items + done;
    w->stream->avail_in = (uInt)size;
    done += size;
    do {
      vec_reserve(&w->compressed, w->compressed.count + BATCH_BYTES);
      w->stream->next_out = w->compressed.items + w->compressed.count;
      w->stream->avail_out = BATCH_BYTES;
      deflate(w->stream, done == w->packed.count ? flush : Z_NO_FLUSH);
      w->compressed.count += BATCH_BYTES - w->stream->avail_out;
    } while (w->stream->avail_out == 0);
  } while (done < w->packed.count);
  w->packed.count = 0;
}

static void put(writer *w, const Pprof__Profile *part) {
  vec_reserve(&w->packed, w->packed.count + pprof__profile__get_packed_size(part));
  w->packed.count += pprof__profile__pack(part, w->packed.items + w->packed.count);
  if (w->packed.count >= BATCH_BYTES) compress_packed(w, Z_NO_FLUSH);
}

// Writes one entry of a repeated field.
#define PUT_ENTRY(w, field, entry)               \
  do {                                           \
    Pprof__Profile part_ = PPROF__PROFILE__INIT; \
    __typeof__(*part_.field) entry_ = (entry);   \
    part_.n_##field = 1;                         \
    part_.field = &entry_;                       \
    put(w, &part_);                              \
  } while (0)

// Numbers keys from 1 as they come. Returns true if this one is new.
static bool number(map *ids, uint64_t a, uint64_t b, uint64_t *id) {
  uint32_t *slot = map_slot(ids, a, b);
  bool added = *slot == NO_ID;
  if (added) *slot = (uint32_t)ids->count;
  *id = *slot;
  return added;
}

static int64_t string_index(writer *w, const char *string) {
  uint64_t id = 0;
  if (string && *string && number(&w->string_ids, (uintptr_t)string, 0, &id)) {
    PUT_ENTRY(w, string_table, (char *)string);
  }
  return (int64_t)id;
}

static uint64_t mapping_number(writer *w, uint32_t mapping_id) {
  Pprof__Mapping out = PPROF__MAPPING__INIT;
  if (!number(&w->mapping_ids, mapping_id, 0, &out.id)) return out.id;
  const mapping *m = &w->trace->stacks.mappings.items[mapping_id];
  out.memory_start = m->start;
  out.memory_limit = m->end;
  out.file_offset = m->exact_offset;
  out.filename = string_index(w, m->name);
  if (m->binary != NO_ID) {
    out.build_id = string_index(w, w->trace->binaries.all.items[m->binary]->build_id);
  }
  out.has_functions = true;
  out.has_filenames = out.has_line_numbers = out.has_inline_frames = w->inlined;
  PUT_ENTRY(w, mapping, &out);
  return out.id;
}

static void add_line(writer *w, const place *p) {
  Pprof__Function out = PPROF__FUNCTION__INIT;
  if (number(&w->function_ids, p->function, (uintptr_t)p->file, &out.id)) {
    out.name = string_index(w, w->catalog->functions.items[p->function].name);
    out.filename = string_index(w, p->file);
    PUT_ENTRY(w, function, &out);
  }
  Pprof__Line line = PPROF__LINE__INIT;
  line.function_id = out.id;
  line.line = p->line == NO_VALUE ? 0 : p->line;
  vec_push(&w->lines, line);
}

static uint64_t run_time_address(const mapping *m, uint64_t rel_pc) {
  if (m->pc_kind == PC_IMAGE_OFFSET) return m->start + rel_pc;
  return mapping_address(m, m->pc_kind == PC_ELF_ADDRESS ? rel_pc - m->load_bias : rel_pc);
}

static uint64_t location_number(writer *w, uint32_t frame_id) {
  Pprof__Location out = PPROF__LOCATION__INIT;
  if (!number(&w->location_ids, frame_id, 0, &out.id)) return out.id;
  const frame *f = &w->trace->stacks.frames.items[frame_id];
  out.address = f->rel_pc;
  if (f->mapping != NO_ID) {
    out.mapping_id = mapping_number(w, f->mapping);
    out.address = run_time_address(&w->trace->stacks.mappings.items[f->mapping], f->rel_pc);
  }
  const catalog *c = w->catalog;
  w->lines.count = w->line_pointers.count = 0;
  if (w->inlined) {
    for (size_t i = c->chain_starts.items[frame_id]; i < c->chain_starts.items[frame_id + 1]; i++) {
      add_line(w, &c->places.items[c->chain_places.items[i]]);
    }
  } else {
    add_line(w, &(place){NULL, NO_VALUE, c->frame_functions.items[frame_id]});
  }
  for (size_t i = 0; i < w->lines.count; i++) vec_push(&w->line_pointers, &w->lines.items[i]);
  out.n_line = w->lines.count;
  out.line = w->line_pointers.items;
  PUT_ENTRY(w, location, &out);
  return out.id;
}

static int64_t put_sample_type(writer *w, const char *name, const char *unit) {
  Pprof__ValueType out = PPROF__VALUE_TYPE__INIT;
  out.type = string_index(w, name);
  out.unit = string_index(w, unit);
  PUT_ENTRY(w, sample_type, &out);
  return out.type;
}

static void put_header(writer *w, const cost_tree *tree) {
  PUT_ENTRY(w, string_table, "");
  const char *event = tree->event && *tree->event ? tree->event : "weight";
  // pprof picks a type by its name, so the two must differ.
  put_sample_type(w, strcmp(event, "samples") ? "samples" : "sample_rows", "count");
  Pprof__Profile part = PPROF__PROFILE__INIT;
  part.default_sample_type = put_sample_type(w, event, tree->unit ? tree->unit : "count");
  put(w, &part);
}

static void put_samples(writer *w, const cost_tree *tree) {
  // Filled from its end, so that the path to a node reads leaf first.
  uint64_t *stack = mem_resize(NULL, MAX_STACK_DEPTH, sizeof *stack);
  for (tree_walk walk = walk_start(tree); walk_step(&walk);) {
    if (!walk.entered) continue;
    const tree_node *node = &tree->nodes.items[walk.node];
    uint64_t *leaf = stack + MAX_STACK_DEPTH - walk.path.count;
    *leaf = location_number(w, node->key);
    if (!node->self) continue;
    tally self = tree->selves.items[node->self];
    int64_t values[] = {self.samples, self.weight};
    Pprof__Sample out = PPROF__SAMPLE__INIT;
    out.n_location_id = walk.path.count;
    out.location_id = leaf;
    out.n_value = COUNT_OF(values);
    out.value = values;
    PUT_ENTRY(w, sample, &out);
  }
  mem_free(stack);
}

static span write_profile(writer *w, const cost_tree *tree) {
  deflateReset(w->stream);
  w->compressed.count = 0;
  put_header(w, tree);
  put_samples(w, tree);
  compress_packed(w, Z_FINISH);
  map_free(&w->string_ids);
  map_free(&w->mapping_ids);
  map_free(&w->function_ids);
  map_free(&w->location_ids);
  size_t size = w->compressed.count;
  return (span){memcpy(mem_resize(NULL, size, 1), w->compressed.items, size), size};
}

documents pprof_profiles(trace *t, const question *q) {
  writer w = {.trace = t, .catalog = catalog_of(t), .inlined = q->inlined};
  w.stream = mem_alloc_owner(sizeof *w.stream, end_stream);
  if (deflateInit2(w.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    fail_memory();
  }
  documents profiles = {0};
  trees *all = trees_open(t, q, BY_FRAME);
  for (const cost_tree *tree; (tree = trees_next(all));) {
    document made = {tree->event, write_profile(&w, tree)};
    vec_push(&profiles, made);
  }
  mem_free(w.stream);
  vec_free(&w.packed);
  vec_free(&w.compressed);
  return profiles;
}
