// An image less, or over, its filtered self. It is the twin of `src/ops/combine/mod.rs`.
// @samples u8
#include "common/any_pixel.cuh"
#include "ops/combine/abi.h"

INLINE float combined(const Combining &how, float own, float filtered, bool is_whole) {
  if (own == how.no_data)
    return own;
  float value = own - filtered;
  if (how.divides)
    value = own == filtered ? how.white : own * how.white / filtered;
  if (is_whole)
    value = fminf(fmaxf(rintf(value), 0), how.white);
  if (value != how.no_data)
    return value;
  if (is_whole)
    return value < how.white ? value + 1 : value - 1;
  return value + fmaxf(fabsf(value), 0x1p-4f) * 0x1p-10f;
}

KERNEL(combine, CombineArgs, 8) {
  const int channels = args.target.channels;
  const int depth = args.target.depth;
  const Position at = flat_position(args.target.plane.width);
  if (at.y >= args.target.plane.height)
    return;
  for (int channel = 0; channel < channels; channel++) {
    const int index = at.x * channels + channel;
    float value = load_sample(args.original.plane, depth, index, at.y);
    const bool is_alpha = channels % 2 == 0 && channel == channels - 1;
    if (!is_alpha)
      value = combined(args.combining, value, load_sample(args.filtered.plane, depth, index, at.y),
                       depth <= DEPTH_U16);
    store_sample(args.target.plane, depth, index, at.y, value);
  }
}
