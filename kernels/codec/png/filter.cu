// Filters an image with Paeth's predictor, and counts each tile's symbols for `zlib/deflate.cu`.
// @samples u8
#include "codec/png/paeth.cuh"
#include "codec/zlib/tokens.cuh"

constexpr u32 PAETH = 4;

KERNEL(png_filter, PngEncodeArgs, 6) {
  __shared__ Tile tile;
  const u32 line_bytes = args.row_bytes + 1, start = blockIdx.x * DEFLATE_TILE_BYTES;
  const u32 rows_a_step = BLOCK_THREADS / line_bytes, columns_a_step = BLOCK_THREADS % line_bytes;
  u32 y = (start + threadIdx.x) / line_bytes, x = (start + threadIdx.x) % line_bytes, byte_sum = 0;
  u32 weighted_sum = 0;
#pragma unroll 4
  for (u32 place = threadIdx.x; place < DEFLATE_TILE_BYTES; place += BLOCK_THREADS) {
    u32 byte = y < args.source.height ? PAETH : 0;
    if (x > 0 && y < args.source.height) {
      // A PNG's 16-bit samples are big-endian.
      const u8 *own = row_of<u8>(args.source, y) + ((x - 1) ^ args.is_16_bit),
               *above = own - args.source.pitch;
      const bool has_left = x > args.pixel_bytes;
      const int left = has_left ? *(own - args.pixel_bytes) : 0, up = y ? *above : 0;
      byte = (*own - paeth(left, up, y && has_left ? *(above - args.pixel_bytes) : 0)) & 255;
    }
    reinterpret_cast<u8 *>(tile[place / THREAD_BYTES])[place % THREAD_BYTES] = byte;
    byte_sum += byte, weighted_sum += place * byte;
    x += columns_a_step, y += rows_a_step;
    if (x >= line_bytes)
      x -= line_bytes, y++;
  }
  __syncthreads();
  for (u32 word = threadIdx.x; word < DEFLATE_TILE_BYTES / 4; word += BLOCK_THREADS)
    array_at<u32>(args.zlib.data + start)[word] = tile[word / THREAD_WORDS][word % THREAD_WORDS];
  count_tile(args.zlib, blockIdx.x, tile, byte_sum, weighted_sum);
}
