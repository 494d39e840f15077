// What the survey has still to apply, soonest first. Items mostly come in runs that are in order,
// one for each CPU, so only the first of each run is in a heap. A zeroed queue is empty.
#ifndef IMPORT_PERF_DUE_QUEUE_H
#define IMPORT_PERF_DUE_QUEUE_H

#include "builder/moment.h"

// The first two are due with a stretch's first sample, and come before it.
typedef enum { STRETCH_BEGINS, STRETCH_IS_SUSPECT, RECORD } due_kind;

typedef struct {
  trace_moment at;
  due_kind kind;
  uint32_t next;  // The place of the next in its run, plus 1; or 0.
} due_item;

typedef struct {
  VEC(due_item) firsts;  // The heap, of copies whose `next` is their own place.
  VEC(due_item) places;
  uint32_t last, free;  // Plus 1: the place of the item that came last, and a list of free ones.
} due_queue;

void due_push(due_queue *q, trace_moment at, due_kind kind);

// NULL if it is empty.
static inline const due_item *due_first(const due_queue *q) {
  return q->firsts.count ? q->firsts.items : NULL;
}

void due_pop(due_queue *q);
void due_free(due_queue *q);

#endif
