#include "session/log/header.h"

#include "base/time_text.h"
#include "io/csv_rows.h"
#include "io/lines.h"

enum { SEARCHED_LINES = 64, SEARCHED_SIZE = 64 << 10 };

#define SEPARATORS ",;\t|"

// What a column may be called, the best first. Case, punctuation and the unit are left out.
static const char *const *const NAMES[LOG_ROLES] = {
    [LOG_START] =
        (const char *const[]){"start", "starttime", "started", "startedat", "startts",
                              "starttimestamp", "requeststart", "begin", "begintime", "timestamp",
                              "ts", "datetime", "time", "when", "date", NULL},
    [LOG_DATE] = (const char *const[]){"date", "day", NULL},
    [LOG_DURATION] = (const char *const[]){"duration", "dur", "latency", "elapsed", "elapsedtime",
                                           "took", "timetaken", "responsetime", "requesttime",
                                           "requestduration", "totaltime", "", "time", NULL},
    [LOG_END] = (const char *const[]){"end", "endtime", "ended", "endedat", "endts", "finish",
                                      "finished", "finishedat", "stop", NULL},
    [LOG_NAME] = (const char *const[]){"name", "requestname", "spanname", "operation",
                                       "operationname", "route", "endpoint", "path", "requestpath",
                                       "url", "uri", "requesturi", "request", "label", NULL},
    [LOG_TID] =
        (const char *const[]){"tid", "threadid", "ostid", "nativeid", "lwp", "thread", NULL},
};

typedef struct {
  text words;  // In lower case, and run together.
  int64_t unit_ns;
} plain_name;

static bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static bool is_lower(char c) { return (c >= 'a' && c <= 'z') || c & 0x80; }

static void add_word(plain_name *name, const char *word) {
  static const char *const FILLERS[] = {"in", "utc", "unix", "epoch", "iso"};
  int64_t unit_ns = time_unit_ns(word);
  if (unit_ns) name->unit_ns = unit_ns;
  for (size_t i = 0; i < COUNT_OF(FILLERS); i++) {
    if (strcmp(word, FILLERS[i]) == 0) return;
  }
  if (!unit_ns) text_puts(&name->words, word);
}

// Of "Response Time (ms)", "response_time_ms" and "responseTimeMs" alike.
static plain_name plain_name_of(const char *written) {
  plain_name name = {0};
  text word = {0};
  text_puts(&name.words, "");
  for (const char *at = written;; at++) {
    bool is_letter = is_upper(*at) || is_lower(*at) || is_digit(*at);
    if (word.count && (!is_letter || (is_upper(*at) && is_lower(at[-1])))) {
      add_word(&name, word.items);
      word.count = 0;
    }
    if (!*at) break;
    char lower = (char)(is_upper(*at) ? *at - 'A' + 'a' : *at);
    if (is_letter) text_append(&word, &lower, 1);
  }
  vec_free(&word);
  return name;
}

static void find_column(log_header *h, log_role role, plain_name *plain) {
  h->places[role] = NO_ID;
  for (const char *const *wanted = NAMES[role]; *wanted; wanted++) {
    for (uint32_t i = 0; i < h->names.count; i++) {
      bool is_free = role == LOG_START || i != h->places[LOG_START];
      if (!is_free || strcmp(plain[i].words.items, *wanted) != 0) continue;
      if (!**wanted && !plain[i].unit_ns) continue;
      h->places[role] = i;
      h->unit_ns[role] = plain[i].unit_ns;
      return;
    }
  }
}

static void take_names(const csv_row *row, void *context) {
  log_header *h = context;
  plain_name *plain = mem_alloc(row->count, sizeof *plain);
  for (size_t i = 0; i < row->count; i++) {
    vec_push(&h->names, mem_printf("%s", row->cells[i]));
    plain[i] = plain_name_of(row->cells[i]);
  }
  for (log_role role = 0; role < LOG_ROLES; role++) find_column(h, role, plain);
  if (h->places[LOG_DURATION] != NO_ID) h->places[LOG_END] = NO_ID;
}

static void read_names(void *context) {
  log_header *h = context;
  csv_read_rows(h->rows, h->separator, take_names, h);
}

static bool is_header(log_header *h) {
  return tolerate(read_names, h, &(failure){0}) && h->names.count &&
         h->places[LOG_START] != NO_ID &&
         (h->places[LOG_DURATION] != NO_ID || h->places[LOG_END] != NO_ID);
}

static uint64_t line_size(source *input, uint64_t offset) {
  reader rest = source_peek_some(input, offset, SEARCHED_SIZE, false);
  size_t size = 0;
  while (size < rest.left && rest.at[size] != '\n' && rest.at[size] != '\r') size++;
  return size;
}

log_header log_header_find(source *input) {
  uint64_t offset = text_start(input);
  for (int lines = 0; lines < SEARCHED_LINES && offset < SEARCHED_SIZE;) {
    uint64_t size = line_size(input, offset);
    for (const char *separator = SEPARATORS; size && *separator; separator++) {
      log_header h = {.rows = {input, offset, size}, .separator = *separator};
      if (!is_header(&h)) continue;
      h.rows = (extent){input, offset + size, UINT64_MAX - offset - size};
      return h;
    }
    if (!source_peek(input, offset += size + 1, 1)) break;
    lines += size > 0;
  }
  fail(FAIL_INPUT,
       "it has no header that names a start and a duration: begin it with a line such as "
       "start,name,duration_ms,tid");
}
