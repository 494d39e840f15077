#include "io/utf16.h"

#include <errno.h>
#include <iconv.h>

#include "base/region.h"

struct utf16_converter {
  iconv_t handle;
  bool is_open;
};

static void release(void *block) {
  utf16_converter *c = block;
  if (c->is_open) iconv_close(c->handle);
}

utf16_converter *utf16_open(const uint8_t mark[2]) {
  bool is_little = memcmp(mark, "\xff\xfe", 2) == 0;
  if (!is_little && memcmp(mark, "\xfe\xff", 2) != 0) return NULL;
  utf16_converter *c = mem_alloc_owner(sizeof *c, release);
  c->handle = iconv_open("UTF-8", is_little ? "UTF-16LE" : "UTF-16BE");
  c->is_open = (intptr_t)c->handle != -1;
  if (!c->is_open && errno == ENOMEM) fail_memory();
  if (!c->is_open)
    fail(FAIL_INPUT, "the file is UTF-16, which iconv cannot read; save it as UTF-8");
  return c;
}

size_t utf16_convert(utf16_converter *c, reader *input, char *output) {
  static const char REPLACEMENT[3] = {'\xef', '\xbf', '\xbd'};
  char *from = (char *)input->at, *to = output;
  size_t left = input->left, room = 2 * left;
  while (left && iconv(c->handle, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ) {
    to = mempcpy(to, REPLACEMENT, sizeof REPLACEMENT);
    room -= sizeof REPLACEMENT;
    from += 2;
    left -= 2;
  }
  read_bytes(input, input->left - left);
  return (size_t)(to - output);
}
