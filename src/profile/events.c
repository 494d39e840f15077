#include "profile/events.h"

void event_meanings_set(event_meanings *m, const char *event, event_meaning meaning) {
  uint32_t *slot = map_slot(&m->by_event, (uintptr_t)event, 0);
  if (*slot == NO_ID) {
    vec_push(&m->all, meaning);
    *slot = vec_last_id(&m->all);
  }
  m->all.items[*slot] = meaning;
}

event_meaning event_meanings_get(const event_meanings *m, const char *event) {
  uint32_t id = map_get(&m->by_event, (uintptr_t)event, 0);
  if (id != NO_ID) return m->all.items[id];
  event_meaning common = {.is_scaled = !event && m->all.count, .is_exact = !event && m->all.count};
  for (size_t i = 0; !event && i < m->all.count; i++) {
    common.is_scaled &= m->all.items[i].is_scaled;
    common.is_exact &= m->all.items[i].is_exact;
  }
  return common;
}
