// Reading text files a line at a time.
#ifndef IO_LINES_H
#define IO_LINES_H

#include "io/source.h"

enum { MAX_LINE_SIZE = 1 << 20 };

// Where the text starts: after its byte order mark, if it has one.
uint64_t text_start(source *input);

// Takes the next line off `rest`, or returns false at the end. The line has no LF, CR or byte
// order mark, and is valid until the source is next read. `ended` is false for a last line with no
// line break, and for each piece of a line that is over the limit.
bool take_line(extent *rest, span *line, bool *ended);

// Takes blanks and then a hex number, with or without 0x, that ends at a blank.
bool take_hex(span *line, uint64_t *number);

// Takes blanks and then all up to the next blank.
span take_word(span *line);

void take_blanks(span *line);

#endif
