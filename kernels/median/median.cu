// Any rank of a small or middling window of a plane of values, with NaN left out.
// @samples u8
#include "median/network.cuh"
#include "median/window.cuh"

// A thread sorts one small window, in which NaN goes last.
template <int RADIUS> INLINE void by_sorting(const MedianArgs &args) {
  constexpr int SIDE = 2 * RADIUS + 1;
  const Position at = flat_position(args.target.width);
  if (at.y >= args.target.height)
    return;
  Run<float, SIDE * SIDE> window;
  int count = 0;
#pragma unroll
  for (int i = 0; i < SIDE * SIDE; i++) {
    const float value = row_of<f32>(args.source, at.y + i / SIDE)[at.x + i % SIDE];
    count += !isnan(value);
    window.values[i] = fminf(value, INFINITY);
  }
  window = sorted(window);
  const int rank = rank_among(args, count);
  float result = nanf("");
#pragma unroll
  for (int i = 0; i < SIDE * SIDE; i++)
    result = i == rank ? window.values[i] : result;
  row_of<f32>(args.target, at.y)[at.x] = result;
}

KERNEL(median_sorted_r1, MedianArgs, 6) { by_sorting<1>(args); }
KERNEL(median_sorted_r2, MedianArgs, 4) { by_sorting<2>(args); }

// The tile is held as a plane for each bit of its keys, so that one word has that bit of a whole row of a
// window. A thread then finds its result a bit at a time, by counting the candidates that have a 0 there.
template <int MOST_SIDE> INLINE void by_bits(const MedianArgs &args) {
  constexpr int KNOWN = 32;
  __shared__ uint2 planes[KNOWN + 1][MEDIAN_BIT_ROWS + MOST_SIDE];
  const int lane = threadIdx.x % WARP_THREADS;
  const int warp = threadIdx.x / WARP_THREADS;
  const Position corner = strip_corner(args);
  const int side = 2 * args.radius + 1;
  const int rows = min(MEDIAN_BIT_ROWS, args.target.height - corner.y);
  const bool is_float = args.bits == 32;

  for (int y = warp; y < rows + side - 1; y += WARPS) {
    const float *row = row_of<f32>(args.source, corner.y + y);
    const float near = row[min(corner.x + lane, args.source.width - 1)];
    const float far = row[min(corner.x + WARP_THREADS + lane, args.source.width - 1)];
    const u32 near_key = is_float ? key_of(near) : rounded_bits(near);
    const u32 far_key = is_float ? key_of(far) : rounded_bits(far);
    planes[KNOWN][y] = {__ballot_sync(WHOLE_WARP, !isnan(near)), __ballot_sync(WHOLE_WARP, !isnan(far))};
    for (int bit = 0; bit < args.bits; bit++)
      planes[bit][y] = {__ballot_sync(WHOLE_WARP, near_key >> bit & 1),
                        __ballot_sync(WHOLE_WARP, far_key >> bit & 1)};
  }
  __syncthreads();

  for (int y = warp; y < rows && corner.x + lane < args.target.width; y += WARPS) {
    const auto bits_of = [&](int plane, int row) {
      const uint2 both = planes[plane][y + row];
      return __funnelshift_r(both.x, both.y, lane);
    };
    u32 candidates[MOST_SIDE];
    int count = 0;
#pragma unroll
    for (int i = 0; i < MOST_SIDE; i++) {
      candidates[i] = i < side ? bits_of(KNOWN, i) & ((1u << side) - 1) : 0;
      count += __popc(candidates[i]);
    }
    int rank = rank_among(args, count);
    u32 found = 0;
#pragma unroll 1
    for (int bit = args.bits - 1; bit >= 0; bit--) {
      u32 ones[MOST_SIDE];
      int zeros = 0;
#pragma unroll
      for (int i = 0; i < MOST_SIDE; i++) {
        ones[i] = bits_of(bit, i);
        zeros += __popc(candidates[i] & ~ones[i]);
      }
      const bool is_one = rank >= zeros;
      found = 2 * found + is_one;
      rank -= is_one ? zeros : 0;
#pragma unroll
      for (int i = 0; i < MOST_SIDE; i++)
        candidates[i] &= ones[i] ^ (is_one ? 0 : ~0u);
    }
    const float value = is_float ? value_of(found) : found;
    row_of<f32>(args.target, corner.y + y)[corner.x + lane] = count == 0 ? nanf("") : value;
  }
}

KERNEL(median_bits_s7, MedianArgs, 6) { by_bits<7>(args); }
KERNEL(median_bits_s15, MedianArgs, 4) { by_bits<15>(args); }
KERNEL(median_bits_s23, MedianArgs, 3) { by_bits<23>(args); }
KERNEL(median_bits_s31, MedianArgs, 2) { by_bits<31>(args); }
