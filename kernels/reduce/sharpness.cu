// The sums behind sharpness. Each is a value times the same value one line over, so that noise,
// which the two do not share, averages out.
#include "common/access.cuh"
#include "reduce/partials.cuh"
#include "region/abi.h"
#include <climits>

INLINE void merge(Contrast &a, const Contrast &b) {
  a.fine += b.fine, a.coarse += b.coarse, a.count += b.count;
  a.luma += b.luma, a.neighbour += b.neighbour, a.product += b.product;
}

constexpr int SIDE = SHARPNESS_TILE + SHARPNESS_SPAN, RUN = 4;
static_assert(RUN * RUN * BLOCK_THREADS == SHARPNESS_TILE * SHARPNESS_TILE && SHARPNESS_STEP <= RUN);
// Luma is NaN where the pixel does not count, which drops every product that it is part of.
using Luma = float4[SIDE][SIDE / RUN];

// Returns the luma of pixel `x` of a run.
template <int CHANNELS> INLINE float luma_at(const u32 *words, int x) {
  const auto channel = [&](int c) { return sample_at<Sample>(words, x * CHANNELS + c); };
  if constexpr (CHANNELS <= 2) {
    return channel(0);
  } else if constexpr (sizeof(Sample) == 1) {
    // The sum in thousandths is exact, and lands in the low bits of a float.
    const int first = x * CHANNELS;
    const u32 pixel = first % 4
                          ? __byte_perm(words[first / 4], words[(first + 2) / 4], 0x0210 + first % 4 * 0x111)
                          : words[first / 4];
    const u32 sum = __dp2a_hi(114u, pixel, __dp2a_lo(299u | 587u << 16, pixel, INTEGER_BIAS_BITS));
    return fmaf(__uint_as_float(sum), 0.001f, -INTEGER_BIAS * 0.001f);
  } else {
    return 0.299f * channel(0) + 0.587f * channel(1) + 0.114f * channel(2);
  }
}

template <int CHANNELS> INLINE float luma_if(bool counts, const ReduceArgs &args, const u32 *words, int x) {
  const bool is_skipped = has_alpha<CHANNELS> && args.skip_transparent &&
                          sample_at<Sample>(words, x * CHANNELS + CHANNELS - 1) == 0;
  return counts && !is_skipped ? luma_at<CHANNELS>(words, x) : nanf("");
}

// A region's window does not start at an aligned address, so it is read a sample at a time.
template <int CHANNELS> INLINE void load_region(const ReduceArgs &args, int left, int top, Luma &luma) {
#pragma unroll 5
  for (int i = threadIdx.x; i < SIDE * SIDE; i += BLOCK_THREADS) {
    const int x = left + i % SIDE, y = top + i / SIDE;
    const bool counts =
        x < args.source.width && y < args.source.height && row_of<u16>(args.coverage, y)[x] >= HALF_COVERED;
    u32 words[4] = {};
    if (counts)
      load_pixel_bits<Sample, CHANNELS>(args.source, x, y, words);
    reinterpret_cast<float *>(luma)[i] = luma_if<CHANNELS>(counts, args, words, 0);
  }
}

// With ALL_COUNT, the caller knows that every pixel of the tile lies in the image and counts.
template <int CHANNELS, bool ALL_COUNT>
INLINE void load_image(const ReduceArgs &args, int left, int top, Luma &luma) {
  constexpr int ACROSS = SIDE / RUN, ROWS = BLOCK_THREADS / ACROSS, WORDS = CHANNELS * sizeof(Sample);
  constexpr int IN_FLIGHT = WORDS <= 4 ? 7 : WORDS <= 8 ? 4 : 2;
  const int column = threadIdx.x % ACROSS, pixels = args.source.width - left - column * RUN;
  const int row_bytes = ALL_COUNT ? INT_MAX : args.source.width * CHANNELS * sizeof(Sample);
#pragma unroll 1
  for (int first = threadIdx.x / ACROSS; first < SIDE && threadIdx.x < ROWS * ACROSS;
       first += IN_FLIGHT * ROWS) {
    u32 words[IN_FLIGHT][WORDS];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const int y = top + min(first + i * ROWS, SIDE - 1);
      load_run(row_of<u8>(args.source, ALL_COUNT ? y : min(y, args.source.height - 1)), left / RUN + column,
               row_bytes, words[i]);
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const int y = first + i * ROWS, counted = top + y < args.source.height ? pixels : 0;
      const auto at = [&](int x) {
        return ALL_COUNT ? luma_at<CHANNELS>(words[i], x) : luma_if<CHANNELS>(x < counted, args, words[i], x);
      };
      if (y < SIDE)
        luma[y][column] = {at(0), at(1), at(2), at(3)};
    }
  }
}

// Adds this thread's square of RUN×RUN pixels.
template <bool ALL_COUNT> INLINE void add_square(const Luma &luma, Contrast &total) {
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
    const auto plus_contrast = [&](float sum, int d) {
      return fmaf(at(d, 0) - at(0, 0), at(d, 1) - at(0, 1),
                  fmaf(at(0, d) - at(0, 0), at(1, d) - at(1, 0), sum));
    };
    const float near = plus_contrast(fine, SHARPNESS_STEP), far = plus_contrast(coarse, SHARPNESS_SPAN);
    if (ALL_COUNT || isfinite(near + far + at(0, 0) * at(1, 1))) {
      fine = near, coarse = far, count++;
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
  // Testing each pixel takes a quarter of the time, so tiles in which all of them count go without.
  const bool may_have_gaps =
      is_float<Sample> || args.coverage.address || (has_alpha<CHANNELS> && args.skip_transparent);
  Contrast total = {};
  for (int tile = blockIdx.x; tile < tiles; tile += blocks_of(args)) {
    const int left = tile % across * SHARPNESS_TILE, top = tile / across * SHARPNESS_TILE;
    const bool all_count =
        !may_have_gaps && left + SIDE <= args.source.width && top + SIDE <= args.source.height;
    if (all_count)
      load_image<CHANNELS, true>(args, left, top, luma);
    else if (args.coverage.address)
      load_region<CHANNELS>(args, left, top, luma);
    else
      load_image<CHANNELS, false>(args, left, top, luma);
    __syncthreads();
    all_count ? add_square<true>(luma, total) : add_square<false>(luma, total);
    __syncthreads();
  }
  write_partial(args, 0, total);
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(sharpness_c##CHANNELS, ReduceArgs, 3) { sharpness<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)

KERNEL(sharpness_merge, MergeArgs, 1) { merge_partials(args, Contrast{}); }
