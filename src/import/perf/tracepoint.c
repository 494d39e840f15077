// Tracing data holds the kernel's `format` file of each recorded tracepoint:
//
//   name: sched_switch
//   ID: 316
//   format:
//           field:unsigned short common_type;  offset:0;  size:2;  signed:0;
//           ...
//   print fmt: "prev_comm=%s ...", REC->prev_comm, ...
//
// libtraceevent trusts that text: it crashes or leaks on broken declarations, and evaluates the
// print format. So it is given only field lines of a known shape, and never the print format.
#include "import/perf/tracepoint.h"

#include <event-parse.h>
#include <inttypes.h>
#include <regex.h>
#include <stdlib.h>

#include "base/process_lock.h"

enum { MAX_TRACING_DATA = 64 << 20, MAX_FIELDS = 512, MAX_LINE = 512 };

#define WORD "[[:alnum:]_]+"
static const char FIELD_LINE[] =
    "^\tfield: ?" WORD "([ *]+" WORD ")+([ *]*\\[[[:alnum:]_ ()*+/<-]*]( " WORD
    ")?)?;"
    "\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};(\tsigned:[01];)?$";

typedef struct {
  const char *name;
  uint32_t offset, size;
  uint32_t element_size;  // 0 for a single number.
  bool is_signed, is_text;
  // The field holds where its bytes are: their size << 16 | their offset, which if relative counts
  // from the field's end.
  bool dynamic, relative;
} field;

typedef struct {
  span system, name, lines;
  bool parsed, usable;
  VEC(field) fields;
} event_format;

typedef struct formats {
  byte_vec bytes;
  uint8_t long_size;
  VEC(event_format) events;
  map by_id;
} formats;

// ---- Finding the formats ----

static span take_line(span *lines) {
  const char *end = memchr(lines->at, '\n', lines->size);
  span line = {lines->at, end ? (size_t)(end - lines->at) : lines->size};
  size_t taken = line.size + (end != NULL);
  *lines = (span){lines->at + taken, lines->size - taken};
  return line;
}

static bool take_prefix(span *s, const char *prefix) {
  size_t size = strlen(prefix);
  if (s->size < size || memcmp(s->at, prefix, size) != 0) return false;
  *s = (span){s->at + size, s->size - size};
  return true;
}

static void add_format(formats *all, span system, reader file_bytes) {
  if (file_bytes.overrun) return;
  span lines = {(const char *)file_bytes.at, file_bytes.left};
  span name = take_line(&lines), id = take_line(&lines);
  if (!take_prefix(&name, "name: ") || !take_prefix(&id, "ID: ")) return;
  if (!span_is(take_line(&lines), "format:")) return;
  char *end;
  uint64_t config = strtoull(id.at, &end, 10);  // Stops at the line above, at the latest.
  if (id.size == 0 || end != id.at + id.size) return;
  vec_push(&all->events, (event_format){.system = system, .name = name, .lines = lines});
  map_put(&all->by_id, config, 0, vec_last_id(&all->events));
}

// A 32-bit count of files, each with a 64-bit size.
static void add_system(formats *all, span system, reader *r) {
  for (uint32_t left = read_u32(r); left > 0 && !r->overrun; left--) {
    add_format(all, system, read_part(r, read_u64(r)));
  }
}

static void index_formats(formats *all, extent tracing_data) {
  static const char MAGIC[] = "\x17\x08\x44tracing";
  tracing_data.size = min_u64(tracing_data.size, MAX_TRACING_DATA);
  if (tracing_data.source) extent_read(tracing_data, &all->bytes);
  reader r = reader_of(all->bytes.items, all->bytes.count, false);
  if (!span_is(read_padded_string(&r, strlen(MAGIC)), MAGIC)) return;
  read_string(&r);  // The version.
  r.swap = (read_u8(&r) != 0) != HOST_IS_BIG_ENDIAN;
  all->long_size = read_u8(&r) == 4 ? 4 : 8;
  read_u32(&r);                  // The page size.
  for (int i = 0; i < 2; i++) {  // header_page and header_event.
    read_string(&r);
    read_bytes(&r, read_u64(&r));
  }
  add_system(all, (span){"ftrace", strlen("ftrace")}, &r);
  for (uint32_t left = read_u32(&r); left > 0 && !r.overrun; left--) {
    add_system(all, read_string(&r), &r);
  }
}

static formats *formats_of(tracepoints *known) {
  if (!known->formats) index_formats(mem_on_demand(known->formats), known->data);
  return known->formats;
}

