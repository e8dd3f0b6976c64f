// The sums behind sharpness. Each is a value times the same value one line over, so that noise,
// which the two do not share, averages out.
#include "common/access.cuh"
#include "common/block_reduce.cuh"

INLINE void merge(Contrast &a, const Contrast &b) {
  a.fine += b.fine, a.coarse += b.coarse, a.count += b.count;
  a.luma += b.luma, a.neighbour += b.neighbour, a.product += b.product;
}

// NaN where the pixel does not count, which drops every product that it is part of.
template <int CHANNELS> INLINE float luma_at(const ReduceArgs &args, int x, int y) {
  if (x >= args.source.width || y >= args.source.height)
    return nanf("");
  if (args.coverage.address && row_of<u16>(args.coverage, y)[x] < HALF_COVERED)
    return nanf("");
  const Sample *pixel = row_of<Sample>(args.source, y) + x * CHANNELS;
  const auto channel = [&](int c) { return static_cast<float>(pixel[c]); };
  if (has_alpha<CHANNELS> && args.skip_transparent && channel(CHANNELS - 1) == 0)
    return nanf("");
  return CHANNELS > 2 ? 0.299f * channel(0) + 0.587f * channel(1) + 0.114f * channel(2) : channel(0);
}

template <int CHANNELS> INLINE void sharpness(const ReduceArgs &args) {
  constexpr int SIDE = SHARPNESS_TILE + SHARPNESS_SPAN;
  __shared__ float luma[SIDE][SIDE];
  const int tiles_across = (args.source.width + SHARPNESS_TILE - 1) / SHARPNESS_TILE;
  const int left = blockIdx.x % tiles_across * SHARPNESS_TILE;
  const int top = blockIdx.x / tiles_across * SHARPNESS_TILE;
#pragma unroll 5
  for (int i = threadIdx.x; i < SIDE * SIDE; i += BLOCK_THREADS)
    luma[i / SIDE][i % SIDE] = luma_at<CHANNELS>(args, left + i % SIDE, top + i / SIDE);
  __syncthreads();

  float fine = 0, coarse = 0, count = 0, own = 0, neighbour = 0, product = 0;
  for (int i = threadIdx.x; i < SHARPNESS_TILE * SHARPNESS_TILE; i += BLOCK_THREADS) {
    const auto at = [&](int dx, int dy) { return luma[i / SHARPNESS_TILE + dy][i % SHARPNESS_TILE + dx]; };
    const auto contrast = [&](int d) {
      return (at(d, 0) - at(0, 0)) * (at(d, 1) - at(0, 1)) + (at(0, d) - at(0, 0)) * (at(1, d) - at(1, 0));
    };
    const float near = contrast(SHARPNESS_STEP), far = contrast(SHARPNESS_SPAN);
    if (isfinite(near + far + at(0, 0) * at(1, 1))) {
      fine += near, coarse += far, count++;
      own += at(0, 0), neighbour += at(1, 1), product += at(0, 0) * at(1, 1);
    }
  }
  write_partial(args, 0, Contrast{fine, coarse, count, own, neighbour, product});
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(4) sharpness_c##CHANNELS(const __grid_constant__ ReduceArgs args) { sharpness<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)

KERNEL(1) sharpness_merge(const __grid_constant__ MergeArgs args) { merge_partials(args, Contrast{}); }
