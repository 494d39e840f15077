#include "import/perf/order.h"

bool order_push(time_order *order, int64_t ts, uint64_t place) {
  uint64_t time = ts == NO_VALUE ? order->previous : (uint64_t)ts;
  order->previous = time;
  order->latest = max_u64(order->latest, time);
  vec_push(&order->entries, (pair){time, place});
  // Time 0 is that of records which the recorder made up.
  return ts <= 0 || time >= order->released;
}

void order_end_round(time_order *order) {
  order->limit = order->latest_before_round;
  order->latest_before_round = order->latest;
  order->must_sort = true;
}

void order_end_file(time_order *order) {
  order->limit = UINT64_MAX;
  order->must_sort = true;
}

bool order_pop(time_order *order, uint64_t *place) {
  pair_vec *entries = &order->entries;
  if (order->must_sort) {
    sort_pairs(entries, &order->sorting);
    order->ready = pairs_upper_bound(entries->items, entries->count, order->limit);
    order->must_sort = false;
  }
  if (order->next < order->ready) {
    order->released = max_u64(order->released, entries->items[order->next].key);
    *place = entries->items[order->next++].value;
    return true;
  }
  if (order->ready) {
    entries->count -= order->ready;
    memmove(entries->items, entries->items + order->ready, entries->count * sizeof(pair));
    order->next = order->ready = 0;
  }
  return false;
}
