#include "profile/samples.h"

const char *cpu_mode_name(unsigned mode) {
  static const char *const NAMES[] = {"unknown",    "kernel",       "user",
                                      "hypervisor", "guest_kernel", "guest_user"};
  return NAMES[mode < COUNT_OF(NAMES) ? mode : MODE_UNKNOWN];
}

const char *unwind_error_name(unsigned error) {
  static const char *const NAMES[] = {NULL,
                                      "unknown",
                                      "none",
                                      "memory_invalid",
                                      "unwind_info",
                                      "unsupported",
                                      "invalid_map",
                                      "max_frames_exceeded",
                                      "repeated_frame",
                                      "invalid_elf",
                                      "system_call",
                                      "thread_timeout",
                                      "thread_does_not_exist",
                                      "bad_arch",
                                      "maps_parse",
                                      "invalid_parameter",
                                      "ptrace_call"};
  return NAMES[error < COUNT_OF(NAMES) ? error : UNWIND_UNKNOWN];
}

uint32_t samples_kind(samples *s, const sample_kind *kind) {
  id_search search = id_table_search(&s->kinds_by_hash, hash_bytes(kind, sizeof *kind));
  for (uint32_t id; (id = id_search_next(&search)) != NO_ID;) {
    if (memcmp(&s->kinds.items[id], kind, sizeof *kind) == 0) return id;
  }
  vec_push(&s->kinds, *kind);
  return id_search_add(&search, vec_last_id(&s->kinds));
}

void samples_add(samples *s, const sample *added, unsigned tables) {
  vec_push(&s->all, *added);
  uint32_t id = vec_last_id(&s->all);
  if (tables & IN_PERF_SAMPLE) vec_push(&s->perf_samples, id);
  if (tables & IN_CPU_PROFILE) vec_push(&s->cpu_profile, id);
  if (tables & IN_STACK_SAMPLE) vec_push(&s->stack_samples, id);
}

void samples_set_access(samples *s, memory_access access) {
  while (s->accesses.count < s->perf_samples.count) {
    vec_push(&s->accesses, (memory_access){NO_VALUE, NO_VALUE, NO_VALUE});
  }
  vec_last(&s->accesses) = access;
}