static event_format *find_format(const formats *all, uint64_t config) {
  uint32_t id = map_get(&all->by_id, config, 0);
  return id == NO_ID ? NULL : &all->events.items[id];
}

const char *tracepoint_name(builder *b, tracepoints *known, uint64_t config) {
  const event_format *e = find_format(formats_of(known), config);
  if (!e) return NULL;
  return intern_printf(b->strings, "%.*s:%.*s", (int)e->system.size, e->system.at,
                       (int)e->name.size, e->name.at);
}

// ---- Parsing one ----

typedef struct {
  regex_t field_line;
  bool compiled;
  text vetted;
  struct tep_handle *library;
} parser;

static void release_parser(void *block) {
  parser *p = block;
  if (p->compiled) regfree(&p->field_line);
  if (p->library) tep_free(p->library);
}

// Appends a field's line, if it is of the known shape.
static bool vet_field(parser *p, span line) {
  if (line.size > MAX_LINE) return false;
  for (size_t i = 0; i < line.size; i++) {
    if (line.at[i] == '\0' || (uint8_t)line.at[i] > '~') return false;
  }
  size_t start = p->vetted.count;
  text_append(&p->vetted, line.at, line.size);
  char *copy = p->vetted.items + start;
  // Kernels built by clang leave these in the types of user pointers.
  for (char *at = copy, *end; (at = strstr(at, "__attribute__((")) && (end = strstr(at, "))"));) {
    memset(at, ' ', (size_t)(end - at) + strspn(end, ")"));
  }
  int status = regexec(&p->field_line, copy, 0, NULL, 0);
  if (status == REG_ESPACE) fail_memory();
  text_puts(&p->vetted, "\n");
  return status == 0;
}

// Writes a format with the same fields, but for the common ones that every event starts with.
static bool vet_format(parser *p, span lines) {
  text_puts(&p->vetted, "name: event\nID: 1\nformat:\n\n");
  for (size_t count = 0; lines.size && count < MAX_FIELDS; count++) {
    span line = take_line(&lines);
    if (take_prefix(&line, "print fmt:")) {
      text_puts(&p->vetted, "\nprint fmt: \"\"\n");
      return true;
    }
    if (line.size && !vet_field(p, line)) return false;
  }
  return false;
}

static uint32_t element_size(const struct tep_format_field *f, uint8_t long_size) {
  // libtraceevent takes a length such as [2 * 21] for its last number, and knows few type names.
  const char *length = strchr(f->type, '[');
  bool counted = length && length[1 + strspn(length + 1, "0123456789")] == ']' && f->arraylen;
  uint32_t size = f->elementsize;
  if (counted && (size == 1 || size == 2 || size == 4 || size == 8)) return size;
  const struct {
    const char *part;
    uint32_t size;
  } TYPES[] = {{"*", long_size}, {"64", 8},           {"32", 4},    {"16", 2},  {"8", 1},
               {"long long", 8}, {"long", long_size}, {"short", 2}, {" int", 4}};
  size_t type_size = length ? (size_t)(length - f->type) : strlen(f->type);
  for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
    if (memmem(f->type, type_size, TYPES[i].part, strlen(TYPES[i].part))) return TYPES[i].size;
  }
  return starts_with(f->type, "int[") ? 4 : 1;
}

static field describe(builder *b, const struct tep_format_field *f, uint8_t long_size) {
  field out = {.name = intern_string(b->strings, f->name),
               .offset = (uint32_t)f->offset,
               .size = (uint32_t)f->size,
               .is_signed = f->flags & TEP_FIELD_IS_SIGNED,
               .dynamic = f->flags & TEP_FIELD_IS_DYNAMIC,
               .relative = f->flags & TEP_FIELD_IS_RELATIVE};
  bool number = out.size == 1 || out.size == 2 || out.size == 4 || out.size == 8;
  if (number && !out.dynamic && !(f->flags & TEP_FIELD_IS_ARRAY)) return out;
  out.element_size = element_size(f, long_size);
  const char *word = strstr(f->type, "char");
  out.is_text = word && (word[4] == '[' || !word[4]) && !strstr(f->type, "signed char");
  return out;
}

