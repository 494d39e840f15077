// Writes profile.proto. Packed messages that follow one another are read as one, so each sample,
// location and string is packed as a Profile of its own and compressed as it comes.
#include <zlib.h>

#include "analysis/export/export.h"
#include "pprof.pb-c.h"

enum {
  BATCH_BYTES = 1 << 16,
  GZIP_WINDOW_BITS = 16 + MAX_WBITS,
  DEFAULT_MEMORY_LEVEL = 8,
};

typedef struct {
  uint32_t id, locations;
  bool has_lines, has_unnamed;
} used_mapping;

typedef struct {
  const code_table *code;
  z_stream *stream;
  byte_vec packed, compressed;
  // From what the trace calls a thing to its number in the profile.
  map string_ids, mapping_ids, function_ids;
  // Locations are counted through all profiles. Most have nothing inlined, and go by their place.
  uint32_t locations, earlier_locations;
  id_vec lone_locations;
  map location_ids;
  strings texts;               // Equal ones are one entry, wherever they are from.
  VEC(used_mapping) mappings;  // By number, less one.
  u64_vec stack;               // Location numbers, leaf first.
  VEC(Pprof__Line) lines;
  VEC(Pprof__Line *) line_pointers;
  privacy privacy;
  VEC(Pprof__Label) labels;  // Of the samples at hand.
  VEC(Pprof__Label *) label_pointers;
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
      w->stream->next_out = vec_end(&w->compressed);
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
  if (!string || !*string) return 0;
  if (number(&w->string_ids, (uintptr_t)intern_raw(&w->texts, string, strlen(string)), 0, &id)) {
    PUT_ENTRY(w, string_table, (char *)string);
  }
  return (int64_t)id;
}

static uint64_t mapping_number(writer *w, uint32_t mapping_id, bool has_lines, bool is_unnamed) {
  uint64_t id;
  if (number(&w->mapping_ids, mapping_id, 0, &id))
    vec_push(&w->mappings, (used_mapping){.id = mapping_id});
  w->mappings.items[id - 1].locations++;
  w->mappings.items[id - 1].has_lines |= has_lines;
  w->mappings.items[id - 1].has_unnamed |= is_unnamed;
  return id;
}

static const code_mapping *used(const writer *w, size_t index) {
  return &w->code->mappings.items[w->mappings.items[index].id];
}

static void put_mapping(writer *w, size_t index) {
  Pprof__Mapping out = PPROF__MAPPING__INIT;
  const mapping *m = &used(w, index)->mapping;
  out.id = index + 1;
  out.memory_start = m->start;
  out.memory_limit = m->end;
  out.file_offset = m->exact_offset;
  out.filename = string_index(w, m->name);
  out.build_id = string_index(w, used(w, index)->build_id);
  // pprof looks nothing up in a mapping that has any of these.
  out.has_functions = !w->mappings.items[index].has_unnamed;
  out.has_filenames = out.has_line_numbers = out.has_inline_frames =
      out.has_functions && w->mappings.items[index].has_lines;
  PUT_ENTRY(w, mapping, &out);
}

// pprof takes the first for the main binary: here the program that has the most locations.
static void put_mappings(writer *w) {
  size_t first = 0;
  for (size_t i = 0, most = 0; i < w->mappings.count; i++) {
    if (w->mappings.items[i].locations <= most || !used(w, i)->is_program) continue;
    most = w->mappings.items[first = i].locations;
  }
  for (size_t i = 0; i < w->mappings.count; i++) put_mapping(w, (first + i) % w->mappings.count);
  vec_free(&w->mappings);
}

