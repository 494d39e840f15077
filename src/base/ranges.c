// A treap of disjoint ranges, which copies a frozen node instead of changing it. Priorities are
// random, so the depth of the recursion is logarithmic whatever the input.
#include "base/ranges.h"

#include "base/map.h"

typedef struct {
  range_map below, above;
} halves;

static range_map add_node(ranges *pool, range node) {
  vec_fill_to(&pool->nodes, 1, 0);  // Index 0 is the empty map.
  vec_push(&pool->nodes, node);
  return vec_last_id(&pool->nodes);
}

static range_map leaf(ranges *pool, uint64_t start, uint64_t end, uint32_t id) {
  if (start >= end || id == NO_ID) return 0;
  uint32_t priority = (uint32_t)hash_pair(pool->nodes.count, start);
  return add_node(pool, (range){.start = start, .end = end, .id = id, .priority = priority});
}

static range_map with_children(ranges *pool, range_map at, range_map left, range_map right) {
  range node = pool->nodes.items[at];
  if (node.left == left && node.right == right) return at;
  node.left = left;
  node.right = right;
  if (at < pool->frozen) return add_node(pool, node);
  pool->nodes.items[at] = node;
  return at;
}

// Parts the ranges that start before `address` from the others.
static halves split(ranges *pool, range_map at, uint64_t address) {
  if (!at) return (halves){0, 0};
  range node = pool->nodes.items[at];
  if (node.start < address) {
    halves right = split(pool, node.right, address);
    return (halves){with_children(pool, at, node.left, right.below), right.above};
  }
  halves left = split(pool, node.left, address);
  return (halves){left.below, with_children(pool, at, left.above, node.right)};
}

static range_map join(ranges *pool, range_map below, range_map above) {
  if (!below || !above) return below ? below : above;
  range low = pool->nodes.items[below], high = pool->nodes.items[above];
  if (low.priority > high.priority) {
    return with_children(pool, below, low.left, join(pool, low.right, above));
  }
  return with_children(pool, above, join(pool, below, high.left), high.right);
}

const range *ranges_next(const ranges *pool, range_map version, uint64_t address) {
  const range *next = NULL;
  while (version) {
    const range *node = &pool->nodes.items[version];
    if (node->end <= address) {
      version = node->right;
    } else if (node->start <= address) {
      return node;
    } else {
      next = node;
      version = node->left;
    }
  }
  return next;
}

// The range that has `address` strictly inside it, or an empty one there.
static range straddling(const ranges *pool, range_map version, uint64_t address) {
  const range *next = ranges_next(pool, version, address);
  return next && next->start < address ? *next : (range){.start = address, .end = address};
}

// Adds a leaf that overlaps nothing.
static range_map insert(ranges *pool, range_map at, range_map added) {
  if (!at) return added;
  range node = pool->nodes.items[at], fresh = pool->nodes.items[added];
  if (fresh.priority > node.priority) {
    halves parts = split(pool, at, fresh.start);
    return with_children(pool, added, parts.below, parts.above);
  }
  if (fresh.start < node.start) {
    return with_children(pool, at, insert(pool, node.left, added), node.right);
  }
  return with_children(pool, at, node.left, insert(pool, node.right, added));
}

// Puts `changed` in the place of the node that holds `address`.
static range_map replace(ranges *pool, range_map at, uint64_t address, const range *changed) {
  range node = pool->nodes.items[at];
  if (node.end <= address) {
    return with_children(pool, at, node.left, replace(pool, node.right, address, changed));
  }
  if (node.start > address) {
    return with_children(pool, at, replace(pool, node.left, address, changed), node.right);
  }
  if (at < pool->frozen) return add_node(pool, *changed);
  pool->nodes.items[at] = *changed;
  return at;
}

range_map ranges_put(ranges *pool, range_map version, uint64_t start, uint64_t end, uint32_t id) {
  if (start >= end) return version;
  const range *next = ranges_next(pool, version, start);
  if (!next || next->start >= end) {
    return id == NO_ID ? version : insert(pool, version, leaf(pool, start, end, id));
  }
  if (id != NO_ID && next->start >= start && next->end == end) {
    range changed = *next;
    changed.start = start;
    changed.id = id;
    return replace(pool, version, next->start, &changed);
  }
  range first = straddling(pool, version, start), last = straddling(pool, version, end);
  halves outer = split(pool, version, first.start);
  range_map above = split(pool, outer.above, end).above;
  range_map middle = leaf(pool, first.start, start, first.id);
  middle = join(pool, middle, leaf(pool, start, end, id));
  middle = join(pool, middle, leaf(pool, end, last.end, last.id));
  return join(pool, join(pool, outer.below, middle), above);
}
