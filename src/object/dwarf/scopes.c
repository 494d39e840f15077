#include "object/dwarf/scopes.h"

#include <dwarf.h>

#include "base/ranges.h"

enum { ENTRIES_PER_CHECKPOINT = 256 };

struct scopes {
  unit *unit;
  region *memory;
  VEC(scope) all;
  ranges pool;
  range_map innermost;
  // How far the walk that finds them has come.
  uint64_t next_entry;
  id_vec enclosing;  // The scope around each open entry, or NO_ID.
  pair_vec code;
  bool complete;
};

scopes *scopes_of(unit *u) {
  if (!u->scopes) {
    scopes *s = mem_alloc(1, sizeof *s);
    *s = (scopes){u, region_create_child(), .next_entry = u->root_offset};
    u->scopes = s;
  }
  return u->scopes;
}

// Returns the scope of the entry's children. Inner scopes come later, and so lie on top.
static uint32_t add_scope(scopes *s, const entry *e, uint32_t around) {
  bool inlined = e->tag == DW_TAG_inlined_subroutine;
  if (inlined && around == NO_ID) return NO_ID;
  unit_ranges(s->unit, e, &s->code);
  if (!inlined && s->code.count == 0) return NO_ID;
  attribute call_file = entry_attribute(e, AT_CALL_FILE);
  vec_push(&s->all, (scope){.entry_offset = s->next_entry,
                            .caller = inlined ? around : NO_ID,
                            .call_file = call_file.form ? (uint32_t)call_file.number : NO_ID,
                            .call_line = (uint32_t)entry_attribute(e, AT_CALL_LINE).number});
  for (size_t i = 0; i < s->code.count; i++) {
    pair code = s->code.items[i];
    s->innermost = ranges_put(&s->pool, s->innermost, code.key, code.value, vec_last_id(&s->all));
  }
  return vec_last_id(&s->all);
}

// Returns false after the unit's last entry, or at damage.
static bool visit_entry(scopes *s, reader *r) {
  entry e;
  if (!unit_scan_entry(s->unit, r, &e) || s->enclosing.count > MAX_ENTRY_NESTING) return false;
  uint32_t around = s->enclosing.count ? vec_last(&s->enclosing) : NO_ID;
  if (e.tag == DW_TAG_subprogram || e.tag == DW_TAG_inlined_subroutine)
    around = add_scope(s, &e, around);
  if (e.has_children) vec_push(&s->enclosing, around);
  if (e.tag == 0 && s->enclosing.count) s->enclosing.count--;
  s->next_entry = s->unit->bytes.left - r->left;
  return s->enclosing.count > 0;
}

static void walk(void *context) {
  scopes *s = context;
  reader r = unit_bytes(s->unit, s->next_entry);
  for (unsigned count = 1; visit_entry(s, &r); count++) {
    if (count % ENTRIES_PER_CHECKPOINT == 0) checkpoint();
  }
  s->complete = true;
  vec_free(&s->enclosing);
  vec_free(&s->code);
}

void scopes_read(scopes *s) {
  if (!s->complete) work_in(s->memory, walk, s);
}

scope *scope_at(scopes *s, uint64_t address) {
  scopes_read(s);
  uint32_t id = ranges_find(&s->pool, s->innermost, address);
  return id == NO_ID ? NULL : &s->all.items[id];
}

scope *scope_caller(scopes *s, const scope *inner) {
  return inner->caller == NO_ID ? NULL : &s->all.items[inner->caller];
}
