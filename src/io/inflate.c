#include "io/inflate.h"

#define ZLIB_CONST
#include <limits.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/region.h"

enum {
  FREE_OUTPUT = 256 << 20,
  MAX_EXPANSION = 2000,
  MAX_WINDOW_LOG = 31,  // As `zstd --long=31`.
  MAX_XZ_MEMORY = 256 << 20,
  GZIP_OR_ZLIB = MAX_WBITS + 32,
};

struct inflater {
  codec kind;
  z_stream deflate;
  ZSTD_DCtx *zstd;
  lzma_stream xz;
  uint64_t consumed, produced;
  bool at_boundary;
  bool drained;  // The library holds no output back.
  const char *error;
};

// One call of a library: `size` and `room` go in as what there is and come out as what was used.
typedef struct {
  const uint8_t *input;
  uint8_t *output;
  size_t size, room;
} transfer;

static void release(void *block) {
  inflater *z = block;
  inflateEnd(&z->deflate);
  ZSTD_freeDCtx(z->zstd);
  lzma_end(&z->xz);
}

inflater *inflater_create(codec kind) {
  inflater *z = mem_alloc_owner(sizeof *z, release);
  z->kind = kind;
  if (kind == CODEC_DEFLATE && inflateInit2(&z->deflate, GZIP_OR_ZLIB) != Z_OK) fail_memory();
  if (kind == CODEC_ZSTD) {
    z->zstd = ZSTD_createDCtx();
    if (!z->zstd) fail_memory();
    ZSTD_DCtx_setParameter(z->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
  }
  inflater_reset(z);
  return z;
}

static void restart(inflater *z) {
  if (z->kind == CODEC_DEFLATE) inflateReset(&z->deflate);
  if (z->kind == CODEC_ZSTD) ZSTD_DCtx_reset(z->zstd, ZSTD_reset_session_only);
  if (z->kind == CODEC_XZ && lzma_stream_decoder(&z->xz, MAX_XZ_MEMORY, 0) != LZMA_OK) {
    fail_memory();
  }
}

void inflater_reset(inflater *z) {
  restart(z);
  z->error = NULL;
  z->at_boundary = z->drained = true;
}

// Each of these returns whether a stream ended.

static bool run_deflate(inflater *z, transfer *x) {
  z_stream *s = &z->deflate;
  s->next_in = x->input;
  s->avail_in = (uInt)min_u64(x->size, UINT_MAX);
  s->next_out = x->output;
  s->avail_out = (uInt)min_u64(x->room, UINT_MAX);
  int result = inflate(s, Z_NO_FLUSH);
  if (result == Z_MEM_ERROR) fail_memory();
  if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
    z->error = s->msg ? s->msg : zError(result);
  }
  x->size = (size_t)(s->next_in - x->input);
  x->room = (size_t)(s->next_out - x->output);
  return result == Z_STREAM_END;
}

static bool run_zstd(inflater *z, transfer *x) {
  ZSTD_inBuffer in = {x->input, x->size, 0};
  ZSTD_outBuffer out = {x->output, x->room, 0};
  size_t result = ZSTD_decompressStream(z->zstd, &out, &in);
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) fail_memory();
  if (ZSTD_isError(result)) z->error = ZSTD_getErrorName(result);
  x->size = in.pos;
  x->room = out.pos;
  return result == 0;
}

static bool run_xz(inflater *z, transfer *x) {
  lzma_stream *s = &z->xz;
  s->next_in = x->input;
  s->avail_in = x->size;
  s->next_out = x->output;
  s->avail_out = x->room;
  lzma_ret result = lzma_code(s, LZMA_RUN);
  if (result == LZMA_MEM_ERROR) fail_memory();
  if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR) {
    z->error = "damaged xz data";
  }
  x->size -= s->avail_in;
  x->room -= s->avail_out;
  return result == LZMA_STREAM_END;
}

size_t inflater_run(inflater *z, reader *input, void *output, size_t room) {
  static bool (*const RUN[])(inflater *, transfer *) = {run_deflate, run_zstd, run_xz};
  static const uint8_t NOTHING[1];
  size_t done = 0;
  while (done < room && !z->error && (input->left || !z->drained)) {
    transfer x = {input->left ? input->at : NOTHING, (uint8_t *)output + done, input->left,
                  room - done};
    bool ended = RUN[z->kind](z, &x);
    if (x.size) read_bytes(input, x.size);
    done += x.room;
    z->consumed += x.size;
    z->produced += x.room;
    if (z->produced > FREE_OUTPUT + z->consumed * MAX_EXPANSION) {
      fail(FAIL_INPUT, "compressed data expands past the limit of %d MiB plus %d times its size",
           FREE_OUTPUT >> 20, MAX_EXPANSION);
    }
    z->at_boundary = ended;
    if (ended) restart(z);
    z->drained = ended || (!input->left && done < room);
    if (!ended && !x.size && !x.room) break;
  }
  return done;
}

const char *inflater_error(const inflater *z) { return z->error; }

bool inflater_at_boundary(const inflater *z) { return z->at_boundary; }
