#include "object/dwarf/function_names.h"

#include <dwarf.h>

enum {
  MAX_REFERENCES = 16,  // Between an entry and the one that has its name.
  MAX_QUALIFIERS = 32,
  ENTRIES_PER_CHECKPOINT = 256,
};

// Whether a function's plain name leaves out its namespace and class.
static bool has_qualified_names(const unit *u) {
  enum { C_PLUS_PLUS_17 = 0x2a, C_PLUS_PLUS_20 = 0x2b };
  uint64_t language = entry_attribute(&u->root, AT_LANGUAGE).number;
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
         language == C_PLUS_PLUS_17 || language == C_PLUS_PLUS_20 || language == DW_LANG_Rust;
}

declaration declaration_of(unit *u, uint64_t offset) {
  declaration d = {0};
  for (unsigned hops = 0; u && hops < MAX_REFERENCES && !(d.linkage_name && d.line); hops++) {
    reader r = unit_bytes(u, offset);
    entry e;
    if (!unit_read_entry(u, &r, &e)) break;
    if (!d.linkage_name) d.linkage_name = unit_string(u, entry_attribute(&e, AT_LINKAGE_NAME));
    if (!d.name && !d.linkage_name) d.name = unit_string(u, entry_attribute(&e, AT_NAME));
    if (!d.line) d.line = (uint32_t)entry_attribute(&e, AT_DECL_LINE).number;
    if (!d.column) d.column = (uint32_t)entry_attribute(&e, AT_DECL_COLUMN).number;
    d.is_in_scopes = d.is_in_scopes || has_qualified_names(u);
    d.unit = u;
    d.offset = offset;
    d.tag = e.tag;
    u = unit_follow(u, entry_attribute(&e, AT_ORIGIN), &offset);
  }
  return d;
}

// What a unit's functions, types and namespaces lie inside, and how far the walk has come.
typedef struct nesting {
  pair_vec owners;  // An entry's offset to its owner's, for those that have one.
  u64_vec open;     // The owner of the children of each open entry, or 0.
  uint64_t next_entry;
  bool complete;
} nesting;

static bool can_own(uint64_t tag) {
  return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_class_type ||
         tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

// Returns false after the unit's last entry, or at damage.
static bool note_entry(unit *u, nesting *n) {
  reader r = unit_bytes(u, n->next_entry);
  entry e;
  if (!unit_scan_entry(u, &r, &e) || n->open.count > MAX_ENTRY_NESTING) return false;
  uint64_t owner = n->open.count ? vec_last(&n->open) : 0;
  if (owner && can_own(e.tag)) vec_push(&n->owners, (pair){n->next_entry, owner});
  if (e.has_children) vec_push(&n->open, can_own(e.tag) ? n->next_entry : owner);
  if (e.tag == 0 && n->open.count) n->open.count--;
  n->next_entry = u->bytes.left - r.left;
  return n->open.count > 0;
}

// Its `unit` is NULL if there is none.
static declaration owner_of(const declaration *d) {
  nesting *n = mem_on_demand(d->unit->nesting);
  if (!n->next_entry) n->next_entry = d->unit->root_offset;
  for (unsigned count = 1; !n->complete && n->next_entry <= d->offset; count++) {
    if (count % ENTRIES_PER_CHECKPOINT == 0) checkpoint();
    n->complete = !note_entry(d->unit, n);
  }
  size_t after = pairs_upper_bound(n->owners.items, n->owners.count, d->offset);
  if (!after || n->owners.items[after - 1].key != d->offset) return (declaration){0};
  return declaration_of(d->unit, n->owners.items[after - 1].value);
}

static const char *own_name(const declaration *d, bool is_called, strings *pool, name_style style) {
  if (d->linkage_name && d->tag == DW_TAG_subprogram) return demangle(pool, d->linkage_name, style);
  if (d->name && !starts_with(d->name, "<lambda")) return d->name;
  if (d->tag == DW_TAG_namespace) return "(anonymous namespace)";
  return intern_printf(pool, "{%s at %u:%u}", is_called ? "lambda" : "unnamed type", d->line,
                       d->column);
}

const char *function_name(const declaration *d, strings *pool, name_style style) {
  if (d->linkage_name) return demangle(pool, d->linkage_name, style);
  const char *name = intern_string(pool, d->name);
  if (!name || !d->is_in_scopes || style == NAMES_MANGLED) return name;
  declaration outer = *d;
  for (int i = 0; i < MAX_QUALIFIERS && !(outer.linkage_name && outer.tag == DW_TAG_subprogram);
       i++) {
    outer = owner_of(&outer);
    if (!outer.unit) break;
    const char *qualifier = own_name(&outer, starts_with(name, "operator()"), pool, style);
    name = intern_printf(pool, "%s::%s", qualifier, name);
  }
  return name;
}
