// Finds the bounds of what differs from an image's top left pixel. It is the twin of `src/ops/crop/trim.rs`.
// @samples u8
#include "common/any_pixel.cuh"
#include "ops/crop/abi.h"

KERNEL(trim, TrimArgs, 6) {
  const Plane &plane = args.image.plane;
  const Position at = flat_position(plane.width);
  if (at.y >= plane.height)
    return;
  float border[4];
  float own[4];
  load_rgba(args.image, 0, 0, border);
  load_rgba(args.image, at.x, at.y, own);
  bool is_border = true;
#pragma unroll
  for (int c = 0; c < 4; c++)
    is_border &= own[c] == border[c] || fabsf(own[c] - border[c]) <= args.tolerance ||
                 (isnan(own[c]) && isnan(border[c]));
  if (border[3] == 0 ? own[3] == 0 : is_border)
    return;
  const int reaches[] = {plane.width - at.x, plane.height - at.y, at.x + 1, at.y + 1};
  int *furthest = reinterpret_cast<int *>(args.reaches);
  // Most pixels lie within what is known, and a read is far cheaper than an atomic.
#pragma unroll
  for (int side = 0; side < 4; side++)
    if (reaches[side] > __ldcg(furthest + side))
      atomicMax(furthest + side, reaches[side]);
}
