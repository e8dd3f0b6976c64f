// From a JPEG's coefficients to the image as it is displayed, with libjpeg's arithmetic. It is the twin
// of `src/codec/jpeg/idct.rs` and `planes.rs`.
// @samples u8
#include "codec/jpeg/format.cuh"
#include "common/access.cuh"

// Transforms a block a thread, all in registers, into its component's plane.
KERNEL(jpeg_idct, JpegPixelArgs, 2) {
  __shared__ u16 quantisation[3][BLOCK + 2];
  if (threadIdx.x < 3 * BLOCK)
    quantisation[threadIdx.x / BLOCK][threadIdx.x % BLOCK] =
        array_at<const u16>(args.quantisation)[threadIdx.x];
  __syncthreads();
  const McuLayout &layout = args.layout;
  const u32 block = blockIdx.x * BLOCK_THREADS + threadIdx.x, mcu = block / layout.blocks,
            within = block % layout.blocks;
  if (mcu >= layout.count)
    return;
  const u32 component = component_of(layout, within);
  u32 x = mcu % layout.across, y = mcu / layout.across, words[BLOCK / 2], values[BLOCK];
  if (component == 0) {
    x = x * layout.luma_across + within % layout.luma_across;
    y = y * layout.luma_down + within / layout.luma_across;
  }
  load_run(array_at<const short>(args.coefficients) + static_cast<u64>(block) * BLOCK, 0, sizeof(words),
           words);
#pragma unroll
  for (int index = 0; index < BLOCK; index++)
    values[index] = static_cast<short>(words[index / 2] >> 16 * (index % 2)) *
                    static_cast<u32>(quantisation[component][index]);

#pragma unroll
  for (int column = 0; column < 8; column++)
    inverse_dct<8, DCT_BITS - DCT_KEPT_BITS>(values + column);
  const Plane &plane = component == 0 ? args.luma : component == 1 ? args.blue : args.red;
#pragma unroll
  for (int row = 0; row < 8; row++) {
    u32 *samples = values + 8 * row;
    inverse_dct<1, DCT_BITS + DCT_KEPT_BITS + 3>(samples);
#pragma unroll
    for (int index = 0; index < 8; index++)
      samples[index] = min(max(static_cast<int>(samples[index]) + 128, 0), 255);
    row_of<uint2>(plane, 8 * y + row)[x] = {pack_low_bytes(samples[0], samples[1], samples[2], samples[3]),
                                            pack_low_bytes(samples[4], samples[5], samples[6], samples[7])};
  }
}

// Where a plane is halved, a pixel lies a quarter of the way from one sample to this other one.
INLINE int further_sample(int pixel, int length) {
  return min(max(pixel / 2 + (pixel % 2 ? 1 : -1), 0), length - 1);
}

constexpr int RUN = 4;

// Interpolates a run of pixels from a plane that is halved along x. Its first pixel is `ODD` or not.
template <int ODD>
INLINE void interpolate(const u8 *near, const u8 *far, int x, int width, bool halves_y, int (&run)[RUN]) {
  int sums[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    const int column = min(max(((x - 1) >> 1) + i, 0), width - 1);
    sums[i] = 3 * near[column] + far[column];
  }
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    const int is_odd = (i + ODD) % 2, own = (i + 2 - ODD) / 2;
    // Ties go up and down in turn, so that rounding leaves no tint.
    run[i] = (3 * sums[own] + sums[own + 2 * is_odd - 1] + (halves_y ? 8 - is_odd : 4 + 4 * is_odd)) >> 4;
  }
}

