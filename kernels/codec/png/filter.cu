// Filters an image with Paeth's predictor, and counts each tile's symbols for `zlib/deflate.cu`.
// @samples u8
#include "codec/png/paeth.cuh"
#include "codec/zlib/tokens.cuh"

constexpr u32 PAETH = 4;

// Returns the byte at this place of a line.
INLINE u32 filtered(const PngEncodeArgs &args, u32 x, u32 y) {
  if (x == 0 || y >= args.source.height)
    return y < args.source.height ? PAETH : 0;
  // A PNG's 16-bit samples are big-endian.
  const u8 *own = row_of<u8>(args.source, y) + ((x - 1) ^ args.is_16_bit), *above = own - args.source.pitch;
  const bool has_left = x > args.pixel_bytes;
  const int left = has_left ? *(own - args.pixel_bytes) : 0, up = y ? *above : 0;
  return (*own - paeth(left, up, y && has_left ? *(above - args.pixel_bytes) : 0)) & 255;
}

// Returns the four bytes from that place on.
INLINE u32 filtered_word(const PngEncodeArgs &args, u32 x, u32 y) {
  u32 word = 0;
  if (x > args.pixel_bytes && x + 3 <= args.row_bytes && y > 0 && y < args.source.height && !args.is_16_bit) {
    const u8 *own = row_of<u8>(args.source, y) + x - 1, *above = own - args.source.pitch;
    const u8 *left = own - args.pixel_bytes, *corner = above - args.pixel_bytes;
    const auto byte = [&](int i) { return own[i] - paeth(left[i], above[i], corner[i]); };
    return pack_low_bytes(byte(0), byte(1), byte(2), byte(3));
  }
#pragma unroll
  for (u32 index = 0; index < 4; index++) {
    word |= filtered(args, x, y) << 8 * index;
    if (x++ == args.row_bytes)
      x = 0, y++;
  }
  return word;
}

KERNEL(png_filter, PngEncodeArgs, 6) {
  __shared__ Tile tile;
  const u32 line_bytes = args.row_bytes + 1, start = blockIdx.x * DEFLATE_TILE_BYTES;
  const u32 rows_a_step = 4 * BLOCK_THREADS / line_bytes, columns_a_step = 4 * BLOCK_THREADS % line_bytes;
  u32 y = (start + 4 * threadIdx.x) / line_bytes, x = (start + 4 * threadIdx.x) % line_bytes;
  u32 byte_sum = 0, weighted_sum = 0;
#pragma unroll 1
  for (u32 index = threadIdx.x; index < DEFLATE_TILE_BYTES / 4; index += BLOCK_THREADS) {
    const u32 word = filtered_word(args, x, y), own_sum = __dp4a(word, 0x01010101u, 0u);
    array_at<u32>(args.zlib.data + start)[index] = tile[index / THREAD_WORDS][index % THREAD_WORDS] = word;
    byte_sum += own_sum;
    weighted_sum += __dp4a(word, 0x03020100u, 4 * index * own_sum);
    x += columns_a_step, y += rows_a_step;
    if (x >= line_bytes)
      x -= line_bytes, y++;
  }
  __syncthreads();
  count_tile(args.zlib, blockIdx.x, tile, byte_sum, weighted_sum);
}
