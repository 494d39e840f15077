// A plan is a number and a string. The number holds the key column and the order. The string has
// two characters for each of xFilter's values: what it constrains (a `target`) and how (a
// `comparison`), or for an argument its place.
#include "plan.h"

#include <math.h>

enum { PLAN_DESCENDING = 1, PLAN_KEY_ORDER = 2, PLAN_KEY_SHIFT = 2 };
enum { MAX_STEPS = 16 };  // SQLite checks any further constraints itself.

typedef enum { ON_ROWID = 'r', ON_KEY = 'k', ON_SEEK = 's', ON_ARGUMENT = 'a' } target;

typedef enum {
  UNUSABLE,
  EQUAL = '=',
  IS = 'i',
  ABOVE = '>',
  AT_LEAST = ']',
  BELOW = '<',
  AT_MOST = '[',
} comparison;

// Costs, in rows of a plain scan. An index is dearer than a look-up by id, so that a join with no
// filter is driven by its samples, which keeps it lazy.
static const double FEW_ROWS = 16, INDEX_SEARCH = 8, INDEX_ROW = 4, ORDERED_ROW = 1.5;
static const double DECODED_ROW = 8, DISTINCT_VALUES = 32, RANGE_SHARE = 0.2;
// SQLite 3.40 charges nothing for sorting the rows of a virtual table. So a scan in the wanted
// order is credited with the sort that it saves, as a share of the rows that drive the rest of the
// join.
static const double SORT_SAVED = 0.125;

typedef struct {
  const table *table;
  uint64_t file_size;
  sqlite3_index_info *info;
  char steps[2 * MAX_STEPS + 1];
  size_t step_count;
} planner;

static double table_rows(const table *described, uint64_t file_size) {
  unsigned bytes = described->file_bytes_per_row;
  // A small file keeps the proportions of its tables, and so the plans of a large one.
  return bytes ? fmax((double)max_u64(file_size, 16 << 20) / bytes, FEW_ROWS) : FEW_ROWS;
}

static int canonical_column(const table *described, int index) {
  return index < 0 || described->columns[index].stored == STORED_ID ? COLUMN_ROWID : index;
}

static bool can_order(const column *c) {
  return !(c->flags & (COLUMN_BULKY | COLUMN_ARGUMENT)) && c->type != TYPE_BLOB &&
         c->type != TYPE_NULL;
}

static comparison comparison_of(unsigned char op) {
  switch (op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
      return EQUAL;
    case SQLITE_INDEX_CONSTRAINT_IS:
      return IS;
    case SQLITE_INDEX_CONSTRAINT_GT:
      return ABOVE;
    case SQLITE_INDEX_CONSTRAINT_GE:
      return AT_LEAST;
    case SQLITE_INDEX_CONSTRAINT_LT:
      return BELOW;
    case SQLITE_INDEX_CONSTRAINT_LE:
      return AT_MOST;
    default:
      return UNUSABLE;  // LIMIT and OFFSET too: SQLite may still filter or sort.
  }
}

// How constraint `i` narrows a column.
static comparison comparison_on(const planner *p, int i, int index) {
  const struct sqlite3_index_constraint *given = &p->info->aConstraint[i];
  comparison how = given->usable ? comparison_of(given->op) : UNUSABLE;
  if (!how || canonical_column(p->table, given->iColumn) != index) return UNUSABLE;
  if (index == COLUMN_ROWID) return how;
  const column *c = &p->table->columns[index];
  if (!can_order(c) || c->type == TYPE_REAL) return UNUSABLE;
  if (c->type == TYPE_INTEGER) return how;
  bool bytewise = sqlite3_stricmp(sqlite3_vtab_collation(p->info, i), "BINARY") == 0;
  return bytewise && (how == EQUAL || how == IS) ? how : UNUSABLE;
}

static void add_step(planner *p, int i, target on, int how, bool exact) {
  p->steps[2 * p->step_count] = (char)on;
  p->steps[2 * p->step_count + 1] = (char)how;
  p->info->aConstraintUsage[i].argvIndex = (int)++p->step_count;
  p->info->aConstraintUsage[i].omit = exact;
}

static void use_column(planner *p, int index, target on) {
  bool is_text = index >= 0 && p->table->columns[index].type == TYPE_TEXT;
  for (int i = 0; i < p->info->nConstraint && p->step_count < MAX_STEPS; i++) {
    comparison how = comparison_on(p, i, index);
    if (!how) continue;
    // How text compares with a number depends on the other side's affinity, which SQLite keeps.
    add_step(p, i, on, (int)how, !is_text);
    if (is_text) return;
  }
}

