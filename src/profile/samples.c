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
