// Cursors over stored and computed tables. Unless an order is asked for, rows come by id. An index
// only speeds that up, so a result never depends on whether one has been built.
#include "cursor.h"

enum {
  CHECKPOINT_ROWS = 256,
  GATHER_SHARE = 8,  // A range of more than one row in this many is scanned.
  MASK_BITS = 64,
};

static void free_memory(chore *self) {
  cursor_memory *memory = (cursor_memory *)self;
  rowset_release(memory->result);
  vec_free(&memory->scratch);
  vec_free(&memory->sought);
  vec_free(&memory->gathered);
  mem_free(memory->stream_state);
  mem_free(memory);
}

cursor_memory *cursor_own_memory(cursor *c) {
  if (!c->memory) {
    c->memory = mem_alloc(1, sizeof *c->memory);
    c->memory->freeing.run = free_memory;
  }
  return c->memory;
}

static void note_rows(cursor *c) {
  c->known = *rowset_rows(c->set);
  c->complete = c->set->complete;
}

static bool is_free(const cursor *c, int index) {
  return index < MASK_BITS && c->free_columns >> index & 1;
}

static void settle(cursor *c, int index) {
  if (is_free(c, index)) return;
  if (rowset_settle(c->set, index) && index < MASK_BITS) c->free_columns |= UINT64_C(1) << index;
  note_rows(c);
}

static void walk(cursor *c, const pair *entries, uint64_t first, uint64_t end, bool testing) {
  c->entries = entries;
  c->first = first;
  c->end = end;
  c->testing = testing;
}

static void walk_rowids(cursor *c) {
  const bounds *b = &c->selected.rowid;
  walk(c, NULL, b->least > 0 ? (uint64_t)b->least : 0, b->most < 0 ? 0 : (uint64_t)b->most + 1,
       false);
}

// Moves to the next place, unless it is a row that is not known to exist.
static bool take(cursor *c) {
  if (!c->entries && c->complete) c->end = min_u64(c->end, c->known.count);
  c->at_end = c->first >= c->end;
  if (c->at_end) return true;
  uint64_t place = c->selected.descending ? c->end - 1 : c->first;
  if (!c->entries && place >= c->known.count) return false;
  c->id = c->entries ? c->entries[place].value : place;
  if (c->selected.descending) {
    c->end--;
  } else {
    c->first++;
  }
  return true;
}

bool cursor_step(cursor *c) { return !c->testing && take(c); }

static void take_locked(cursor *c) {
  while (!take(c)) {
    rowset_has_row(c->set, c->selected.descending ? c->end - 1 : c->first);
    note_rows(c);
  }
}

void cursor_step_locked(void *context) {
  cursor *c = context;
  take_locked(c);
  if (!c->testing) return;
  int key = c->selected.key;
  uint64_t *scanned = &c->set->indexes[key].scanned;
  for (settle(c, key); !c->at_end; take_locked(c)) {
    value v = rows_read(c->trace, rowset_rows(c->set), &c->table->columns[key], c->id, NULL);
    if (++*scanned % CHECKPOINT_ROWS == 0) checkpoint();
    if (bounds_admit(&c->selected.key_bounds, v)) return;
  }
}

// Uses `c->index`, unless it has the rows in another order than the wanted one.
static bool walk_index(cursor *c) {
  const bounds *b = &c->selected.key_bounds;
  size_t first, end;
  index_search(c->index, b, &first, &end);
  walk(c, c->index->entries.items, first, end, false);
  return c->selected.key_order || c->index->is_row_order || b->text || b->least >= b->most;
}

// Puts the walked entries in row order.
static void gather(cursor *c) {
  pair_vec *gathered = &cursor_own_memory(c)->gathered;
  gathered->count = 0;
  vec_reserve(gathered, 1);
  for (uint64_t i = c->first; i < c->end; i++) {
    vec_push(gathered, (pair){c->entries[i].value, c->entries[i].value});
  }
  sort_pairs(gathered, NULL);
  walk(c, gathered->items, 0, gathered->count, false);
}

