#include "rowset.h"

enum { DIGEST_SIZE = 32, CACHED_SUBSETS = 2, CHECKPOINT_ROWS = 256, DENSE_KEYS_PER_ROW = 4 };

// For each table that was read: its rows, or its newest result.
typedef struct table_cache {
  map places;
  VEC(rowset **) newest;
} table_cache;

static rowset **newest_rowset(trace *t, const table *described) {
  table_cache *cache = mem_on_demand(t->tables);
  uint32_t *place = map_slot(&cache->places, (uintptr_t)described, 0);
  if (*place == NO_ID) {
    rowset **none = mem_alloc(1, sizeof *none);
    vec_push(&cache->newest, none);
    *place = vec_last_id(&cache->newest);
  }
  return cache->newest.items[*place];
}

static rowset *stored_rowset(trace *t, const table *described) {
  rowset **kept = newest_rowset(t, described), *set = mem_on_demand(*kept);
  if (!set->indexes) {
    *set = (rowset){.table = described, .trace = t, .memory = current_region()};
    set->indexes = mem_alloc(described->column_count, sizeof *set->indexes);
  }
  return set;
}

static bool same_value(value a, value b, size_t compared_bytes) {
  if (a.type != b.type) return false;
  if (a.type == TYPE_TEXT) return strcmp(a.text, b.text) == 0;
  if (a.type != TYPE_BLOB) return a.type == TYPE_NULL || a.integer == b.integer;
  return a.blob.size == b.blob.size &&
         memcmp(a.blob.at, b.blob.at, min_u64(a.blob.size, compared_bytes)) == 0;
}

static bool same_arguments(const rowset *set, const value *arguments, size_t compared_bytes) {
  for (int i = 0; i < MAX_ARGUMENTS; i++) {
    if (!same_value(set->arguments[i], arguments[i], compared_bytes)) return false;
  }
  return true;
}

bool rowset_is_for(const rowset *set, const value *arguments) {
  return set->table->stored || same_arguments(set, arguments, DIGEST_SIZE);
}

static value copy_value(value v) {
  if (v.type == TYPE_TEXT) return text_value(mem_printf("%s", v.text));
  if (v.type != TYPE_BLOB) return v;
  return blob_value(memcpy(mem_resize(NULL, v.blob.size, 1), v.blob.at, v.blob.size), v.blob.size);
}

// `context` points to a row set whose arguments are borrowed, and is replaced by the result.
static void compute(void *context) {
  rowset **wanted = context;
  rowset *set = mem_alloc(1, sizeof *set);
  *set = **wanted;
  for (int i = 0; i < MAX_ARGUMENTS; i++) set->arguments[i] = copy_value(set->arguments[i]);
  set->indexes = mem_alloc(set->table->column_count, sizeof *set->indexes);
  set->rows = set->table->compute(set->trace, set->arguments);
  *wanted = set;
}

static rowset *new_result(trace *t, const table *described, const value *arguments) {
  if (described->prepare) described->prepare(t, arguments);
  rowset wanted = {
      .table = described, .trace = t, .memory = region_create_child(), .complete = true};
  memcpy(wanted.arguments, arguments, sizeof wanted.arguments);
  rowset *set = &wanted;
  failure why;
  if (attempt(wanted.memory, compute, &set, &why)) return set;
  region_destroy(wanted.memory);
  fail_again(&why);
}

// Results for the whole trace stay. Of those for a subset, only the last few that are idle do.
static void evict(rowset **link) {
  for (int kept = 0; *link;) {
    rowset *set = *link;
    if (set->users || set->arguments[0].type == TYPE_NULL || ++kept <= CACHED_SUBSETS) {
      link = &set->older;
    } else {
      *link = set->older;
      region_destroy(set->memory);
    }
  }
}

rowset *rowset_acquire(trace *t, const table *described, const value *arguments) {
  if (described->stored) return stored_rowset(t, described);
  rowset **newest = newest_rowset(t, described), **link = newest;
  while (*link && !same_arguments(*link, arguments, SIZE_MAX)) link = &(*link)->older;
  rowset *set = *link;
  if (set) {
    *link = set->older;
  } else {
    set = new_result(t, described, arguments);
  }
  set->users++;
  set->older = *newest;
  *newest = set;
  evict(newest);
  return set;
}

void rowset_release(rowset *set) {
  if (set && !set->table->stored) set->users--;
}

const rows *rowset_rows(rowset *set) {
  if (!set->complete) set->rows = set->table->stored(set->trace);
  return &set->rows;
}

bool rowset_has_row(rowset *set, uint64_t id) {
  while (id >= rowset_rows(set)->count && !set->complete) {
    if (set->table->advance && set->table->advance(set->trace)) continue;
    rowset_rows(set);
    set->complete = true;
  }
  return id < set->rows.count;
}

bool rowset_settle(rowset *set, int index) {
  const column *c = &set->table->columns[index];
  if (c->settle) c->settle(set->trace);
  // If the passes have no sample left, finding that the rows are complete costs little.
  if (!set->complete && set->table->advance &&
      (set->table->advance == trace_step_records
           ? trace_records_are_final(set->trace)
           : set->table->advance == trace_step_stacks && trace_samples_are_final(set->trace))) {
    rowset_has_row(set, UINT64_MAX);
  }
  return set->complete && (!c->read || (c->is_final && c->is_final(set->trace)));
}