// How many of `count` rows the constraints on a column leave.
static double rows_left(const planner *p, int index, double count) {
  bool equal = false, low = false, high = false;
  for (int i = 0; i < p->info->nConstraint; i++) {
    comparison how = comparison_on(p, i, index);
    equal |= how == EQUAL || how == IS;
    low |= how == ABOVE || how == AT_LEAST;
    high |= how == BELOW || how == AT_MOST;
  }
  if (!equal) return count * (low ? RANGE_SHARE : 1) * (high ? RANGE_SHARE : 1);
  if (index == COLUMN_ROWID) return 1;
  const column *c = &p->table->columns[index];
  const table *referenced = table_referenced(c);
  bool is_flag = c->stored == STORED_U8 || c->flags & COLUMN_FEW_VALUES;
  double distinct = referenced ? table_rows(referenced, p->file_size)
                    : is_flag  ? 2
                               : fmax(DISTINCT_VALUES, sqrt(count));
  return fmax(count / distinct, 1);
}

// False if an argument is given but is not yet known at this point of the join.
static bool use_arguments(planner *p) {
  int place = 0;
  for (size_t index = 0; index < p->table->column_count; index++) {
    if (!(p->table->columns[index].flags & COLUMN_ARGUMENT)) continue;
    int usable = -1;
    bool wanted = false;
    for (int i = p->info->nConstraint; i-- > 0;) {
      const struct sqlite3_index_constraint *given = &p->info->aConstraint[i];
      if (given->op != SQLITE_INDEX_CONSTRAINT_EQ || given->iColumn != (int)index) continue;
      wanted = true;
      if (given->usable) usable = i;
    }
    if (wanted && usable < 0) return false;
    if (wanted) add_step(p, usable, ON_ARGUMENT, '0' + place, true);
    place++;
  }
  return true;
}

static int order_column(const planner *p, int term) {
  return canonical_column(p->table, p->info->aOrderBy[term].iColumn);
}

// Whether rows that come by `first`, then `second`, then rowid, are in the wanted order.
static bool order_is(const planner *p, int first, int second) {
  for (int term = 0; term < p->info->nOrderBy; term++) {
    if (p->info->aOrderBy[term].desc != p->info->aOrderBy[0].desc) return false;
    int index = order_column(p, term);
    if (index == COLUMN_ROWID) return term > 0 || first == COLUMN_ROWID;
    if (term > 1 || index != (term ? second : first)) return false;
  }
  return p->info->nOrderBy > 0;
}

static int plan_number(int key, bool key_order, bool descending) {
  return (key - COLUMN_NONE) << PLAN_KEY_SHIFT | (key_order ? PLAN_KEY_ORDER : 0) |
         (descending ? PLAN_DESCENDING : 0);
}

static void estimate(sqlite3_index_info *info, double count, double effort) {
  info->estimatedRows = (sqlite3_int64)ceil(count);
  info->estimatedCost = effort;
}

static void choose_stored(planner *p) {
  sqlite3_index_info *info = p->info;
  double all = table_rows(p->table, p->file_size);
  double by_rowid = rows_left(p, COLUMN_ROWID, all), count = by_rowid;
  int key = COLUMN_NONE;
  for (int index = 0; index < (int)p->table->column_count; index++) {
    double left = rows_left(p, index, all);
    if (left < count) count = left, key = index;
  }
  int ordered = info->nOrderBy ? order_column(p, 0) : COLUMN_NONE;
  bool key_order = ordered >= 0 && can_order(&p->table->columns[ordered]) &&
                   (key == ordered || count == all) && order_is(p, ordered, COLUMN_NONE);
  if (key_order) key = ordered;
  info->orderByConsumed = key_order || order_is(p, COLUMN_ROWID, COLUMN_NONE);
  info->idxNum = plan_number(key, key_order, info->orderByConsumed && info->aOrderBy[0].desc);
  use_column(p, key == COLUMN_NONE ? COLUMN_ROWID : key, key == COLUMN_NONE ? ON_ROWID : ON_KEY);
  if (count == all && key_order) {
    estimate(info, count * SORT_SAVED, count * ORDERED_ROW);
  } else if (key == COLUMN_NONE) {
    estimate(info, count, count);
  } else {
    double each = p->table->columns[key].first_row ? 1 : INDEX_ROW;
    estimate(info, count, fmin(INDEX_SEARCH + count * each, all * (1 - RANGE_SHARE)));
  }
}

static void choose_streamed(planner *p) {
  int seek = COLUMN_NONE;
  for (int index = 0; index < (int)p->table->column_count; index++) {
    if (p->table->columns[index].flags & COLUMN_SEEK) seek = index;
  }
  use_column(p, COLUMN_ROWID, ON_ROWID);
  use_column(p, 0, ON_KEY);
  if (seek >= 0) use_column(p, seek, ON_SEEK);
  double all = table_rows(p->table, p->file_size);
  double count = rows_left(p, 0, rows_left(p, COLUMN_ROWID, all));
  if (seek >= 0 && count < all) count = rows_left(p, seek, count);
  estimate(p->info, count, INDEX_SEARCH + count * DECODED_ROW);
  p->info->orderByConsumed = (order_is(p, COLUMN_ROWID, COLUMN_NONE) || order_is(p, 0, seek)) &&
                             !p->info->aOrderBy[0].desc;
  p->info->idxNum = plan_number(0, false, false);
}