static void walk_rising_column(cursor *c, const column *key) {
  const bounds *b = &c->selected.key_bounds;
  uint64_t first = 0, end = 0;
  if (b->least <= b->most) {
    first = key->first_row(c->trace, b->least);
    end = b->most == INT64_MAX ? UINT64_MAX : key->first_row(c->trace, b->most + 1);
  }
  walk(c, NULL, first, end, false);
}

static void walk_testing(cursor *c) {
  bounds *b = &c->selected.key_bounds;
  if (b->text) {
    text *sought = &cursor_own_memory(c)->sought;
    sought->count = 0;
    text_puts(sought, b->text);
    b->text = sought->items;
  }
  walk(c, NULL, 0, UINT64_MAX, true);
}

static bool needs_key(const selection *s) {
  return s->key >= 0 && (s->key_order || s->key_bounds.narrowed);
}

static void walk_key(cursor *c) {
  const selection *s = &c->selected;
  const column *key = &c->table->columns[s->key];
  const column_index *index = &c->set->indexes[s->key];
  if (key->first_row) {
    walk_rising_column(c, key);
  } else if (!s->key_order && !s->key_bounds.null && s->key_bounds.least > s->key_bounds.most) {
    walk(c, NULL, 0, 0, false);
  } else if (!s->key_order && !index->built && index->scanned < max_u64(c->known.count, 1)) {
    walk_testing(c);  // Lazy, and cheaper for a question that is asked once.
  } else {
    c->index = rowset_index(c->set, s->key);
    c->indexed_column = s->key;
    note_rows(c);
    if (walk_index(c)) return;
    if (c->end - c->first > c->known.count / GATHER_SHARE) {
      walk_testing(c);
    } else {
      gather(c);
    }
  }
}

bool cursor_start(cursor *c) {
  if (c->table->lock_free) {
    c->known = c->table->stored(c->trace);
    c->complete = true;
    c->free_columns = UINT64_MAX;
  } else if (!c->set || !rowset_is_for(c->set, c->selected.arguments)) {
    return false;
  }
  if (!needs_key(&c->selected)) {
    walk_rowids(c);
  } else if (!c->index || c->indexed_column != c->selected.key || !walk_index(c)) {
    return false;
  }
  return take(c);
}

static void choose_rowset(cursor *c) {
  if (c->set && rowset_is_for(c->set, c->selected.arguments)) return;
  c->set = NULL;
  c->index = NULL;
  c->free_columns = 0;
  if (c->table->stored) {
    c->set = rowset_acquire(c->trace, c->table, NULL);
    return;
  }
  cursor_memory *memory = cursor_own_memory(c);
  rowset_release(memory->result);
  memory->result = NULL;
  c->set = memory->result = rowset_acquire(c->trace, c->table, c->selected.arguments);
}

void cursor_start_locked(void *context) {
  cursor *c = context;
  choose_rowset(c);
  note_rows(c);
  if (needs_key(&c->selected)) {
    walk_key(c);
  } else {
    walk_rowids(c);
  }
  cursor_step_locked(c);
}

static value read_cell(const cursor *c, int index, text *scratch) {
  return rows_read(c->trace, &c->known, &c->table->columns[index], c->id, scratch);
}

static value read_argument(const cursor *c) {
  int place = 0;
  while (c->table->columns[c->wanted_column - place - 1].flags & COLUMN_ARGUMENT) place++;
  return c->set->arguments[place];
}

bool cursor_read(cursor *c) {
  const column *wanted = &c->table->columns[c->wanted_column];
  if (wanted->flags & COLUMN_ARGUMENT) {
    c->cell = read_argument(c);
  } else if (wanted->stored == STORED_ID) {
    c->cell = integer_value((int64_t)c->id);
  } else if (is_free(c, c->wanted_column)) {
    c->cell = read_cell(c, c->wanted_column, NULL);
  } else {
    return false;
  }
  return true;
}

void cursor_read_locked(void *context) {
  cursor *c = context;
  text *scratch = NULL;
  if (c->table->columns[c->wanted_column].flags & COLUMN_BULKY) {
    scratch = &cursor_own_memory(c)->scratch;
    scratch->count = 0;
  }
  settle(c, c->wanted_column);
  c->cell = read_cell(c, c->wanted_column, scratch);
}