static void parse_format(builder *b, event_format *e, uint8_t long_size) {
  // Before 1.8, libtraceevent keeps the text that it is parsing in global variables.
  static process_lock library_lock;
  parser *p = mem_alloc_owner(sizeof *p, release_parser);
  // Neither library survives a failed allocation, so first see that there is room for them all.
  enum { ROOM = 2 << 20 };
  mem_check_room(ROOM);
  p->compiled = regcomp(&p->field_line, FIELD_LINE, REG_EXTENDED | REG_NOSUB) == 0;
  p->library = tep_alloc();
  if (!p->compiled || !p->library) fail_memory();
  if (vet_format(p, e->lines)) {
    struct tep_event *event = NULL;
    process_lock_take(&library_lock);
    int status = tep_parse_format(p->library, &event, p->vetted.items, p->vetted.count, "system");
    process_lock_release(&library_lock);
    if (status != TEP_ERRNO__SUCCESS || !event || event->flags & TEP_EVENT_FL_FAILED) fail_memory();
    for (const struct tep_format_field *f = event->format.fields; f; f = f->next) {
      if (!starts_with(f->name, "common_")) vec_push(&e->fields, describe(b, f, long_size));
    }
    e->usable = true;
  }
  e->parsed = true;
  vec_free(&p->vetted);
  mem_free(p);
}

// ---- Writing a sample's fields ----

// As everywhere in the tables, a 64-bit number is signed: SQL's JSON functions would round others.
static int64_t read_number(reader *r, uint32_t size, bool is_signed) {
  if (size == 8) return (int64_t)read_u64(r);
  int64_t number = size == 4 ? read_u32(r) : size == 2 ? read_u16(r) : read_u8(r);
  int64_t values = INT64_C(1) << (8 * size);
  return is_signed && number >= values / 2 ? number - values : number;
}

// A field of size 0 is an array that runs to the end of the record.
static reader field_bytes(const field *f, reader raw) {
  reader rest = raw;
  read_bytes(&rest, f->offset);
  if (!f->size && !f->dynamic) return rest;
  reader own = read_part(&rest, f->size);
  if (!f->dynamic) return own;
  uint32_t where = read_u32(&own);
  if (own.overrun) return own;
  read_bytes(&raw, (where & 0xffff) + (f->relative ? f->offset + f->size : 0));
  return raw.overrun ? raw : read_part(&raw, where >> 16);
}

static void put_value(const field *f, reader bytes, text *json) {
  if (bytes.overrun) {
    text_puts(json, "null");
  } else if (f->is_text) {
    span string = read_padded_string(&bytes, bytes.left);
    text_append_json(json, string.at, string.size);
  } else if (!f->element_size) {
    text_printf(json, "%" PRId64, read_number(&bytes, f->size, f->is_signed));
  } else {
    uint32_t size = bytes.left % f->element_size ? 1 : f->element_size;
    text_puts(json, "[");
    while (bytes.left) {
      int64_t number = read_number(&bytes, size, f->is_signed);
      text_printf(json, "%" PRId64 "%s", number, bytes.left ? "," : "");
    }
    text_puts(json, "]");
  }
}

static const event_format *usable_format(builder *b, tracepoints *known, uint64_t config) {
  formats *all = formats_of(known);
  event_format *e = find_format(all, config);
  if (e && !e->parsed) parse_format(b, e, all->long_size);
  return e && e->usable ? e : NULL;
}

static const field *find_field(const event_format *e, const char *name) {
  for (size_t i = 0; e && i < e->fields.count; i++) {
    if (strcmp(e->fields.items[i].name, name) == 0) return &e->fields.items[i];
  }
  return NULL;
}

int64_t tracepoint_number(builder *b, tracepoints *known, uint64_t config, reader raw,
                          const char *name) {
  const field *f = find_field(usable_format(b, known, config), name);
  if (!f || f->element_size) return NO_VALUE;
  reader bytes = field_bytes(f, raw);
  return bytes.overrun ? NO_VALUE : read_number(&bytes, f->size, f->is_signed);
}

span tracepoint_text(builder *b, tracepoints *known, uint64_t config, reader raw,
                     const char *name) {
  const field *f = find_field(usable_format(b, known, config), name);
  if (!f || !f->is_text) return (span){0};
  reader bytes = field_bytes(f, raw);
  return read_padded_string(&bytes, bytes.left);
}

bool tracepoint_fields(builder *b, tracepoints *known, uint64_t config, reader raw, text *json) {
  const event_format *e = usable_format(b, known, config);
  if (!e) return false;
  text_puts(json, "{");
  for (size_t i = 0; i < e->fields.count; i++) {
    checkpoint();
    const field *f = &e->fields.items[i];
    if (i) text_puts(json, ",");
    text_append_json(json, f->name, string_size(f->name));
    text_puts(json, ":");
    put_value(f, field_bytes(f, raw), json);
  }
  text_puts(json, "}");
  return true;
}
