#include "analysis/export/folded.h"

#include "analysis/heaviest.h"

enum { MAX_STACK_TEXT = 1000 * 1000 * 1000 };  // SQLite's own limit, unless built otherwise.

void folded_name(text *out, const char *name) {
  out->count = 0;
  text_puts(out, name);
  for (char *at = out->items; *at; at++) {
    if (*at == ';') *at = ':';
    if ((uint8_t)*at < ' ') *at = ' ';
  }
}

// Functions as folded stacks write them.
typedef struct {
  const char **by_function;  // Pooled.
  uint32_t *keys;  // By function: the first by name that is written the same. NULL if none is.
} labels;

static labels make_labels(const code_table *code) {
  size_t count = code->functions.count;
  labels made = {(const char **)mem_alloc(count, sizeof *made.by_function),
                 mem_alloc(count, sizeof *made.keys)};
  uint32_t *by_rank = mem_alloc(count, sizeof *by_rank), ranked = 0;
  for (uint32_t id = 0; id < count; id++) {
    if (code->functions.items[id].rank != NO_ID)
      by_rank[code->functions.items[id].rank] = id, ranked++;
  }
  strings pool = {0};
  id_vec firsts = {0};
  text label = {0};
  for (uint32_t rank = 0; rank < ranked; rank++) {
    checkpoint_at(rank);
    uint32_t id = by_rank[rank];
    folded_name(&label, code->functions.items[id].name);
    made.by_function[id] = intern_raw(&pool, label.items, label.count);
    if (firsts.count < pool.all.count) vec_push(&firsts, id);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each label has a first.
    made.keys[id] = firsts.items[string_id(made.by_function[id])];
  }
  if (firsts.count == ranked) mem_free(made.keys), made.keys = NULL;
  vec_free(&firsts);
  mem_free(by_rank);
  return made;
}

static void add_folded_rows(folded_rows *rows, const char *event, const call_tree *tree,
                            const labels *known, folded_writer *writer) {
  const call_node *nodes = tree->nodes.items;
  folded_frame *frames = mem_resize(NULL, tree->nodes.count, sizeof *frames);
  pair_vec order = {0};
  for (size_t i = 1; i < tree->nodes.count; i++) {
    checkpoint_at(i);
    const folded_frame *caller = nodes[i].parent ? &frames[nodes[i].parent] : NULL;
    const char *label = known->by_function[nodes[i].key];
    size_t start = nodes[i].parent ? frames[nodes[i].parent].end + 1 : 0;
    frames[i] = (folded_frame){caller, label, start + string_size(label)};
    if (call_node_ends_stacks(&nodes[i]) || !nodes[i].children) vec_push(&order, (pair){0, i});
  }
  HEAVIEST_FIRST(&order, nodes, self.weight);
  vec_reserve(rows, rows->count + order.count);
  for (size_t i = 0; i < order.count; i++) {
    checkpoint_at(i);
    size_t id = order.items[i].value;
    vec_push(rows, (folded_row){event, &frames[id], writer, nodes[id].self});
  }
  vec_free(&order);
}

folded_rows folded_stacks(const summary *s, tree_view view) {
  folded_rows rows = {0};
  labels known = make_labels(&s->code);
  view.keys = known.keys;
  // Text that starts in the rows' region also grows there.
  folded_writer *writer = mem_alloc(1, sizeof *writer);
  vec_reserve(&writer->stack, 1);
  call_tree tree = {0};
  size_t at = 0;
  for (const event_part *part; (part = summary_next_part(s, &at));) {
    call_tree_make(&tree, s, part, &view);
    add_folded_rows(&rows, part_event(s, part)->name, &tree, &known, writer);
  }
  call_tree_free(&tree);
  mem_free(known.keys);
  mem_free((void *)known.by_function);
  return rows;
}

span folded_text(const folded_row *row) {
  if (row->leaf->end > MAX_STACK_TEXT) {
    fail(FAIL_USAGE, "a folded stack is over the limit of %d bytes", MAX_STACK_TEXT);
  }
  folded_writer *w = row->writer;
  const folded_frame *written = w->leaf;
  w->leaf = NULL;  // In case of an interruption.
  vec_reserve(&w->stack, row->leaf->end + 1);
  size_t steps = 0;
  // Both stacks are followed up to the first frame that they share.
  for (const folded_frame *f = row->leaf; f && f != written;) {
    checkpoint_at(++steps);
    if (written && written->end > f->end) {
      written = written->caller;
      continue;
    }
    size_t start = f->caller ? f->caller->end + 1 : 0;
    memcpy(w->stack.items + start, f->label, f->end - start);
    if (start) w->stack.items[start - 1] = ';';
    f = f->caller;
  }
  w->leaf = row->leaf;
  return (span){w->stack.items, row->leaf->end};
}
