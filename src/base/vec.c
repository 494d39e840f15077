#include "base/vec.h"

enum { FIRST_CAPACITY = 4 };
#define MAX_ITEMS ((size_t)NO_ID - 1)

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t size) {
  if (wanted > MAX_ITEMS) fail(FAIL_INPUT, "over the limit of %zu rows or bytes", MAX_ITEMS);
  size_t grown = min_u64(max_u64(max_u64(wanted, FIRST_CAPACITY), *capacity * 2), MAX_ITEMS);
  items = mem_resize(items, grown, size);
  *capacity = grown;
  return items;
}
