// Files, the block cache and decompression.
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "io/inflate.h"
#include "io/source.h"
#include "unit.h"

enum { SIZE = 3 << 20 };

static uint8_t *sample_bytes(void) {
  uint8_t *bytes = mem_alloc(SIZE, 1);
  for (size_t i = 0; i < SIZE; i++) bytes[i] = next_random() % 16;
  return bytes;
}

static reader compressed(codec kind, const uint8_t *bytes) {
  unsigned long size = 2UL * SIZE;
  uint8_t *packed = mem_alloc(size, 1);
  if (kind == CODEC_ZSTD) {
    size = ZSTD_compress(packed, size, bytes, SIZE, 1);
  } else {
    assert_int_equal(compress2(packed, &size, bytes, SIZE, 1), Z_OK);
  }
  return reader_of(packed, size, false);
}

static void assert_holds(source *s, const uint8_t *bytes) {
  for (int i = 0; i < 300; i++) {
    uint64_t size = 1 + next_random() % 200000, offset = next_random() % (SIZE - size);
    const uint8_t *found = source_peek(s, offset, size);
    assert_true(found && memcmp(found, bytes + offset, size) == 0);
  }
  assert_non_null(source_peek(s, SIZE - 1, 1));
  assert_null(source_peek(s, SIZE - 1, 2));
  assert_null(source_peek(s, 8, UINT64_MAX));
  assert_null(source_peek(s, UINT64_MAX, 8));
  assert_int_equal(source_peek_some(s, SIZE - 3, 100, false).left, 3);
  assert_int_equal(source_reach(s, UINT64_MAX), SIZE);
  assert_null(source_damage(s));
}

static void plain_compressed_and_spilled_sources_read_alike(void) {
  const uint8_t *bytes = sample_bytes();
  assert_holds(source_open(file_from_memory(bytes, SIZE)), bytes);

  reader packed = compressed(CODEC_ZSTD, bytes);
  assert_holds(source_open(file_from_memory(packed.at, packed.left)), bytes);

  source *spill = source_create_spill();
  for (size_t at = 0; at < SIZE; at += 3 << 10) {
    assert_int_equal(source_append(spill, bytes + at, 3 << 10), at);
    assert_memory_equal(source_peek(spill, at, 16), bytes + at, 16);
  }
  assert_holds(spill, bytes);
}

static void each_byte_read_counts_once(void) {
  uint8_t *bytes = sample_bytes();
  source *s = source_open(file_from_memory(bytes, SIZE));
  assert_in_range(source_bytes_read(s), 0, SIZE / 8);
  for (int i = 0; i < 2; i++) assert_int_equal(source_read(s, 0, bytes, SIZE), SIZE);
  assert_int_equal(source_bytes_read(s), SIZE);
}

static void peek_at_the_end(void *s) { source_peek(s, SIZE - 8, 8); }

static void a_file_cut_under_its_source_is_an_io_failure(void) {
  file *f = file_from_memory(sample_bytes(), SIZE);
  source *s = source_open(f);
  assert_int_equal(ftruncate(f->descriptor, 100), 0);
  assert_int_equal(outcome(peek_at_the_end, s), FAIL_IO);
}

static void streams_come_out_whole_however_they_are_fed(void) {
  const uint8_t *bytes = sample_bytes();
  const codec kinds[] = {CODEC_DEFLATE, CODEC_ZSTD};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    reader packed = compressed(kinds[i], bytes);
    inflater *z = inflater_create(kinds[i]);
    byte_vec all = {0};
    while (packed.left) {
      reader piece = read_part(&packed, min_u64(packed.left, 1 + next_random() % 5000));
      uint8_t room[777];
      size_t got;
      do {
        got = inflater_run(z, &piece, room, sizeof room);
        vec_append(&all, room, got);
      } while (got == sizeof room);
      assert_int_equal(inflater_at_boundary(z), packed.left == 0);
    }
    assert_int_equal(all.count, SIZE);
    assert_memory_equal(all.items, bytes, SIZE);
  }
}

static void damage_is_reported(void) {
  const codec kinds[] = {CODEC_DEFLATE, CODEC_ZSTD, CODEC_XZ};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    inflater *z = inflater_create(kinds[i]);
    reader input = reader_of("These bytes are not compressed.", 31, false);
    uint8_t room[64];
    assert_int_equal(inflater_run(z, &input, room, sizeof room), 0);
    assert_non_null(inflater_error(z));
    inflater_reset(z);
    assert_null(inflater_error(z));
  }
}

RUN_UNITS(UNIT(plain_compressed_and_spilled_sources_read_alike), UNIT(each_byte_read_counts_once),
          UNIT(a_file_cut_under_its_source_is_an_io_failure),
          UNIT(streams_come_out_whole_however_they_are_fed), UNIT(damage_is_reported))
