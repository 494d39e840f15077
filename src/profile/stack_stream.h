// How a source gives its costs to an analysis: one stack after another, each as what has changed
// since the last. A stream belongs to one thread at a time, and reads nothing of the profile that a
// look-up of names could change, so the streams of one file can run side by side.
#ifndef PROFILE_STACK_STREAM_H
#define PROFILE_STACK_STREAM_H

#include "profile/costs.h"
#include "profile/stacks.h"

typedef struct stack_stream stack_stream;

// Code at an address, which needs no frame.
typedef struct {
  uint32_t mapping;   // Or NO_ID.
  uint32_t jit_code;  // Or NO_ID.
  uint64_t rel_pc;    // In generated code, the offset from its start.
  // What the name of generated code stands for, innermost first, if not just itself.
  const source_line *written;
  size_t written_count;
} code_site;

// How much of each stack is wanted.
typedef enum { DETAIL_NONE, DETAIL_FUNCTIONS, DETAIL_LINES } stack_detail;

struct stack_stream {
  // Takes a cost, without its callsite. Returns whether it is wanted: `add` must then follow.
  bool (*begin)(stack_stream *s, const cost *c, const cost_origin *origin);
  // Looks up what some code is called. Only one stream at a time may be in here, in an attempt on
  // the profile's region. Interruptible.
  void (*look_up)(stack_stream *s, const code_site *site);
  // The number by which this stream knows the code that it looked up last. With DETAIL_FUNCTIONS,
  // all sites of a function have one key. Interruptible.
  uint32_t (*key)(stack_stream *s);
  // Gives that cost its stack, outermost first, whose first `kept` keys are those of the last call.
  // Only DETAIL_NONE allows a depth of 0. Reaches no checkpoint.
  void (*add)(stack_stream *s, const uint32_t *keys, size_t depth, size_t kept);
};

// One question to one file. Each range of the file goes to a stream, and the order of costs does
// not matter to the result.
typedef struct fold_job {
  stack_detail detail;
  int64_t from, to;  // No cost is wanted whose time is outside [from, to], if that leaves any out.
  // A stream in the current region, which it keeps to. Any thread may call this.
  stack_stream *(*open)(struct fold_job *job);
  // Adds a stream's costs to the result, on the calling thread. Returns true if the result now
  // lives in the stream's region, which must then last as long as the job. Reaches no checkpoint.
  bool (*take)(struct fold_job *job, stack_stream *s);
  // So many of the source's ranges are in the result, which it goes on from when the file has
  // grown. A job may start with the result of another, and with its count.
  size_t done;
  // The source's own, to go on from after an interruption. It starts as NULL, and lies in `memory`,
  // which lasts as long as the job.
  void *progress;
  region *memory;
} fold_job;

#endif
