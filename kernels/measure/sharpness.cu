// The sums behind sharpness. Each is a value times the same value one line over, so that noise,
// which the two do not share, averages out.
#include "common/access.cuh"
#include "common/block_reduce.cuh"

INLINE void merge(Contrast &a, const Contrast &b) {
  a.fine += b.fine, a.coarse += b.coarse, a.count += b.count;
  a.luma += b.luma, a.neighbour += b.neighbour, a.product += b.product;
}

constexpr int SIDE = SHARPNESS_TILE + SHARPNESS_SPAN, RUN = 4;
static_assert(RUN * RUN * BLOCK_THREADS == SHARPNESS_TILE * SHARPNESS_TILE && SHARPNESS_STEP <= RUN);
// Luma is NaN where the pixel does not count, which drops every product that it is part of.
using Luma = float4[SIDE][SIDE / RUN];

template <int CHANNELS, class Channel>
INLINE float luma_of(const ReduceArgs &args, bool counts, Channel channel) {
  if (!counts || (has_alpha<CHANNELS> && args.skip_transparent && channel(CHANNELS - 1) == 0))
    return nanf("");
  return CHANNELS > 2 ? 0.299f * channel(0) + 0.587f * channel(1) + 0.114f * channel(2) : channel(0);
}

// A region's window does not start at an aligned address, so it is read a sample at a time.
template <int CHANNELS> INLINE void load_region(const ReduceArgs &args, int left, int top, Luma &luma) {
#pragma unroll 5
  for (int i = threadIdx.x; i < SIDE * SIDE; i += BLOCK_THREADS) {
    const int x = left + i % SIDE, y = top + i / SIDE;
    const bool counts =
        x < args.source.width && y < args.source.height && row_of<u16>(args.coverage, y)[x] >= HALF_COVERED;
    reinterpret_cast<float *>(luma)[i] = luma_of<CHANNELS>(args, counts, [&](int c) {
      return static_cast<float>(row_of<Sample>(args.source, y)[x * CHANNELS + c]);
    });
  }
}

template <int CHANNELS> INLINE void load_image(const ReduceArgs &args, int left, int top, Luma &luma) {
  constexpr int ACROSS = SIDE / RUN, ROWS = BLOCK_THREADS / ACROSS, WORDS = CHANNELS * sizeof(Sample);
  constexpr int IN_FLIGHT = WORDS <= 4 ? 7 : WORDS <= 8 ? 4 : 2;
  const int column = threadIdx.x % ACROSS, pixels = args.source.width - left - column * RUN;
#pragma unroll 1
  for (int first = threadIdx.x / ACROSS; first < SIDE && threadIdx.x < ROWS * ACROSS;
       first += IN_FLIGHT * ROWS) {
    u32 words[IN_FLIGHT][WORDS];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      load_run(row_of<u8>(args.source, min(top + min(first + i * ROWS, SIDE - 1), args.source.height - 1)),
               left / RUN + column, args.source.width * CHANNELS * sizeof(Sample), words[i]);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const int y = first + i * ROWS, counted = top + y < args.source.height ? pixels : 0;
      const auto at = [&](int x) {
        return luma_of<CHANNELS>(args, x < counted,
                                 [&](int c) { return sample_at<Sample>(words[i], x * CHANNELS + c); });
      };
      if (y < SIDE)
        luma[y][column] = {at(0), at(1), at(2), at(3)};
    }
  }
}

// Adds this thread's square of RUN×RUN pixels.
INLINE void add_square(const Luma &luma, Contrast &total) {
  const int column = threadIdx.x % (SHARPNESS_TILE / RUN), top = threadIdx.x / (SHARPNESS_TILE / RUN) * RUN;
  float fine = 0, coarse = 0, count = 0, own = 0, neighbour = 0, product = 0;
#pragma unroll
  for (int i = 0; i < RUN * RUN; i++) {
    // The compiler loads each vector once.
    const auto at = [&](int dx, int dy) {
      const int x = i % RUN + dx;
      const float4 run = luma[top + i / RUN + dy][column + x / RUN];
      return x % RUN == 0 ? run.x : x % RUN == 1 ? run.y : x % RUN == 2 ? run.z : run.w;
    };
    const auto contrast = [&](int d) {
      return (at(d, 0) - at(0, 0)) * (at(d, 1) - at(0, 1)) + (at(0, d) - at(0, 0)) * (at(1, d) - at(1, 0));
    };
    const float near = contrast(SHARPNESS_STEP), far = contrast(SHARPNESS_SPAN);
    if (isfinite(near + far + at(0, 0) * at(1, 1))) {
      fine += near, coarse += far, count++;
      own += at(0, 0), neighbour += at(1, 1), product += at(0, 0) * at(1, 1);
    }
  }
  merge(total, {fine, coarse, count, own, neighbour, product});
}

// A block takes many tiles, so that its reduction is paid for once.
template <int CHANNELS> INLINE void sharpness(const ReduceArgs &args) {
  __shared__ Luma luma;
  const int across = (args.source.width + SHARPNESS_TILE - 1) / SHARPNESS_TILE;
  const int tiles = across * ((args.source.height + SHARPNESS_TILE - 1) / SHARPNESS_TILE);
  Contrast total = {};
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int left = tile % across * SHARPNESS_TILE, top = tile / across * SHARPNESS_TILE;
    args.coverage.address ? load_region<CHANNELS>(args, left, top, luma)
                          : load_image<CHANNELS>(args, left, top, luma);
    __syncthreads();
    add_square(luma, total);
    __syncthreads();
  }
  write_partial(args, 0, total);
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(3) sharpness_c##CHANNELS(const __grid_constant__ ReduceArgs args) { sharpness<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)

KERNEL(1) sharpness_merge(const __grid_constant__ MergeArgs args) { merge_partials(args, Contrast{}); }
