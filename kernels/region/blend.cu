// Work within a region. `split` weights a window by its coverage, the host filters both planes, and
// `mix` blends their quotient, or a colour, back in. What lies outside has no weight, so it casts no halo.
#include "common/access.cuh"
#include "common/block_reduce.cuh"
#include "region/abi.h"

constexpr float WHOLE = 65535;

struct Pixel {
  Sample *samples;
  int channels;
  bool has_alpha, linear;

  INLINE Pixel(const RegionArgs &args, Position at)
      : samples(row_of<Sample>(args.image, at.y) + at.x * args.channels), channels(args.channels),
        has_alpha(args.coding.alpha), linear(!is_float<Sample> && args.coding.linear) {}

  INLINE bool is_colour(int c) const { return !has_alpha || c < channels - 1; }

  // Colour, in linear light if asked, times alpha.
  INLINE float value(int c) const {
    constexpr float full = full_scale<Sample>;
    const float stored = samples[c];
    if (!is_colour(c))
      return stored;
    return (linear ? srgb_to_linear(stored / full) * full : stored) *
           (has_alpha ? float(samples[channels - 1]) : 1);
  }

  // The inverse of `value`.
  INLINE void store(int c, float value, float alpha) const {
    constexpr float full = full_scale<Sample>, largest = !is_float<Sample>     ? full
                                                         : sizeof(Sample) == 2 ? 65504
                                                                               : FLT_MAX;
    if (has_alpha)
      value = vanishes<Sample>(alpha) ? 0 : is_colour(c) ? value / alpha : value;
    if (linear && is_colour(c))
      value = linear_to_srgb(value / full) * full;
    const float limited = fminf(fmaxf(value, is_float<Sample> ? -largest : 0), largest);
    samples[c] = !is_float<Sample> ? rintf(limited) : isnan(value) ? value : limited;
  }
};

INLINE float coverage_at(const RegionArgs &args, Position at) {
  return row_of<u16>(args.coverage, at.y)[at.x] / WHOLE;
}
INLINE float &value_at(const RegionArgs &args, Position at, int c) {
  return row_of<f32>(args.values, at.y)[at.x * args.strides[0] + c];
}
INLINE float &weight_at(const RegionArgs &args, Position at, int c) {
  return row_of<f32>(args.weights, at.y)[at.x * args.strides[1] + c];
}

// Blends `paint(channel)` into the pixel by its coverage.
template <class Paint> INLINE void mix(const RegionArgs &args, Position at, Paint paint) {
  const float m = coverage_at(args, at) * args.opacity;
  if (m == 0)
    return;
  const Pixel pixel(args, at);
  const auto mixed = [&](int c) {
    // Where the region is whole nothing of the old value is left, not even a rounding or a NaN.
    const float old = pixel.value(c);
    return m == 1 || !isfinite(old) ? paint(c) : (1 - m) * old + m * paint(c);
  };
  // Alpha is stored last, as the colours still need its old value.
  const float alpha = mixed(args.channels - 1);
  for (int c = 0; c < args.channels; c++)
    pixel.store(c, mixed(c), alpha);
}

KERNEL(region_split, RegionArgs, 4) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  const Pixel pixel(args, at);
  const float m = coverage_at(args, at);
  for (int c = 0; c < args.channels; c++) {
    const float value = pixel.value(c);
    value_at(args, at, c) = isfinite(value) ? m * value : 0;
    if (c < args.weight_channels)
      weight_at(args, at, c) = isfinite(value) ? m : 0;
  }
}

KERNEL(region_mix, RegionArgs, 4) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  mix(args, at, [&](int c) {
    if (args.weight_channels == 0)
      return args.colour[c];
    const float weight = weight_at(args, at, c % args.weight_channels);
    return weight > 0 ? value_at(args, at, c) / weight : nanf("");
  });
}

struct CellSums {
  double values[4], weights[4];
};

INLINE void merge(CellSums &a, const CellSums &b) {
#pragma unroll
  for (int c = 0; c < 4; c++)
    a.values[c] += b.values[c], a.weights[c] += b.weights[c];
}

// Does all three for a mosaic, a block to each of its rectangles.
KERNEL(region_mosaic, RegionArgs, 2) {
  const int across = (args.coverage.width + args.cell[0] - 1) / args.cell[0];
  const int left = blockIdx.x % across * args.cell[0], top = blockIdx.x / across * args.cell[1];
  const int right = min(left + args.cell[0], args.coverage.width),
            bottom = min(top + args.cell[1], args.coverage.height);
  const auto for_each_pixel = [&](auto visit) {
    for (int y = top + threadIdx.x / WARP_THREADS; y < bottom; y += BLOCK_THREADS / WARP_THREADS)
      for (int x = left + threadIdx.x % WARP_THREADS; x < right; x += WARP_THREADS)
        visit(Position{x, y});
  };
  CellSums sums = {};
  for_each_pixel([&](Position at) {
    const Pixel pixel(args, at);
    const float m = coverage_at(args, at);
#pragma unroll
    for (int c = 0; c < 4; c++)
      if (const float value = c < args.channels ? pixel.value(c) : 0; isfinite(value))
        sums.values[c] += m * value, sums.weights[c] += m;
  });
  block_reduce(sums);
  __shared__ float means[4];
#pragma unroll
  for (int c = 0; c < 4 && threadIdx.x == 0; c++)
    means[c] = sums.weights[c] > 0 ? sums.values[c] / sums.weights[c] : nanf("");
  __syncthreads();
  for_each_pixel([&](Position at) { mix(args, at, [&](int c) { return means[c]; }); });
}
