// The instructions that a traced CPU saw, read from the mapped binaries through a cache of bounded
// size. A zeroed cache is empty.
#ifndef IMPORT_PERF_ETM_CODE_H
#define IMPORT_PERF_ETM_CODE_H

#include "builder/builder.h"

enum { CODE_PAGE_SIZE = 4096, CODE_CACHE_PAGES = 4096 };

// What is known of one page of one mapping: bytes [first, last) of it, which may be none.
typedef struct {
  uint64_t address;
  uint32_t mapping;
  uint16_t first, last;
  bool relocatable;  // Of a kernel module, as it is before loading.
  bool no_file;
  uint8_t bytes[CODE_PAGE_SIZE];
} code_page;

typedef struct {
  code_page *pages[CODE_CACHE_PAGES];
} code_cache;

// The page that answers for `address`, or NULL if it has to be loaded. Never fails.
const code_page *code_find(const code_cache *cache, uint32_t mapping_id, uint64_t address);

// The same, loading it if need be. Valid until the next load.
const code_page *code_load(builder *b, code_cache *cache, uint32_t mapping_id, uint64_t address);

// Copies what the page has from `address` on, and returns how much.
size_t code_copy(const code_page *page, uint64_t address, uint8_t *into, size_t size);

// Until a module is loaded, its calls and jumps to other sections are branches to themselves, which
// the decoder would follow. Shown indirect ones, it waits for the next address instead.
void code_hide_unrelocated_branches(uint8_t *code, size_t size);

void code_cache_empty(code_cache *cache);

#endif
