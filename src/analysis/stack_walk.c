#include "analysis/stack_walk.h"

enum { FAR_AHEAD = 16, NEAR_AHEAD = 8, LONG_STEP = 256, MAX_ENTRIES = 1 << 20 };

stack_walk stack_walk_start(const catalog *c, const question *q, key_kind keys,
                            const event_costs *event) {
  stack_walk w = {.event = event,
                  .callsites = c->profile->stacks.callsites.items,
                  .left = event->callsites.count};
  if (keys == BY_PLACE || (keys == BY_FUNCTION && q->inlined)) {
    w.chains = c->chain_starts.items;
    w.keys = keys == BY_PLACE ? c->chain_places.items : c->chain_functions.items;
  } else if (keys == BY_FUNCTION) {
    w.keys = c->frame_functions.items;
  }
  return w;
}

// Makes the path that of `id`, and returns how many of its steps stay.
static size_t move_path(stack_walk *w, uint32_t id) {
  size_t depth = (size_t)w->callsites[id].depth + 1, old_depth = w->path.count;
  vec_reserve(&w->path, depth);
  w->path.count = depth;
  for (; depth > 0 && (depth > old_depth || w->path.items[depth - 1].callsite != id); depth--) {
    w->path.items[depth - 1].callsite = id;
    id = w->callsites[id].parent;
  }
  return depth;
}

static void add_entries(stack_walk *w, uint32_t frame_id) {
  if (!w->chains) {
    vec_push(&w->entries, (stack_entry){w->keys ? w->keys[frame_id] : frame_id, false});
    return;
  }
  if (w->entries.count + (w->chains[frame_id + 1] - w->chains[frame_id]) > MAX_ENTRIES) {
    fail(FAIL_USAGE, "a stack is over the limit of %d functions, with inlined ones", MAX_ENTRIES);
  }
  for (uint32_t end = w->chains[frame_id + 1], at = end; at > w->chains[frame_id]; at--) {
    checkpoint_at(w->entries.count + 1);
    vec_push(&w->entries, (stack_entry){w->keys[at - 1], at < end});
  }
}

// Asks for a coming stack's callsite, and later for what that refers to. GCC would take a function
// of prefetches alone for one without effect, and drop its calls.
__attribute__((always_inline)) static inline void fetch_ahead(const stack_walk *w) {
  const uint32_t *ids = w->event->callsites.items + w->index;
  __builtin_prefetch(&w->callsites[ids[-FAR_AHEAD]]);
  const callsite *near = &w->callsites[ids[-NEAR_AHEAD]];
  if (near->parent != NO_ID) __builtin_prefetch(&w->callsites[near->parent]);
  if (w->keys) __builtin_prefetch(w->chains ? &w->chains[near->frame] : &w->keys[near->frame]);
}

// Callsites are ordered newest sibling first, so the walk goes backwards: ties in an analysis then
// come in the order in which the trace first had them.
bool stack_walk_step(stack_walk *w) {
  if (w->left == w->end) {
    vec_free(&w->entries);
    vec_free(&w->path);
    return false;
  }
  w->index = --w->left;
  if (w->index >= FAR_AHEAD) fetch_ahead(w);
  size_t depth = move_path(w, w->event->callsites.items[w->index]);
  if (w->path.count - depth > LONG_STEP || w->index % LONG_STEP == 0) checkpoint();
  w->kept = w->entries.count = depth ? w->path.items[depth - 1].entries_end : 0;
  for (; depth < w->path.count; depth++) {
    add_entries(w, w->callsites[w->path.items[depth].callsite].frame);
    w->path.items[depth].entries_end = (uint32_t)w->entries.count;
  }
  return true;
}
