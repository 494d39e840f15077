#include "warnings.h"

#include <sys/stat.h>

#include "files.h"
#include "terminal.h"
#include "units.h"

enum { MUCH_PERCENT = 10 };

static bool is_named_in(const request *r, const char *path) {
  struct stat file, named;
  if (stat(path, &file) != 0) return false;
  for (size_t i = 0; i < r->paths.count; i++) {
    if (stat(r->paths.items[i], &named) == 0 && named.st_dev == file.st_dev &&
        named.st_ino == file.st_ino) {
      return true;
    }
  }
  return false;
}

static const char *fault_of(record file) {
  return with_input_names(mem_printf("%s: %s", text_of(file, "path"), text_or(file, "error", "")));
}

static int64_t count_files(void) {
  return integer_of(row_of(database_ask("SELECT count(*) AS files FROM trace_file"), 0), "files");
}

const result *tolerate_bad_files(const request *r) {
  const result *bad = database_ask("SELECT path, error FROM trace_file WHERE status != 'ok'");
  bool is_fatal = r->fail_over >= 0 || (bad->count && (int64_t)bad->count == count_files());
  for (size_t i = 0; i < bad->count; i++) {
    record file = row_of(bad, i);
    if (is_fatal || is_named_in(r, text_of(file, "path"))) {
      fail(FAIL_INPUT, "%s", fault_of(file));
    }
  }
  return bad;
}

void warn_of_bad_files(const request *r) {
  const result *bad = tolerate_bad_files(r);
  if (!bad->count) return;
  warn("%zu of %s could not be read%s %s", bad->count, counted(count_files(), "file"),
       bad->count > 1 ? ", such as" : ":", fault_of(row_of(bad, 0)));
}

// A few dropped samples change no answer, but nothing says how much a cut or damage took. What the
// analysis lost is known only once every stack is built, which --self does without.
static void warn_of_losses(const choice *c) {
  int64_t samples = 0;
  for (size_t i = 0; i < c->events->count; i++)
    samples += integer_of(row_of(c->events, i), "samples");
  const result *losses = database_ask(
      sql("SELECT name, sum(value) AS count, description FROM stats\n"
          "WHERE %sseverity != 'info' AND value != 0 AND name != 'file_unreadable' GROUP BY name\n"
          "HAVING count >= %lld OR NOT (name GLOB '*_lost_samples' OR name GLOB '*_lost_records')\n"
          "ORDER BY name GLOB '*truncated' DESC, count DESC",
          c->request->self ? "source = 'trace' AND " : "", (long long)(samples / 100)));
  if (!losses->count) return;
  record first = row_of(losses, 0);
  const char *description = text_of(first, "description"), *stop = strstr(description, ". ");
  warn("data is missing (%s: %s%s). %.*s See `profimport info`.", text_of(first, "name"),
       grouped(integer_of(first, "count")), losses->count > 1 ? ", and more" : "",
       (int)(stop ? (size_t)(stop - description) + 1 : strlen(description)), description);
}

static void warn_of_unnamed(const choice *c) {
  double weight = real_of(c->part, "weight");
  double share = weight > 0 ? 100 * real_of(c->part, "unnamed_weight") / weight : 0;
  if (share >= MUCH_PERCENT) {
    warn("%s of the cost is in code without names; `profimport info` says why", percent(share));
  }
}

// The first samples tell enough, and all would cost more than the answer.
static void warn_of_short_stacks(void) {
  const char *query =
      sql("SELECT 1 FROM stats WHERE name = 'perf_broken_frame_pointers' AND value != 0 UNION ALL\n"
          "SELECT 1 WHERE (SELECT 100 * avg(coalesce(unwind_error, 'none') != 'none')\n"
          "  FROM (SELECT unwind_error FROM stack_sample LIMIT 5000)) >= %d",
          MUCH_PERCENT);
  if (database_ask(query)->count) {
    warn("many stacks end early, so totals are too low; `profimport info` says why");
  }
}

void warn_of_problems(const choice *c) {
  warn_of_losses(c);
  warn_of_unnamed(c);
  if (!c->request->self) warn_of_short_stacks();
}

void require_samples(const choice *c) {
  if (c->events->count) return;
  warn_of_bad_files(c->request);
  warn_of_problems(c);
  fail(FAIL_INPUT, "%s: %s", c->request->paths.items[0], why_no_samples());
}