static void add_line(writer *w, const code_place *p) {
  const function *f = &w->code->functions.items[p->function];
  Pprof__Function out = PPROF__FUNCTION__INIT;
  if (number(&w->function_ids, p->function, (uint64_t)p->start_line << 32 | string_id(p->file),
             &out.id)) {
    out.name = string_index(w, f->name);
    out.filename = string_index(w, p->file ? p->file : f->defined_in);
    out.start_line = p->start_line ? p->start_line : f->start_line;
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

// That of a node, and of the nodes above it up to the function that they were inlined into. Moves
// `node` past them.
static uint64_t location_number(writer *w, const call_node *nodes, uint32_t *node) {
  Pprof__Location out = PPROF__LOCATION__INIT;
  uint32_t innermost = *node;
  uint64_t hash = 0;
  for (; nodes[*node].inlined && nodes[*node].parent; *node = nodes[*node].parent) {
    hash = hash_pair(hash, nodes[nodes[*node].parent].key);
  }
  uint32_t *known = *node == innermost ? &w->lone_locations.items[nodes[innermost].key]
                                       : map_slot(&w->location_ids, hash, nodes[innermost].key);
  *node = nodes[*node].parent;
  if (*known != NO_ID && *known > w->earlier_locations) return *known - w->earlier_locations;
  *known = ++w->locations;
  out.id = *known - w->earlier_locations;
  const code_place *place = &w->code->places.items[nodes[innermost].key];
  // It gets no line, so that its binary can name it later.
  bool is_unnamed = w->code->functions.items[place->function].is_unnamed &&
                    nodes[innermost].parent == *node && !place->file;
  out.address = place->rel_pc;
  if (place->mapping != NO_ID) {
    out.mapping_id = mapping_number(w, place->mapping, place->line != NO_VALUE, is_unnamed);
    out.address = run_time_address(&w->code->mappings.items[place->mapping].mapping, place->rel_pc);
  }
  w->lines.count = w->line_pointers.count = 0;
  for (uint32_t at = innermost; !is_unnamed && at != *node; at = nodes[at].parent) {
    add_line(w, &w->code->places.items[nodes[at].key]);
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

static void put_header(writer *w, const summed_event *event) {
  PUT_ENTRY(w, string_table, "");
  const char *name = event->name && *event->name ? event->name : "weight";
  // pprof picks a type by its name, so the two must differ.
  put_sample_type(w, strcmp(name, "samples") ? "samples" : "sample_rows", "count");
  Pprof__Profile part = PPROF__PROFILE__INIT;
  part.default_sample_type =
      put_sample_type(w, name, event->measure.unit ? event->measure.unit : "count");
  put(w, &part);
}

static void take_labels(writer *w, const cost_labels *given) {
  w->labels.count = w->label_pointers.count = 0;
  for (size_t i = 0; i < given->count; i++) {
    const cost_label *label = &given->items[i];
    if (privacy_hides_key(w->privacy, label->key)) continue;
    Pprof__Label out = PPROF__LABEL__INIT;
    out.key = string_index(w, label->key);
    out.str = string_index(w, label->text);
    out.num_unit = string_index(w, label->unit);
    if (!label->text) {
      out.number_case = PPROF__LABEL__NUMBER_NUM;
      out.num = label->number;
    }
    vec_push(&w->labels, out);
  }
  for (size_t i = 0; i < w->labels.count; i++) vec_push(&w->label_pointers, &w->labels.items[i]);
}

static void put_samples(writer *w, const call_tree *tree) {
  const call_node *nodes = tree->nodes.items;
  // By node: its location, and the node that called that.
  struct {
    uint32_t location, caller;
  } *steps = mem_alloc_gradually(tree->nodes.count, sizeof *steps);
  for (uint32_t i = 1; i < tree->nodes.count; i++) {
    checkpoint_at(i);
    if (!call_node_ends_stacks(&nodes[i])) continue;
    w->stack.count = 0;
    for (uint32_t at = i; at; at = steps[at].caller) {
      if (!steps[at].location) {
        steps[at].caller = at;
        steps[at].location = (uint32_t)location_number(w, nodes, &steps[at].caller);
      }
      vec_push(&w->stack, steps[at].location);
    }
    int64_t values[] = {nodes[i].self.samples, nodes[i].self.weight};
    Pprof__Sample out = PPROF__SAMPLE__INIT;
    out.n_location_id = w->stack.count;
    out.location_id = w->stack.items;
    out.n_value = COUNT_OF(values);
    out.value = values;
    out.n_label = w->labels.count;
    out.label = w->label_pointers.items;
    PUT_ENTRY(w, sample, &out);
  }
  mem_free(steps);
}

static void start_profile(writer *w, const summed_event *event) {
  deflateReset(w->stream);
  w->compressed = (byte_vec){0};  // The last profile keeps its own.
  w->earlier_locations = w->locations;
  put_header(w, event);
}

static span end_profile(writer *w) {
  put_mappings(w);
  compress_packed(w, Z_FINISH);
  map_free(&w->string_ids);
  map_free(&w->mapping_ids);
  map_free(&w->function_ids);
  map_free(&w->location_ids);
  return (span){mem_resize(w->compressed.items, w->compressed.count, 1), w->compressed.count};
}

documents pprof_profiles(const summary *s, privacy level) {
  writer w = {.code = &s->code, .privacy = level};
  w.stream = mem_alloc_owner(sizeof *w.stream, end_stream);
  if (deflateInit2(w.stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    fail_memory();
  }
  vec_fill_to(&w.lone_locations, s->code.places.count, 0xff);
  documents profiles = {0};
  call_tree tree = {0};
  size_t at = 0;
  for (const event_part *part = summary_next_part(s, &at); part;) {
    const summed_event *event = part_event(s, part);
    start_profile(&w, event);
    for (; part && part_event(s, part) == event; part = summary_next_part(s, &at)) {
      call_tree_make(&tree, s, part, &(tree_view){0});
      take_labels(&w, &part->labels);
      put_samples(&w, &tree);
    }
    document made = {event->name, end_profile(&w)};
    vec_push(&profiles, made);
  }
  call_tree_free(&tree);
  mem_free(w.stream);
  vec_free(&w.lone_locations);
  vec_free(&w.stack);
  vec_free(&w.packed);
  return profiles;
}
