// The lines of folded stacks: `outer;inner COUNT`, or comments.
#ifndef IMPORT_FOLDED_SYNTAX_H
#define IMPORT_FOLDED_SYNTAX_H

#include "import/folded/count.h"

// A comment that we write into an export that would else be misread.
#define FOLDED_MARK "# From here on, names are as they are written, and each line has one count."

// Trims the line, and returns whether it is meant as a stack.
bool has_content(span *line);

// A blank must come before it. With nothing else there, the stack is empty, as py-spy writes it.
bool take_count(span *line, folded_count *count);

// Whether the stack has several frames. In prose, a blank follows a semicolon.
bool is_nested(span stack);

// As a function's name does, and a sentence, a table's row or a line of a log does not.
bool looks_like_a_name(span stack);

// Where the frame that begins at `start` ends.
size_t frame_end(span stack, size_t start);

// Whether FOLDED_MARK must come before a frame of that name; and for any other reason before the
// line that this stack and one count make.
bool folded_name_needs_mark(span name);
bool folded_line_needs_mark(span stack, bool is_first);

#endif
