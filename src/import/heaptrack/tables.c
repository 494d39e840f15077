#include "import/heaptrack/tables.h"

#include "builder/naming.h"
#include "io/lines.h"

bool heap_add_string(heap_tables *t, span fields, bool is_sized) {
  uint64_t size = 0;
  if (is_sized && !take_hex(&fields, &size)) return false;
  if (fields.size) fields = (span){fields.at + 1, fields.size - 1};
  if (is_sized && (size > fields.size || trim((span){fields.at + size, fields.size - size}).size)) {
    return false;
  }
  const char *pooled = intern_span(t->builder->strings, trim(fields));
  vec_push(&t->strings, *pooled ? pooled : NULL);
  return true;
}

static bool take_string(const heap_tables *t, span *fields, const char **string) {
  uint64_t number;
  if (!take_hex(fields, &number) || number > t->strings.count) return false;
  *string = number ? t->strings.items[number - 1] : NULL;
  return true;
}

static bool is_operator_new(const char *function) {
  static const char *const NAMES[] = {"operator new(unsigned long)", "operator new(unsigned int)",
                                      "operator new[](unsigned long)",
                                      "operator new[](unsigned int)"};
  return function && is_among(function, NAMES, COUNT_OF(NAMES));
}

static bool begins_the_program(const char *function) {
  return function && (strcmp(function, "main") == 0 || strcmp(function, "__libc_start_main") == 0 ||
                      strcmp(function, "__static_initialization_and_destruction_0") == 0);
}

bool heap_add_address(heap_tables *t, span fields) {
  heap_address added = {.first_line = (uint32_t)t->lines.count, .frame = NO_ID};
  if (!take_hex(&fields, &added.address) || !take_string(t, &fields, &added.module)) return false;
  for (; trim(fields).size; added.line_count++) {
    source_line place = {.line = NO_VALUE};
    uint64_t number = 0;
    if (!take_string(t, &fields, &place.function) ||
        (trim(fields).size &&
         !(take_string(t, &fields, &place.file) && take_hex(&fields, &number)))) {
      return false;
    }
    if (number && number <= INT32_MAX) place.line = (int64_t)number;
    vec_push(&t->lines, place);
  }
  if (added.line_count) {
    const char *innermost = t->lines.items[added.first_line].function;
    added.is_allocator = is_operator_new(innermost);
    // heaptrack's tools go on past `main` where the call was inlined into it, and so have two
    // roots.
    const char *real = vec_last(&t->lines).function;
    added.is_outermost = begins_the_program(innermost) || (real && strcmp(real, "main") == 0);
  }
  vec_push(&t->addresses, added);
  return true;
}

bool heap_add_stack(heap_tables *t, span fields) {
  uint64_t address, caller;
  if (!take_hex(&fields, &address) || !take_hex(&fields, &caller) || trim(fields).size ||
      address > t->addresses.count || caller > t->stacks.count) {
    return false;
  }
  heap_stack added = {(uint32_t)address, (uint32_t)caller, NO_ID, false};
  if (address && t->addresses.items[address - 1].is_allocator) {
    added = caller ? t->stacks.items[caller - 1] : (heap_stack){.callsite = NO_ID};
  }
  vec_push(&t->stacks, added);
  return true;
}

// The file does not say where modules lay, so a frame has its run-time address and no binary.
static uint32_t frame_of(heap_tables *t, heap_address *a) {
  builder *b = t->builder;
  if (a->frame != NO_ID) return a->frame;
  span module = a->module ? (span){a->module, string_size(a->module)} : (span){"", 0};
  uint32_t mapping_id = builder_named_mapping(b, module, false);
  if (!a->line_count) return a->frame = stacks_frame(&b->stacks, mapping_id, a->address, NULL);
  source_line *lines = t->lines.items + a->first_line,
              *copies = mem_alloc(a->line_count, sizeof *copies);
  for (size_t i = 0; i < a->line_count; i++) {
    copies[i] = lines[i];
    copies[i].function = builder_demangle(b, lines[i].function);
  }
  a->frame =
      a->line_count == 1 && !lines->file
          ? stacks_frame(&b->stacks, mapping_id, a->address, copies->function)
          : stacks_frame_with_lines(&b->stacks, mapping_id, a->address, copies, a->line_count);
  mem_free(copies);
  return a->frame;
}

uint32_t heap_callsite(heap_tables *t, uint32_t stack) {
  builder *b = t->builder;
  heap_stack made = {.callsite = NO_ID};
  while (stack && t->stacks.items[stack - 1].address) {
    const heap_stack *s = &t->stacks.items[stack - 1];
    if (s->callsite != NO_ID) {
      made = *s;
      break;
    }
    vec_push(&t->path, stack);
    stack = t->addresses.items[s->address - 1].is_outermost ? 0 : s->caller;
  }
  while (t->path.count) {
    heap_stack *s = &t->stacks.items[t->path.items[--t->path.count] - 1];
    uint32_t frame_id = frame_of(t, &t->addresses.items[s->address - 1]);
    s->callsite = stacks_callsite(&b->stacks, made.callsite, frame_id);
    s->is_too_deep = s->callsite == made.callsite;
    made = *s;
  }
  if (made.is_too_deep) stats_count(b->stats, STAT_stack_too_deep, NO_OFFSET);
  if (made.callsite != NO_ID) return made.callsite;
  return stacks_callsite(&b->stacks, NO_ID, frame_of(t, &(heap_address){.frame = NO_ID}));
}

void heap_tables_free(heap_tables *t) {
  vec_free(&t->strings);
  vec_free(&t->lines);
  vec_free(&t->addresses);
  vec_free(&t->stacks);
  vec_free(&t->path);
}
