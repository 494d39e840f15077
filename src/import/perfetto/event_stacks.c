#include "import/perfetto/event_stacks.h"

#include "import/perfetto/callstacks.h"
#include "import/perfetto/fields.h"
#include "import/perfetto/tasks.h"

typedef struct event_stacks {
  pair_vec callsites;  // By the number of the packet. The draft's, until they are replayed.
  id_vec writers;      // For each, a task_mention() or NO_ID.
} event_stacks;

static uint32_t callsite_in(const packet *p, reader event) {
  for (wire_field f; wire_next(&event, &f);) {
    if (f.number == TRACK_EVENT_CALLSTACK_IID) {
      return interned_callsite(p, &p->sequence->interned, f.value);
    }
    if (f.number != TRACK_EVENT_CALLSTACK) continue;
    const Perfetto__InlineCallstack *given =
        packet_unpack(p, &perfetto__inline_callstack__descriptor, wire_body(&f));
    return given ? inline_callsite(p, given) : NO_ID;
  }
  return NO_ID;
}

void read_event_stack(const packet *p, reader event) {
  uint32_t draft = callsite_in(p, event);
  if (draft == NO_ID) return;
  event_stacks *s = mem_on_demand(p->state->event_stacks);
  vec_push(&s->callsites, (pair){p->number, draft});
  vec_push(&s->writers, p->sequence->task);
  replay_add(p->replay, p->time, EVENT_STACK, vec_last_id(&s->callsites));
}

void replay_event_stack(perfetto_state *state, const replay_event *event) {
  event_stacks *s = state->event_stacks;
  pair *due = &s->callsites.items[event->index];
  due->value = final_callsite(state, (uint32_t)due->value,
                              task_known_process(state, s->writers.items[event->index]));
}

uint32_t event_callsite(const packet *p) {
  const event_stacks *s = p->state->event_stacks;
  size_t count = s ? pairs_upper_bound(s->callsites.items, s->callsites.count, p->number) : 0;
  const pair *found = count ? &s->callsites.items[count - 1] : NULL;
  return found && found->key == p->number ? (uint32_t)found->value : NO_ID;
}
