#include "builder/jit_rules.h"

enum { MAX_EH_FRAME_SIZE = 64 << 10 };  // It is read for each address.

void jit_rules_add(jit_rules *all, uint32_t code, jit_frames frames) {
  if (frames.eh_frame.size > MAX_EH_FRAME_SIZE) return;
  vec_push(&all->frames, frames);
  map_put(&all->frames_by_code, code, 0, vec_last_id(&all->frames));
}

const frame_rule *jit_rules_find(jit_rules *all, uint32_t code, uint64_t code_size,
                                 uint64_t offset) {
  uint32_t known = map_get(&all->rules_by_place, code, offset);
  if (known != NO_ID) return all->rules.items[known];
  uint32_t id = map_get(&all->frames_by_code, code, 0);
  if (id == NO_ID) return NULL;
  const jit_frames *frames = &all->frames.items[id];
  extent_read(frames->eh_frame, &all->bytes);
  const frame_rule *rule =
      unwind_rule_in(&all->bytes, frames->swap, code_size, offset, &all->memory);
  vec_push(&all->rules, rule);
  map_put(&all->rules_by_place, code, offset, vec_last_id(&all->rules));
  return rule;
}
