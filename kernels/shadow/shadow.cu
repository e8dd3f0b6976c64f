// What comes before and after a shadow's blur. It is the twin of `src/ops/shadow/casting.rs`.
// @samples u8
#include "common/any_pixel.cuh"
#include "ops/shadow/abi.h"

// Beyond the picture all is transparent.
INLINE void picture_at(const ShadowArgs &args, Position at, float (&rgba)[4]) {
  const u32 x = at.x - args.corner[0];
  const u32 y = at.y - args.corner[1];
  rgba[0] = rgba[1] = rgba[2] = rgba[3] = 0;
  if (x < args.picture.plane.width && y < args.picture.plane.height)
    load_rgba(args.picture, x, y, rgba);
}

KERNEL(shadow_cast, ShadowArgs, 6) {
  const Position at = flat_position(args.target.plane.width);
  if (at.y >= args.target.plane.height)
    return;
  float rgba[4];
  picture_at(args, at, rgba);
  store_sample(args.target.plane, args.target.depth, at.x, at.y,
               __saturatef(rgba[3]) * full_scale_of(args.target.depth));
}

KERNEL(shadow_under, ShadowArgs, 6) {
  const Position at = flat_position(args.target.plane.width);
  if (at.y >= args.target.plane.height)
    return;
  float rgba[4];
  picture_at(args, at, rgba);
  const float shade =
      load_sample(args.shadow.plane, args.shadow.depth, at.x, at.y) / full_scale_of(args.shadow.depth);
  const float added = shade * args.colour[3] * (1 - rgba[3]);
  if (added > 0) {
    const float share = added / (added + rgba[3]);
#pragma unroll
    for (int c = 0; c < 3; c++)
      rgba[c] += share * (args.colour[c] - rgba[c]);
    rgba[3] += added;
  }
  store_rgba(args.target, at.x, at.y, rgba);
}
