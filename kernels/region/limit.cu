// Blends a changed image into its original by the coverage. It is the twin of `src/region/limit.rs`.
// @samples u8
#include "common/any_pixel.cuh"
#include "region/abi.h"

KERNEL(region_limit, LimitArgs, 6) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  const u32 covered = row_of<u16>(args.coverage, at.y)[at.x];
  if (covered == 0)
    return;
  const int channels = args.image.channels;
  const auto sample = [&](const TypedPlane &image, int c) {
    return load_sample(image.plane, image.depth, at.x * channels + c, at.y);
  };
  const float share = covered / 65535.f;
  float colour_share = share;
  if (channels % 2 == 0) {
    const float added = share * sample(args.changed, channels - 1);
    const float alpha = added + (1 - share) * sample(args.image, channels - 1);
    colour_share = alpha > 0 ? added / alpha : share;
  }
  for (int c = 0; c < channels; c++) {
    const float own = sample(args.image, c);
    const float changed = sample(args.changed, c);
    const float weight = channels % 2 == 0 && c == channels - 1 ? share : colour_share;
    const bool takes_all = covered == 65535 || !isfinite(own);
    store_sample(args.image.plane, args.image.depth, at.x * channels + c, at.y,
                 takes_all ? changed : own + weight * (changed - own));
  }
}
