// Fills what a mask cuts away with a value. It is the twin of `src/ops/mask/maps.rs`.
// @samples u8
// @unfused
#include "common/any_pixel.cuh"
#include "ops/mask/abi.h"
#include "region/abi.h"

KERNEL(mask_fill, FillArgs, 8) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  const Filling &filling = args.filling;
  const int channels = args.source.channels;
  const int covered = row_of<u16>(args.coverage, at.y)[at.x];
  for (int channel = 0; channel < channels; channel++) {
    const int index = at.x * channels + channel;
    const bool is_alpha = channels % 2 == 0 && channel == channels - 1;
    const float outside = filling.is_hard ? 0 : full_scale_of(args.source.depth);
    const float value = is_alpha ? outside : filling.values[channel];
    float own = load_sample(args.source.plane, args.source.depth, index, at.y);
    const bool can_blend = !filling.is_hard && isfinite(own) && own != filling.no_data;
    if (can_blend && covered > 0 && covered < 65535)
      own = value + covered / 65535.f * (own - value);
    else if (covered < HALF_COVERED)
      own = value;
    store_sample(args.target.plane, args.target.depth, index, at.y, own);
  }
}
