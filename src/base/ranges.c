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

// A way down from the root, whose nodes so far may all be changed.
typedef struct {
  range_map root, parent;
  bool is_left;
} descent;

static inline range_map *link_of(ranges *pool, descent *d) {
  if (!d->parent) return &d->root;
  range *parent = &pool->nodes.items[d->parent];
  return d->is_left ? &parent->left : &parent->right;
}

// Goes down past the next node, towards `address`. Returns the node after that.
static inline range_map descend(ranges *pool, descent *d, range_map at, uint64_t address) {
  if (at < pool->frozen) {
    at = add_node(pool, pool->nodes.items[at]);
    *link_of(pool, d) = at;
  }
  const range *node = &pool->nodes.items[at];
  d->parent = at;
  d->is_left = address < node->start;
  return d->is_left ? node->left : node->right;
}

// Adds a leaf that overlaps nothing, unless it is 0.
static range_map insert(ranges *pool, range_map version, range_map added) {
  if (!added) return version;
  range fresh = pool->nodes.items[added];
  descent d = {.root = version};
  range_map at = version;
  while (at && pool->nodes.items[at].priority >= fresh.priority)
    at = descend(pool, &d, at, fresh.start);
  halves parts = split(pool, at, fresh.start);
  added = with_children(pool, added, parts.below, parts.above);
  *link_of(pool, &d) = added;
  return d.root;
}

// For a new range that overlaps no other than `old`, and does not end after it. It takes its node.
static range_map put_over(ranges *pool, range_map version, range old, range added) {
  descent d = {.root = version};
  for (range_map at = version; !d.parent || pool->nodes.items[d.parent].start != old.start;) {
    at = descend(pool, &d, at, old.start);
  }
  range *node = &pool->nodes.items[d.parent];
  *node = (range){added.start, added.end, added.id, node->left, node->right, node->priority};
  version = insert(pool, d.root, leaf(pool, old.start, added.start, old.id));
  return insert(pool, version, leaf(pool, added.end, old.end, old.id));
}

range_map ranges_put(ranges *pool, range_map version, uint64_t start, uint64_t end, uint32_t id) {
  if (start >= end) return version;
  const range *next = ranges_next(pool, version, start);
  if (!next || next->start >= end) return insert(pool, version, leaf(pool, start, end, id));
  if (id != NO_ID && next->end >= end)
    return put_over(pool, version, *next, (range){start, end, .id = id});
  range first = straddling(pool, version, start), last = straddling(pool, version, end);
  halves outer = split(pool, version, first.start);
  range_map above = split(pool, outer.above, end).above;
  range_map middle = leaf(pool, first.start, start, first.id);
  middle = join(pool, middle, leaf(pool, start, end, id));
  middle = join(pool, middle, leaf(pool, end, last.end, last.id));
  return join(pool, join(pool, outer.below, middle), above);
}