static uint64_t sort_key(value v) {
  if (v.type == TYPE_TEXT) return (uintptr_t)v.text;
  return v.type == TYPE_REAL ? real_key(v.real) : signed_key(v.integer);
}

// Reads the column in the trace's region, into arrays that are already in the row set's.
static void collect(rowset *set, int index, column_index *built) {
  for (uint64_t id; (id = built->entries.count + built->nulls.count) < set->rows.count;) {
    if (id % CHECKPOINT_ROWS == 0) checkpoint();
    value v = rows_read(set->trace, &set->rows, &set->table->columns[index], id, NULL);
    if (v.type == TYPE_NULL) {
      vec_push(&built->nulls, (pair){0, id});
    } else {
      vec_push(&built->entries, (pair){sort_key(v), id});
    }
  }
}

typedef struct {
  column_index *index;
  size_t row_count;
  value_type type;
} building;

static void reserve(void *context) {
  building *b = context;
  vec_reserve(&b->index->entries, b->row_count + 1);
  vec_reserve(&b->index->nulls, 1);
}

static void note_starts(column_index *index) {
  const pair *values = index->entries.items;
  size_t count = index->entries.count;
  if (!count || (values[count - 1].key - values[0].key) / DENSE_KEYS_PER_ROW >= count) return;
  size_t keys = values[count - 1].key - values[0].key + 1;
  vec_reserve(&index->starts, keys + 1);
  uint32_t *starts = index->starts.items;
  for (size_t key = index->starts.count, at = key ? starts[key - 1] : 0; key <= keys; key++) {
    if (key % CHECKPOINT_ROWS == 0) checkpoint();
    while (at < count && values[at].key - values[0].key < key) at++;
    starts[index->starts.count++] = (uint32_t)at;
  }
}

static void sort(void *context) {
  building *b = context;
  column_index *index = b->index;
  if (!index->sorted) {
    (b->type == TYPE_TEXT ? sort_pairs_by_text : sort_pairs)(&index->entries, &index->sorting);
    if (b->type == TYPE_INTEGER) note_starts(index);
    index->sorted = true;
  }
  vec_reserve(&index->entries, b->row_count);
  pair *entries = index->entries.items;
  index->null_count = index->nulls.count;
  for (size_t nulls = index->null_count; nulls && index->placed < b->row_count; index->placed++) {
    if (index->placed % CHECKPOINT_ROWS == 0) checkpoint();
    size_t at = b->row_count - 1 - index->placed;
    entries[at] = at < nulls ? index->nulls.items[at] : entries[at - nulls];
  }
  index->entries.count = b->row_count;
  vec_free(&index->nulls);
  size_t in_place = 0;
  while (in_place < b->row_count && entries[in_place].value == in_place) in_place++;
  index->is_row_order = in_place == b->row_count;
  index->built = true;
}

static void in_own_region(const rowset *set, work_fn *work, building *b) {
  failure why;
  if (!attempt(set->memory, work, b, &why)) fail_again(&why);
}

const column_index *rowset_index(rowset *set, int index) {
  column_index *built = &set->indexes[index];
  if (built->built) return built;
  rowset_has_row(set, UINT64_MAX);
  rowset_settle(set, index);
  building b = {built, set->rows.count, set->table->columns[index].type};
  if (!built->entries.items) in_own_region(set, reserve, &b);
  collect(set, index, built);
  in_own_region(set, sort, &b);
  return built;
}

// How many of the entries come before the text, or with `inclusive` not after it.
static size_t count_before(const pair *entries, size_t count, const char *sought, bool inclusive) {
  size_t low = 0;
  while (low < count) {
    size_t middle = low + (count - low) / 2;
    if (strcmp(key_text(entries[middle].key), sought) < (int)inclusive) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// How many of the values are at most `most`.
static size_t count_up_to(const column_index *index, const pair *values, size_t count,
                          int64_t most) {
  uint64_t key = signed_key(most);
  if (!index->starts.count) return pairs_upper_bound(values, count, key);
  if (key < values[0].key) return 0;
  return index->starts.items[min_u64(key - values[0].key, index->starts.count - 2) + 1];
}

void index_search(const column_index *index, const bounds *b, size_t *first, size_t *end) {
  const pair *values = index->entries.items + index->null_count;
  size_t count = index->entries.count - index->null_count;
  *first = 0;
  *end = !b->narrowed ? index->entries.count : b->null ? index->null_count : 0;
  if (!b->narrowed || b->least > b->most) return;
  if (b->text) {
    *first = count_before(values, count, b->text, false);
    *end = count_before(values, count, b->text, true);
  } else {
    if (b->least > INT64_MIN) *first = count_up_to(index, values, count, b->least - 1);
    *end = count_up_to(index, values, count, b->most);
  }
  *first += index->null_count;
  *end += index->null_count;
}
