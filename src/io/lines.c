#include "io/lines.h"

static void skip(span *s, size_t size) {
  s->at += size;
  s->size -= size;
}

static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
enum { MARK_SIZE = sizeof BYTE_ORDER_MARK - 1 };

uint64_t text_start(source *input) {
  const uint8_t *first = source_peek(input, 0, MARK_SIZE);
  return first && memcmp(first, BYTE_ORDER_MARK, MARK_SIZE) == 0 ? MARK_SIZE : 0;
}

bool take_line(extent *rest, span *line, bool *ended) {
  enum { USUAL_SIZE = 256, GROWTH = 16 };
  reader bytes;
  const uint8_t *newline = NULL;
  for (size_t size = USUAL_SIZE;; size *= GROWTH) {
    bytes = source_peek_some(rest->source, rest->offset, min_u64(size, rest->size), false);
    if (!bytes.left) return false;
    newline = memchr(bytes.at, '\n', bytes.left);
    const uint8_t *cr = memchr(bytes.at, '\r', newline ? (size_t)(newline - bytes.at) : bytes.left);
    if (cr && cr + 1 != newline) newline = cr;
    if (newline || bytes.left < size || size >= MAX_LINE_SIZE) break;
  }
  *ended = newline;
  *line = (span){(const char *)bytes.at, newline ? (size_t)(newline - bytes.at) : bytes.left};
  rest->offset += line->size + *ended;
  rest->size -= line->size + *ended;
  while (line->size && line->at[line->size - 1] == '\r') line->size--;
  if (line->size >= MARK_SIZE && memcmp(line->at, BYTE_ORDER_MARK, MARK_SIZE) == 0) {
    skip(line, MARK_SIZE);
  }
  return true;
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

void take_blanks(span *line) {
  while (line->size && is_blank(*line->at)) skip(line, 1);
}

span take_word(span *line) {
  take_blanks(line);
  span word = {line->at, 0};
  while (word.size < line->size && !is_blank(word.at[word.size])) word.size++;
  skip(line, word.size);
  return word;
}

bool take_hex(span *line, uint64_t *number) {
  span word = take_word(line);
  if (word.size > 2 && word.at[0] == '0' && (word.at[1] | ' ') == 'x') skip(&word, 2);
  *number = 0;
  for (size_t i = 0; i < word.size; i++) {
    unsigned digit = (unsigned char)word.at[i] - (unsigned)'0';
    unsigned letter = (unsigned char)(word.at[i] | ' ') - (unsigned)'a';
    if ((digit > 9 && letter > 5) || *number >> 60) return false;
    *number = *number << 4 | (digit <= 9 ? digit : letter + 10);
  }
  return word.size > 0;
}
