// Reading numbers from bytes, and writing bytes as text.
#include "base/reader.h"
#include "base/text.h"
#include "unit.h"

static void numbers_in_either_order(void) {
  const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  reader little = reader_of(bytes, sizeof bytes, HOST_IS_BIG_ENDIAN);
  reader big = reader_of(bytes, sizeof bytes, !HOST_IS_BIG_ENDIAN);
  assert_int_equal(read_u8(&little), 1);
  assert_int_equal(read_u64(&little), 0x0908070605040302);
  assert_int_equal(read_u16(&big), 0x0102);
  assert_int_equal(read_u32(&big), 0x03040506);
  assert_false(little.overrun || big.overrun);
}

static void an_overrun_gives_zeros_and_stays(void) {
  reader r = reader_of("abcdefg", 7, false), wrapping = r, unterminated = r;
  assert_int_equal(read_u64(&r), 0);
  assert_int_equal(read_u8(&r), 0);
  assert_true(r.overrun && read_part(&r, 1).overrun);
  assert_null(read_array(&wrapping, UINT64_C(1) << 61, 8));
  assert_true(span_is(read_padded_string(&unterminated, 3), "abc"));
  assert_true(span_is(read_string(&unterminated), "") && unterminated.overrun);
}

static const char *written(void (*append)(text *, const void *, size_t), const char *bytes) {
  text out = {0};
  text_puts(&out, "");
  append(&out, bytes, strlen(bytes));
  return out.items;
}

static void only_well_formed_utf8_passes(void) {
  const char *valid = "a\u00e9\u706b\U0010FFFF";
  assert_string_equal(written(text_append_utf8, valid), valid);
  // Overlong forms, a surrogate, past U+10FFFF, cut short, and a stray continuation byte.
  const char *const invalid[] = {"\xc0\x80",     "\xe0\x9f\xbf",     "\xf0\x8f\xbf\xbf",
                                 "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe7\x81",
                                 "\x80"};
  for (size_t i = 0; i < COUNT_OF(invalid); i++) {
    assert_int_equal(utf8_prefix(invalid[i], strlen(invalid[i])), 0);
  }
  assert_string_equal(written(text_append_utf8, "x\xe7y"), "x\uFFFDy");
}

// The test vectors of RFC 4648.
static void base64_and_hex(void) {
  assert_string_equal(written(text_append_base64, ""), "");
  assert_string_equal(written(text_append_base64, "foob"), "Zm9vYg==");
  assert_string_equal(written(text_append_base64, "fooba"), "Zm9vYmE=");
  assert_string_equal(written(text_append_base64, "foobar"), "Zm9vYmFy");
  assert_string_equal(written(text_append_hex, "foobar"), "666f6f626172");
}

static void json_strings_are_escaped(void) {
  assert_string_equal(written(text_append_json, "a\"\\\x01\xff"), "\"a\\\"\\\\\\u0001\uFFFD\"");
}

RUN_UNITS(UNIT(numbers_in_either_order), UNIT(an_overrun_gives_zeros_and_stays),
          UNIT(only_well_formed_utf8_passes), UNIT(base64_and_hex), UNIT(json_strings_are_escaped))
