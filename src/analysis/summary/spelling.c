#include "analysis/summary/spelling.h"

static const char DIGITS[] = "0123456789", HEX_DIGITS[] = "0123456789abcdef";

// ---- The JVM ----

static bool is_in_word(char c) {
  return (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c & 0x80;
}

// A hidden class has a counter, an address and a hash, or some of those. JDKs and recorders differ
// in what comes before each: "$$Lambda$14/0x0000000800c01200", "$$Lambda$14+0x0000000800c01200.42".
static const char *after_hidden_numbers(const char *at) {
  while (*at && strchr("$./+_", *at)) {
    bool is_hex = starts_with(at + 1, "0x");
    const char *digits = at + (is_hex ? 3 : 1);
    size_t size = strspn(digits, is_hex ? HEX_DIGITS : DIGITS);
    if (!size || is_in_word(digits[size])) break;
    at = digits + size;
  }
  return at;
}

static const char *after_counter(const char *at, const char *digits) {
  const char *end = at + strspn(at, digits);
  return is_in_word(*end) ? at : end;
}

// Where to go on, once the name up to `at` has been written.
static const char *after_numbers(const text *written, const char *at) {
  static const char *const HIDDEN[] = {"$$Lambda",       "LambdaForm$MH", "LambdaForm$DMH",
                                       "LambdaForm$BMH", "LambdaForm$VH", "LambdaForm$NFI"};
  static const char *const COUNTED[] = {"GeneratedMethodAccessor",
                                        "GeneratedConstructorAccessor",
                                        "GeneratedSerializationConstructorAccessor",
                                        "$Proxy",
                                        "jdk.proxy",
                                        "jdk/proxy"};
  enum { LONGEST = 48, ADDRESS_DIGITS = 16 };
  if (!*at || !strchr("$./+_0123456789abcdef", *at)) return at;
  const char *tail = written->items + written->count - min_u64(written->count, LONGEST);
  for (size_t i = 0; i < COUNT_OF(HIDDEN); i++) {
    if (ends_with(tail, HIDDEN[i])) return after_hidden_numbers(at);
  }
  for (size_t i = 0; i < COUNT_OF(COUNTED); i++) {
    if (ends_with(tail, COUNTED[i])) return after_counter(at, DIGITS);
  }
  if (ends_with(tail, "CGLIB$$")) return after_counter(at, HEX_DIGITS);
  // Any other hidden class, such as JDK 24's for joining strings.
  bool is_address = strchr("./+", *at) && starts_with(at + 1, "0x") &&
                    strspn(at + 3, HEX_DIGITS) == ADDRESS_DIGITS && strchr(tail, '$');
  return is_address ? after_hidden_numbers(at) : at;
}

bool drop_jvm_numbers(text *out, const char *name) {
  if (!strchr(name, '$') && !(strchr(name, 'G') && strstr(name, "Accessor"))) return false;
  out->count = 0;
  for (const char *at = name; *at; at = after_numbers(out, at + 1)) text_append(out, at, 1);
  return true;
}

// ---- Markers and idle time ----

bool name_is_marker(const char *name) {
  static const char *const MARKERS[] = {
      "CPU_TIME",     "UNMANAGED_CODE_TIME",           "BLOCKED_TIME", "AWAIT_TIME", "DISK_TIME",
      "NETWORK_TIME", "READIED_TIME (waiting for cpu)"};
  return *name >= 'A' && *name <= 'Z' && is_among(name, MARKERS, COUNT_OF(MARKERS));
}

bool name_is_idle(const char *name) {
  static const char *const IDLE[] = {"(idle)",
                                     "[idle]",
                                     "<idle>",
                                     "acpi_idle_do_entry",
                                     "acpi_safe_halt",
                                     "acpi_processor_ffh_cstate_enter",
                                     "arch_cpu_idle",
                                     "cpu_do_idle",
                                     "cpu_idle_poll",
                                     "cpuidle_enter_state",
                                     "default_idle",
                                     "default_idle_call",
                                     "do_idle",
                                     "io_idle",
                                     "mwait_idle",
                                     "mwait_idle_with_hints",
                                     "native_safe_halt",
                                     "poll_idle",
                                     "pv_native_safe_halt"};
  return starts_with(name, "intel_idle") || is_among(name, IDLE, COUNT_OF(IDLE));
}

// ---- Packages ----

span package_of_script(const char *file) {
  static const char *const HOMES[] = {"node_modules/", "site-packages/", "dist-packages/", "gems/"};
  const char *start = NULL;
  for (size_t i = 0; i < COUNT_OF(HOMES); i++) {
    for (const char *at = file; (at = strstr(at, HOMES[i]));) start = at += strlen(HOMES[i]);
  }
  if (!start) return starts_with(file, "node:") ? (span){file, strlen("node")} : (span){0};
  size_t size = strcspn(start, "/:");
  if (*start == '@' && start[size] == '/') size += 1 + strcspn(start + size + 1, "/");
  return (span){start, size};
}

// Java's "java.util.HashMap.get" has a class and a method after its package. Go's
// "net/http.(*conn).serve" has its own up to the first dot after the last slash.
static span package_of_dotted(const char *name, size_t size) {
  const char *slash = memrchr(name, '/', size), *last = slash ? slash + 1 : name;
  const char *dot = memchr(last, '.', size - (size_t)(last - name));
  if (slash && *last >= 'A' && *last <= 'Z') return (span){name, (size_t)(slash - name)};
  if (!dot || dot == name) return (span){0};
  if (slash || (*name >= 'A' && *name <= 'Z')) return (span){name, (size_t)(dot - name)};
  for (const char *at = dot; at; at = memchr(at + 1, '.', size - (size_t)(at + 1 - name))) {
    if (at[1] >= 'A' && at[1] <= 'Z') return (span){name, (size_t)(at - name)};
  }
  return (span){name, (size_t)(dot - name)};
}

span package_of(const char *name) {
  if (starts_with(name, "JS:") || starts_with(name, "py::")) return (span){0};
  name += strspn(name, "<&");
  size_t size = strcspn(name, "(<[ :!;");
  // "void std::sort<int>(...)" starts with what it returns.
  for (const char *scope = strstr(name, "::"); scope && name[size] == ' ';) {
    name += size + 1;
    size = strcspn(name, "(<[ :!;");
  }
  if (name[size] == ';' && *name == 'L') name++, size--;
  bool is_scope = name[size] == '!' || starts_with(name + size, "::");
  if (is_scope && !memchr(name, '/', size) && (name[size] == '!' || !memchr(name, '.', size))) {
    return (span){name, size};
  }
  return package_of_dotted(name, size);
}