int plan_choose(const table *described, uint64_t file_size, sqlite3_index_info *info) {
  planner p = {described, file_size, info, "", 0};
  if (!use_arguments(&p)) return SQLITE_CONSTRAINT;
  if (described->lock_free) {
    estimate(info, FEW_ROWS, FEW_ROWS);
  } else if (described->streamed) {
    choose_streamed(&p);
  } else {
    choose_stored(&p);
  }
  info->idxStr = sqlite3_mprintf("%s", p.steps);
  info->needToFreeIdxStr = true;
  return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

// Where a value lies among the integers: the greatest that is not above it, and whether it is that
// one. SQLite puts text and blobs after every number.
typedef struct {
  int64_t floor;
  bool exact, below_all;
} position;

static position position_of_real(double x) {
  if (x >= 0x1p63) return (position){.floor = INT64_MAX};
  if (x < -0x1p63) return (position){.below_all = true};
  return (position){.floor = (int64_t)floor(x), .exact = floor(x) == x};
}

static position position_of(sqlite3_value *v) {
  int type = sqlite3_value_type(v);
  if (type == SQLITE_INTEGER) return (position){.floor = sqlite3_value_int64(v), .exact = true};
  return position_of_real(type == SQLITE_FLOAT ? sqlite3_value_double(v) : INFINITY);
}

static void keep_between(bounds *b, int64_t least, int64_t most) {
  if (least > b->least) b->least = least;
  if (most < b->most) b->most = most;
}

static void keep_no_value(bounds *b) { keep_between(b, 1, 0); }

static void narrow_integers(bounds *b, comparison how, position at) {
  if (how != BELOW && how != AT_MOST && !at.below_all) {
    bool inclusive = at.exact && how != ABOVE;
    if (!inclusive && at.floor == INT64_MAX) {
      keep_no_value(b);
    } else {
      keep_between(b, at.floor + !inclusive, INT64_MAX);
    }
  }
  if (how != ABOVE && how != AT_LEAST) {
    bool inclusive = !at.exact || how != BELOW;
    if (at.below_all || (!inclusive && at.floor == INT64_MIN)) {
      keep_no_value(b);
    } else {
      keep_between(b, INT64_MIN, at.floor - !inclusive);
    }
  }
}

static int narrow(bounds *b, bool is_text, comparison how, sqlite3_value *v) {
  int type = sqlite3_value_type(v);
  if (is_text && type != SQLITE_TEXT && type != SQLITE_NULL) return SQLITE_OK;
  b->narrowed = true;
  b->null &= how == IS && type == SQLITE_NULL;
  if (type == SQLITE_NULL) {
    keep_no_value(b);
  } else if (is_text) {
    b->text = (const char *)sqlite3_value_text(v);
    if (!b->text) return SQLITE_NOMEM;
  } else if (type == SQLITE_TEXT) {
    // An integer column makes a number of text that looks like one. That changes the value.
    sqlite3_value *copy = sqlite3_value_dup(v);
    if (!copy) return SQLITE_NOMEM;
    sqlite3_value_numeric_type(copy);
    narrow_integers(b, how, position_of(copy));
    sqlite3_value_free(copy);
  } else {
    narrow_integers(b, how, position_of(v));
  }
  return SQLITE_OK;
}

static value argument_value(sqlite3_value *v) {
  switch (sqlite3_value_type(v)) {
    case SQLITE_INTEGER:
      return integer_value(sqlite3_value_int64(v));
    case SQLITE_FLOAT:
      return real_value(sqlite3_value_double(v));
    case SQLITE_TEXT:
      return text_value((const char *)sqlite3_value_text(v));
    case SQLITE_BLOB: {
      const void *bytes = sqlite3_value_blob(v);
      return bytes ? blob_value(bytes, (size_t)sqlite3_value_bytes(v)) : blob_value("", 0);
    }
    default:
      return null_value();
  }
}

int plan_select(const table *described, int number, const char *steps, sqlite3_value **values,
                selection *out) {
  static const bounds ANY = {INT64_MIN, INT64_MAX, NULL, true, false};
  out->rowid = out->key_bounds = out->seek = ANY;
  out->key = (number >> PLAN_KEY_SHIFT) + COLUMN_NONE;
  out->key_order = number & PLAN_KEY_ORDER;
  out->descending = number & PLAN_DESCENDING;
  for (int i = 0; i < MAX_ARGUMENTS; i++) out->arguments[i] = null_value();
  int result = SQLITE_OK;
  for (; *steps && result == SQLITE_OK; steps += 2, values++) {
    if (*steps == ON_ARGUMENT) {
      out->arguments[steps[1] - '0'] = argument_value(*values);
    } else if (*steps == ON_KEY) {
      bool is_text = described->columns[out->key].type == TYPE_TEXT;
      result = narrow(&out->key_bounds, is_text, (comparison)steps[1], *values);
    } else {
      result = narrow(*steps == ON_SEEK ? &out->seek : &out->rowid, false, (comparison)steps[1],
                      *values);
    }
  }
  return result;
}
