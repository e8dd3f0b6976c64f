// Changes a pixel's channels and its depth. It is the twin of `Recoding::apply` in `src/ops/convert/`.
// @samples u8
// @unfused
#include "common/any_pixel.cuh"
#include "ops/convert/abi.h"

INLINE float measurement(const Recoding &how, float sample, float white) {
  if (isnan(how.new_no_data))
    return sample * how.gain;
  if (isnan(sample) || sample == how.no_data)
    return how.new_no_data;
  const float value = fminf(fmaxf(sample * how.gain, 0), white);
  // Data must not turn into no-data, so it takes the next level.
  if (rintf(value) == how.new_no_data)
    return how.new_no_data + (how.new_no_data < white ? 1 : -1);
  return value;
}

KERNEL(convert, ConvertArgs, 6) {
  const Position at = flat_position(args.target.plane.width);
  if (at.y >= args.target.plane.height)
    return;
  const Recoding &how = args.recoding;
  float rgba[4];
  load_rgba(args.source, at.x, at.y, rgba);
#pragma unroll
  for (int c = 0; c < 3; c++) {
    float value = rgba[c];
    if (how.flattens)
      value = rgba[3] * value + (1 - rgba[3]) * how.ground[c];
    if (how.leaves_light)
      value = linear_to_srgb(value);
    rgba[c] = value;
  }
  if (how.to_grey)
    rgba[0] = 0.299f * rgba[0] + 0.587f * rgba[1] + 0.114f * rgba[2];
  if (how.is_by_sample) {
    const float white = full_scale_of(args.target.depth);
    // Going by way of a share of the range would not be exact.
    for (int c = 0; c < args.target.channels; c++) {
      const int index = at.x * args.target.channels + c;
      const bool is_alpha = args.target.channels % 2 == 0 && c == args.target.channels - 1;
      const float sample = load_sample(args.source.plane, args.source.depth, index, at.y);
      const float value = is_alpha ? rgba[3] * white : measurement(how, sample, white);
      store_sample(args.target.plane, args.target.depth, index, at.y, value);
    }
    return;
  }
  store_rgba(args.target, at.x, at.y, rgba);
}
