// From a JPEG's decoded planes to the image as it is displayed: chroma interpolated as libjpeg does,
// YCbCr made RGB, and the EXIF orientation applied on the way through a tile.
#include "common/access.cuh"

// Where the plane is halved, a pixel lies a quarter of the way from one sample to this other one.
INLINE int further_sample(int pixel, int halved, int length) {
  return halved ? min(max(pixel / 2 + (pixel % 2 ? 1 : -1), 0), length - 1) : pixel;
}

INLINE float chroma_at(const PlanesArgs &args, const Plane &plane, int x, int y) {
  const int near = x >> args.halved_x, far = further_sample(x, args.halved_x, plane.width);
  const auto along = [&](int row) { return 3 * row_of<u8>(plane, row)[near] + row_of<u8>(plane, row)[far]; };
  const int sum = 3 * along(y >> args.halved_y) + along(further_sample(y, args.halved_y, plane.height));
  // Ties go up and down in turn, so that rounding leaves no tint.
  return ((sum + 8 - x % 2) >> 4) - 128;
}

// The pixel's bytes, from the low end of a word.
template <int C> INLINE u32 stored_pixel(const PlanesArgs &args, int x, int y) {
  const u32 luma = row_of<u8>(args.luma, y)[x];
  if (C == 1)
    return luma;
  const float blue = chroma_at(args, args.blue, x, y), red = chroma_at(args, args.red, x, y);
  const auto byte = [&](float offset) { return rounded_bits(fminf(fmaxf(luma + offset, 0.f), 255.f)); };
  return pack_low_bytes(byte(1.402f * red), byte(-0.344136f * blue - 0.714136f * red), byte(1.772f * blue),
                        0);
}

template <int C> INLINE void assemble(const PlanesArgs &args) {
  // The extra word sends a column, which a transposing warp writes, to 32 different banks.
  __shared__ u32 tile[PLANES_TILE][PLANES_TILE + 1];
  const int tiles_across = (args.target.width + PLANES_TILE - 1) / PLANES_TILE;
  const int left = blockIdx.x % tiles_across * PLANES_TILE, top = blockIdx.x / tiles_across * PLANES_TILE;

  // A warp reads along a stored row, whichever way that lies in the tile.
#pragma unroll
  for (int row = threadIdx.x / PLANES_TILE; row < PLANES_TILE; row += BLOCK_THREADS / PLANES_TILE) {
    const int column = threadIdx.x % PLANES_TILE;
    const int x = min((args.transpose ? top : left) + column, args.luma.width - 1);
    const int y = min((args.transpose ? left : top) + row, args.luma.height - 1);
    (args.transpose ? tile[column][row] : tile[row][column]) = stored_pixel<C>(
        args, args.flip_x ? args.luma.width - 1 - x : x, args.flip_y ? args.luma.height - 1 - y : y);
  }
  __syncthreads();

  constexpr int RUNS = PLANES_TILE / 4;
  static_assert(RUNS * PLANES_TILE == BLOCK_THREADS, "a thread writes one run of four pixels");
  const int row = threadIdx.x / RUNS, run = threadIdx.x % RUNS;
  const u32 *pixels = &tile[row][4 * run];
  u32 words[C];
#pragma unroll
  for (int i = 0; i < C; i++)
    words[i] = C == 1 ? pack_low_bytes(pixels[0], pixels[1], pixels[2], pixels[3])
                      : __byte_perm(pixels[i], pixels[i + 1],
                                    i == 0   ? 0x4210
                                    : i == 1 ? 0x5421
                                             : 0x6542);
  if (top + row < args.target.height)
    store_run(row_of<u8>(args.target, top + row), left / 4 + run, args.target.width * C, words);
}

KERNEL(4) jpeg_planes_c1(const __grid_constant__ PlanesArgs args) { assemble<1>(args); }
KERNEL(4) jpeg_planes_c3(const __grid_constant__ PlanesArgs args) { assemble<3>(args); }
