// What one file makes of a question.
#ifndef SESSION_FILE_ANSWERS_H
#define SESSION_FILE_ANSWERS_H

#include "analysis/summary/stored.h"
#include "session/trace.h"

// A region with a count of references, which any thread may change. It is the first member of what
// lives there.
typedef struct {
  region *memory;
  atomic_size_t references;
  uint64_t hash;  // Of its question.
} kept_answer;

// Zeroed, but for that first member, with one reference.
void *kept_create(size_t size, uint64_t hash);
void kept_release(kept_answer *k);  // NULL is allowed.

// Newest first.
enum { KEPT_COUNT = 4 };
typedef kept_answer *kept_list[KEPT_COUNT];

// The one with that hash, which becomes the newest; or NULL.
void *kept_find(kept_list list, uint64_t hash);

// The list takes over one reference, and gives up that of its oldest.
void kept_add(kept_list list, kept_answer *k);
void kept_drop(kept_list list, const kept_answer *k);

// What a trace keeps for its analyses.
typedef struct answers {
  uint64_t growths;
  kept_list whole, of_file;
  callsite_order order;
  struct listing_maker *listing;
  struct listed_stacks *listed_stacks;
} answers;

// Without what the file's growth has made stale.
answers *answers_of(trace *t);

typedef struct {
  kept_answer kept;
  fold_job job;
  file_question asked;
  summary *summary;
  bool is_asked, is_folded, is_whole;
} file_answer;

// These run in the file's region, and are interruptible. `path` is the file's, as its trace lists
// it.

// Reads what the question's filter needs, and makes that in `memory`.
void file_question_make(file_question *out, region *memory, trace *one, const question *q,
                        uint32_t number, const char *path);

// It belongs to the file's list, and its summary is not finished.
file_answer *file_answer_to(trace *one, const question *q, uint64_t samples_hash, uint32_t number,
                            const char *path);

// Finishes the file's stacks, and returns its summary in the current region.
summary *file_summary(trace *one, const file_question *q);

// Where the file keeps the code that has been decoded, and the functions of its frames. Both are
// NULL again once it has grown.
struct listing_maker **file_listing(trace *one);
struct listed_stacks **file_listed_stacks(trace *one);

#endif
