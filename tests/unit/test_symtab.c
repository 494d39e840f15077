// Symbol tables and build ids.
#include "symbols/binary.h"
#include "unit.h"

static void the_innermost_symbol_names_an_address(void) {
  enum { SPACE = 2000, SYMBOLS = 300 };
  const char *model[SPACE] = {0};
  strings pool = {0};
  symtab table = {0};
  // Each starts later than the one before, and so wins wherever they overlap.
  for (uint64_t start = 1; start < SYMBOLS * UINT64_C(5); start += 5) {
    uint64_t size = 1 + next_random() % (next_random() % 20 ? 6 : 100);
    const char *name = intern_printf(&pool, "f%d", (int)start);
    symtab_add(&table, start, size, BIND_GLOBAL, name);
    for (uint64_t at = start; at < start + size; at++) model[at] = name;
  }
  symtab_finish(&table);
  symbol_names names = {.pool = &pool};
  for (uint64_t at = 0; at < SPACE; at++) {
    assert_ptr_equal(symtab_name(&table, at, 0, &names), model[at]);
  }
}

static void names_come_in_three_styles(void) {
  strings pool = {0};
  const char *name = "_ZNK5space6Widget4drawEi";
  assert_string_equal(demangle(&pool, name, NAMES_MANGLED), name);
  assert_string_equal(demangle(&pool, name, NAMES_SHORT), "space::Widget::draw");
  assert_string_equal(demangle(&pool, name, NAMES_PARAMETERS), "space::Widget::draw(int) const");
}

static void only_zeros_may_pad_a_build_id(void) {
  const char *id = "0123456789abcdef", *padded = "0123456789abcdef000000000000000000000000";
  assert_true(build_ids_match(id, padded) && build_ids_match(padded, id));
  assert_false(build_ids_match(id, "0123456789abcdef000000000000000000000001"));
  assert_false(build_ids_match(id, "0123456789abcdee"));
}

RUN_UNITS(UNIT(the_innermost_symbol_names_an_address), UNIT(names_come_in_three_styles),
          UNIT(only_zeros_may_pad_a_build_id))
