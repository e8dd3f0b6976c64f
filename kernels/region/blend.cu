// Work within a region. `split` weights a window by its coverage, the host filters both planes, and
// `mix` blends their quotient, or a colour, back in. What lies outside has no weight, so it casts no halo.
#include "common/access.cuh"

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

KERNEL(4) region_split(const __grid_constant__ RegionArgs args) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  const Pixel pixel(args, at);
  const float m = row_of<u16>(args.coverage, at.y)[at.x] / WHOLE;
  for (int c = 0; c < args.channels; c++) {
    const float value = pixel.value(c);
    row_of<f32>(args.values, at.y)[at.x * args.channels + c] = isfinite(value) ? m * value : 0;
    if (c < args.weight_channels)
      row_of<f32>(args.weights, at.y)[at.x * args.weight_channels + c] = isfinite(value) ? m : 0;
  }
}

KERNEL(4) region_mix(const __grid_constant__ RegionArgs args) {
  const Position at = flat_position(args.coverage.width);
  const float m =
      at.y < args.coverage.height ? row_of<u16>(args.coverage, at.y)[at.x] / WHOLE * args.opacity : 0;
  if (m == 0)
    return;
  const Pixel pixel(args, at);
  const auto mixed = [&](int c) {
    float paint = args.colour[c];
    if (args.weight_channels > 0) {
      const float weight =
          row_of<f32>(args.weights, at.y)[at.x * args.weight_channels + c % args.weight_channels];
      paint = weight > 0 ? row_of<f32>(args.values, at.y)[at.x * args.channels + c] / weight : nanf("");
    }
    // Where the region is whole nothing of the old value is left, not even a rounding or a NaN.
    const float old = pixel.value(c);
    return m == 1 || !isfinite(old) ? paint : (1 - m) * old + m * paint;
  };
  // Alpha is stored last, as the colours still need its old value.
  const float alpha = mixed(args.channels - 1);
  for (int c = 0; c < args.channels; c++)
    pixel.store(c, mixed(c), alpha);
}
