#include "import/perf/header.h"

#define MAGIC UINT64_C(0x32454c4946524550)  // "PERFILE2", as a little-endian number.
#define OLD_MAGIC "PERFFILE"

enum {
  PIPE_HEADER_SIZE = 16,
  FEATURELESS_HEADER_SIZE = 72,
  FILE_HEADER_SIZE = 104,
  LEAST_ATTR_ENTRY = 64 + 16,
  MAX_ATTR_ENTRY = 4096,
};

static void read_features(reader *r, perf_header *header) {
  for (size_t i = 0; i < COUNT_OF(header->features); i++) header->features[i] = read_u64(r);
  // The bitmap is made of the recorder's longs. With 32-bit big-endian ones, the halves are
  // swapped.
  bool big_endian = r->swap != HOST_IS_BIG_ENDIAN;
  if (!big_endian || (uint32_t)header->features[0]) return;
  for (size_t i = 0; i < COUNT_OF(header->features); i++) {
    header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
  }
}

static void check(source *input, const perf_header *header) {
  if (header->attr_size < LEAST_ATTR_ENTRY || header->attr_size > MAX_ATTR_ENTRY) {
    fail(FAIL_INPUT, "the perf.data header is damaged: it gives attributes a size of %llu",
         (unsigned long long)header->attr_size);
  }
  if (header->attrs.size < header->attr_size) {
    fail(FAIL_INPUT, "the perf.data header lists no events");
  }
  // Attributes may also lie at the end, which for a compressed file is too far to look now.
  enum { NEAR = 4 << 20 };
  uint64_t end = range_end(header->attrs.offset, header->attrs.size);
  if (end < NEAR ? !source_peek(input, end - 1, 1) : !source_may_reach(input, end)) {
    fail(FAIL_INPUT, "the perf.data file ends before the events that its header lists");
  }
}

bool perf_has_magic(source *input) {
  const uint8_t *magic = source_peek(input, 0, sizeof(uint64_t));
  return magic && (load_u64(magic, false) == MAGIC || load_u64(magic, true) == MAGIC ||
                   memcmp(magic, OLD_MAGIC, sizeof(uint64_t)) == 0);
}

// Returns the size that the header gives itself.
static uint64_t read_fields(source *input, perf_header *header, bool *is_cut) {
  reader r = source_peek_some(input, 0, FILE_HEADER_SIZE, false);
  const uint8_t *magic = read_bytes(&r, sizeof(uint64_t));
  // Before Linux 3.4 the magic was the same in both byte orders, so the header's size tells.
  r.swap = memcmp(magic, OLD_MAGIC, sizeof(uint64_t)) == 0
               ? r.left >= sizeof(uint64_t) && load_u64(r.at, false) > UINT32_MAX
               : load_u64(magic, false) != MAGIC;
  *header = (perf_header){.swap = r.swap};
  uint64_t size = read_u64(&r);
  header->is_pipe = size == PIPE_HEADER_SIZE;
  if (header->is_pipe) {
    header->data.offset = size;
    return size;
  }
  header->attr_size = read_u64(&r);
  header->attrs = read_perf_section(&r);
  header->data = read_perf_section(&r);
  header->event_types = read_perf_section(&r);
  if (size > FEATURELESS_HEADER_SIZE) read_features(&r, header);
  *is_cut = r.overrun;
  return size;
}

bool perf_heads_folder(source *input) {
  perf_header header;
  bool is_cut = false;
  return perf_has_magic(input) && read_fields(input, &header, &is_cut) &&
         perf_has_feature(&header, FEATURE_DIRECTORY);
}

void perf_header_read(source *input, perf_header *header) {
  if (!perf_has_magic(input)) fail(FAIL_INPUT, "not a perf.data file");
  bool is_cut = false;
  uint64_t size = read_fields(input, header, &is_cut);
  if (header->is_pipe) return;
  if (is_cut) fail(FAIL_INPUT, "the perf.data file is cut short inside its header");
  if (size < FEATURELESS_HEADER_SIZE) {
    fail(FAIL_INPUT, "the perf.data header is damaged: it gives its size as %d", (int)size);
  }
  check(input, header);
}
