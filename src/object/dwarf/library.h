// All use of libdwarf, in both its old API (20210528) and its new one (0.3 and later).
//
// libdwarf runs DWARF's two state machines: line programs and call-frame instructions. It never
// sees a file. Each call wraps one checked program in a small object of well-formed headers, so
// damaged bytes cannot reach the library and no call takes long. Nothing is kept between calls.
#ifndef OBJECT_DWARF_LIBRARY_H
#define OBJECT_DWARF_LIBRARY_H

#include "base/reader.h"
#include "base/vec.h"

// What a line table's header says of its opcodes.
typedef struct {
  uint8_t address_size, instruction_size, line_base, line_range, opcode_base;
} line_coding;

typedef struct {
  uint64_t address;
  uint32_t file, line;  // `file` is NO_ID in the row that ends a sequence.
} line_row;

typedef VEC(line_row) line_rows;

// Appends the rows of `program`, which holds whole opcodes that DWARF 5 defines. It goes on from
// the last of `rows`, if there is one. Returns false if libdwarf refuses it.
bool libdwarf_run_lines(const line_coding *coding, reader program, line_rows *rows);

// A function's call-frame instructions, each whole, and those of its CIE.
typedef struct {
  uint64_t start, size;
  uint64_t code_alignment, data_alignment;
  reader common, own;
} frame_program;

typedef enum {
  RULE_SAME,
  RULE_UNDEFINED,
  RULE_AT_OFFSET,      // Saved at the CFA plus `offset`.
  RULE_IS_OFFSET,      // The CFA plus `offset`.
  RULE_REGISTER,       // Register `base` plus `offset`.
  RULE_AT_EXPRESSION,  // Saved at the address that `expression` gives.
  RULE_IS_EXPRESSION,
} rule_kind;

typedef struct {
  union {
    uint64_t offset;
    const uint8_t *expression;  // Inside the program's instructions.
  };
  uint32_t expression_size;
  uint16_t base;
  uint8_t kind;
  uint8_t column;  // The register that the rule is for.
} register_rule;

enum {
  MAX_FRAME_REGISTERS = 160,  // That instructions may name.
  RULE_COLUMNS = 33,          // Rules for the others, mostly vectors, are not asked for.
};

typedef struct {
  register_rule cfa;  // RULE_REGISTER, RULE_IS_EXPRESSION or RULE_UNDEFINED.
  register_rule columns[RULE_COLUMNS];
} frame_row;

// The rules at `address`. Returns false if libdwarf refuses the program.
bool libdwarf_run_frame(const frame_program *program, uint64_t address, frame_row *row);

#endif
