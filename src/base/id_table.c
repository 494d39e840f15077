#include "base/id_table.h"

#include "base/region.h"

enum { FIRST_CAPACITY = 8, SMALL = 1 << 11 };

// From half of the slots for the first part to about three quarters for the last.
static size_t most_ids(size_t capacity, size_t part) {
  return capacity / 2 + (capacity / 4 * part >> ID_TABLE_PART_BITS);
}

void id_table_grow(id_table *table, size_t part) {
  id_table_part *p = &table->parts[part];
  size_t old = p->slots ? (size_t)p->mask + 1 : 0,
         capacity = old ? (old < SMALL ? 4 : 2) * old : FIRST_CAPACITY;
  id_slot *slots = mem_alloc_table(capacity, sizeof *slots);
  for (size_t i = 0; i < old; i++) {
    if (!p->slots[i].id_plus_one) continue;
    size_t at = p->slots[i].hash & (capacity - 1);
    while (slots[at].id_plus_one) at = (at + 1) & (capacity - 1);
    slots[at] = p->slots[i];
  }
  mem_free(p->slots);
  *p = (id_table_part){slots, (uint32_t)(capacity - 1),
                       (uint32_t)(most_ids(capacity, part) - most_ids(old, part))};
}

void id_table_fetch(const id_table *table, uint64_t hash) {
  const id_table_part *p = &table->parts[hash >> (64 - ID_TABLE_PART_BITS)];
  if (p->slots) __builtin_prefetch(&p->slots[hash & p->mask]);
}

void id_table_free(id_table *table) {
  for (size_t i = 0; i < COUNT_OF(table->parts); i++) mem_free(table->parts[i].slots);
  *table = (id_table){0};
}
