// The arguments of CREATE VIRTUAL TABLE.
#include "session/options.h"
#include "unit.h"

static options parse(const char *const *arguments) {
  int count = 0;
  while (arguments[count]) count++;
  options o = {0};
  options_parse(&o, "/base", count, arguments);
  return o;
}

#define PARSE(...) parse((const char *const[]){__VA_ARGS__, NULL})

static void paths_are_unquoted_and_made_absolute(void) {
  options o = PARSE("'it''s/perf.data'", "symbols = \"out:/mnt/a\"\"b\"", "kallsyms='k'");
  assert_string_equal(o.path, "/base/it's/perf.data");
  assert_string_equal(o.symbols.folder, "/base/it's");
  assert_int_equal(o.symbols.symbol_folders.count, 2);
  assert_string_equal(o.symbols.symbol_folders.items[0], "/base/out");
  assert_string_equal(o.symbols.symbol_folders.items[1], "/mnt/a\"b");
  assert_string_equal(o.symbols.kallsyms, "/base/k");
  assert_true(o.symbols.demangle && !o.symbols.no_symbols);
}

static void only_digits_before_an_equals_sign_are_a_pid(void) {
  options o = PARSE("'t'", "jit='12=a'", "jit='run=1/b'");
  assert_int_equal(o.jit_files.count, 2);
  assert_int_equal(o.jit_files.items[0].pid, 12);
  assert_string_equal(o.jit_files.items[0].path, "/base/a");
  assert_int_equal(o.jit_files.items[1].pid, NO_VALUE);
  assert_string_equal(o.jit_files.items[1].path, "/base/run=1/b");
}

static bool same(options a, options b) {
  return a.identity.count == b.identity.count &&
         memcmp(a.identity.items, b.identity.items, a.identity.count) == 0;
}

static void identity_follows_meaning_not_spelling(void) {
  assert_true(same(PARSE("'t'"), PARSE("\"/base/t\"", "demangle=1")));
  assert_false(same(PARSE("'t'"), PARSE("'t'", "demangle=0")));
  assert_false(same(PARSE("'t'"), PARSE("'t'", "symbols='none'")));
  assert_false(same(PARSE("'t'", "symbols='a'"), PARSE("'t'", "kallsyms='a'")));
  assert_false(same(PARSE("'t'", "jit='1=a'"), PARSE("'t'", "jit='2=a'")));
}

RUN_UNITS(UNIT(paths_are_unquoted_and_made_absolute),
          UNIT(only_digits_before_an_equals_sign_are_a_pid),
          UNIT(identity_follows_meaning_not_spelling))
