// Puts records in time order, holding only their places. Equal times keep file order.
//
// perf empties each CPU's buffer in turn, and then writes a round marker. A record can be older
// than others of its own round and of the one before, but not than any of the round before that:
//
//   round 1: 3 1 4 | round 2: 2 6 5 | round 3: 7 5 ...
//                                   ^ all up to 4, the latest of round 1, can go
//
// Without markers nothing goes until the end of the file. A zeroed queue is empty.
#ifndef IMPORT_PERF_ORDER_H
#define IMPORT_PERF_ORDER_H

#include "base/sort.h"

typedef struct {
  pair_vec entries;  // Time to place.
  size_t next, ready;
  uint64_t previous, latest, latest_before_round, released;
  uint64_t limit;
  bool must_sort;
  sorter sorting;
} time_order;

// A record without a time (NO_VALUE) follows the one before it. Returns false if the record is
// late: later ones have gone already, so it can only be the next to go.
bool order_push(time_order *order, int64_t ts, uint64_t place);

// Push only while order_pop() has nothing.
void order_end_round(time_order *order);
void order_end_file(time_order *order);

// Interruptible.
bool order_pop(time_order *order, uint64_t *place);

#endif