// The pixels from `x` on may lie beyond the image, and are then never stored.
INLINE void chroma_run(const JpegPixelArgs &args, const Plane &plane, int x, int y, int (&run)[RUN]) {
  const bool halves_x = args.layout.luma_across == 2;
  // libjpeg does not interpolate a plane of one or two columns.
  const bool is_narrow = halves_x && plane.width <= 2, halves_y = args.layout.luma_down == 2;
  const u8 *near = row_of<u8>(plane, y >> halves_y);
  const u8 *far = halves_y && !is_narrow ? row_of<u8>(plane, further_sample(y, plane.height)) : near;
  if (halves_x && !is_narrow) {
    if (x % 2)
      interpolate<1>(near, far, x, plane.width, halves_y, run);
    else
      interpolate<0>(near, far, x, plane.width, halves_y, run);
    return;
  }
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    const int column = min(max((x + i) >> halves_x, 0), plane.width - 1);
    run[i] = (3 * near[column] + far[column] + 1 + y % 2) >> 2;
  }
}

// Gives each pixel's bytes, from the low end of a word.
template <int CHANNELS> INLINE void stored_run(const JpegPixelArgs &args, int x, int y, u32 (&pixels)[RUN]) {
  int blues[RUN], reds[RUN];
  if (CHANNELS > 1) {
    chroma_run(args, args.blue, x, y, blues);
    chroma_run(args, args.red, x, y, reds);
  }
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    const int luma = pixels[i] = row_of<u8>(args.luma, y)[min(max(x + i, 0), args.luma.width - 1)];
    if (CHANNELS == 1)
      continue;
    const int blue = blues[i] - 128, red = reds[i] - 128;
    const auto byte = [&](int offset) { return min(max(luma + ((offset + 32768) >> 16), 0), 255); };
    pixels[i] = pack_low_bytes(byte(91881 * red), byte(-22554 * blue - 46802 * red), byte(116130 * blue), 0);
  }
}

// Interpolates chroma, converts to RGB, and applies the EXIF orientation on the way through a tile.
template <int CHANNELS> INLINE void assemble(const JpegPixelArgs &args) {
  // The extra word sends a column, which a transposing warp writes, to 32 different banks.
  __shared__ u32 tile[PLANES_TILE][PLANES_TILE + 1];
  const int tiles_across = (args.target.width + PLANES_TILE - 1) / PLANES_TILE;
  const int left = blockIdx.x % tiles_across * PLANES_TILE, top = blockIdx.x / tiles_across * PLANES_TILE;

  constexpr int RUNS = PLANES_TILE / RUN;
  static_assert(RUNS * PLANES_TILE == BLOCK_THREADS, "a thread reads one run, and writes one");
  const int row = threadIdx.x / RUNS, run = threadIdx.x % RUNS;

  // A thread reads along a stored row, whichever way that lies in the tile.
  const int x = (args.transpose ? top : left) + RUN * run;
  const int y = min((args.transpose ? left : top) + row, args.luma.height - 1);
  u32 stored[RUN];
  stored_run<CHANNELS>(args, args.flip_x ? args.luma.width - RUN - x : x,
                       args.flip_y ? args.luma.height - 1 - y : y, stored);
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    const int column = RUN * run + (args.flip_x ? RUN - 1 - i : i);
    (args.transpose ? tile[column][row] : tile[row][column]) = stored[i];
  }
  __syncthreads();

  const u32 *pixels = &tile[row][4 * run];
  u32 words[CHANNELS];
#pragma unroll
  for (int i = 0; i < CHANNELS; i++)
    words[i] = CHANNELS == 1 ? pack_low_bytes(pixels[0], pixels[1], pixels[2], pixels[3])
                             : __byte_perm(pixels[i], pixels[i + 1],
                                           i == 0   ? 0x4210
                                           : i == 1 ? 0x5421
                                                    : 0x6542);
  if (top + row < args.target.height)
    store_run(row_of<u8>(args.target, top + row), left / 4 + run, args.target.width * CHANNELS, words);
}

KERNEL(jpeg_planes_c1, JpegPixelArgs, 6) { assemble<1>(args); }
KERNEL(jpeg_planes_c3, JpegPixelArgs, 6) { assemble<3>(args); }
