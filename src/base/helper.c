#include "base/helper.h"

#include "base/region.h"

enum { WAIT_MS = 5 };

static bool is_stopping(void *context) { return ((helper *)context)->stopping; }

static void run(void *context) {
  helper *h = context;
  attempt_interruptible(h->memory, &(interrupter){is_stopping, h, 0}, h->job.work, h->job.context,
                        &h->why);
  h->busy = false;
}

void helper_start(helper *h, job given) {
  if (!h->memory) h->memory = region_create_child();
  h->job = given;
  h->stopping = false;
  h->busy = true;
  sideline_start(&h->thread, run, h);
}

const failure *helper_stop(helper *h) {
  h->stopping = true;
  sideline_wait(&h->thread);
  return h->why.code == FAIL_NONE || h->why.code == FAIL_INTERRUPTED ? NULL : &h->why;
}

typedef struct {
  helper *helper;
  job job;
} own_share;

static void work_and_wait(void *context) {
  const own_share *own = context;
  own->job.work(own->job.context);
  while (!sideline_ends_within(&own->helper->thread, WAIT_MS)) checkpoint();
}

void helper_share(helper *h, job own, job given) {
  helper_start(h, given);
  failure why;
  bool done = attempt(NULL, work_and_wait, &(own_share){h, own}, &why);
  const failure *of_helper = helper_stop(h);
  if (of_helper || !done) fail_again(done ? of_helper : &why);
}
