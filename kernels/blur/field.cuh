// The radius that a ramp or a map gives a pixel.
#pragma once
#include "common/one_pixel.cuh"
#include "ops/blur/abi.h"

INLINE float radius_at(const RadiusField &field, int x, int y) {
  x += field.corner[0], y += field.corner[1];
  const float g = field.map.address ? row_of<u16>(field.map, y)[x] / 65535.f
                                    : __saturatef((x + 0.5f - field.start[0]) * field.slope[0] +
                                                  (y + 0.5f - field.start[1]) * field.slope[1]);
  return fabsf(g - field.focus) * field.scale;
}
