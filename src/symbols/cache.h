// What the process has read from binaries, shared by all traces and threads. An entry is found by a
// key that names everything its content depends on, and has a region of its own. It goes with its
// last hold, unless a keeper has room for it.
#ifndef SYMBOLS_CACHE_H
#define SYMBOLS_CACHE_H

#include "base/text.h"
#include "symbols/options.h"

// Add to a key so that different parts never make the same bytes. `string` may be NULL.
void key_add(text *key, const char *string);
void key_add_folders(text *key, const symbol_options *o);

// A hold on an entry. It is a block of the current region; mem_free() lets go.
typedef struct cache_ref cache_ref;

// A new entry's state is `state_size` zeros. Frees the key.
cache_ref *cache_hold(text *key, size_t state_size);

typedef void cache_fn(void *state, void *context);

// Runs `work` in the entry's region and then `copy_out`, which may be NULL, in the caller's, while
// other threads wait. If `work` is interrupted, any holder may go on with it. If it fails
// otherwise, the state is zeros again, so nothing may point into it after the call. Interruptible.
void cache_use(cache_ref *c, cache_fn *work, cache_fn *copy_out, void *context);

// For an entry that never changes once `build` has run to its end: that state, which lasts as long
// as the hold and needs no lock. Interruptible.
const void *cache_result(cache_ref *c, cache_fn *build, void *context);

// Lets the next cache_hold() of this key start afresh.
void cache_withdraw(cache_ref *c);

// A number that is never 0 and never repeats, for keys that are not to be shared by all.
uint64_t cache_new_scope(void);

// While a keeper lives, entries that nothing holds stay, up to `budget` bytes; the least recently
// used go first. It is a block of the current region. Traces that have its `scope` in their
// symbol_options also share their searches for files, and so do not see one that appears later.
typedef struct {
  size_t budget;
  uint64_t scope;
} cache_keeper;

cache_keeper *cache_keep(size_t budget);

#endif
