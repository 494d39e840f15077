#include "import/perf/due_queue.h"

#include "base/heap.h"

static inline bool is_sooner(const due_item *a, const due_item *b) {
  if (a->at.position == b->at.position) return a->kind < b->kind;
  return moment_is_before(&a->at, &b->at);
}

static due_item *item_at(const due_queue *q, uint32_t place) { return &q->places.items[place - 1]; }

static due_item copy_of(const due_queue *q, uint32_t place) {
  return (due_item){item_at(q, place)->at, item_at(q, place)->kind, place};
}

void due_push(due_queue *q, trace_moment at, due_kind kind) {
  if (!q->free) {
    vec_push(&q->places, (due_item){0});
    q->free = (uint32_t)q->places.count;
  }
  uint32_t place = q->free;
  q->free = item_at(q, place)->next;
  *item_at(q, place) = (due_item){at, kind, 0};
  if (q->last && is_sooner(item_at(q, q->last), item_at(q, place))) {
    item_at(q, q->last)->next = place;
  } else {
    heap_push(&q->firsts, is_sooner, copy_of(q, place));
  }
  q->last = place;
}

void due_pop(due_queue *q) {
  uint32_t place = q->firsts.items[0].next, next = item_at(q, place)->next;
  if (next) {
    heap_replace(&q->firsts, is_sooner, copy_of(q, next));
  } else {
    heap_pop(&q->firsts, is_sooner);
  }
  if (place == q->last) q->last = 0;
  item_at(q, place)->next = q->free;
  q->free = place;
}

void due_free(due_queue *q) {
  vec_free(&q->firsts);
  vec_free(&q->places);
  *q = (due_queue){0};
}
