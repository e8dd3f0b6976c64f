// Loads and stores pixels of a type that is known only at run time. One kernel then serves all sixteen types,
// which suits work that is seldom the slow part.
#pragma once
#include "common/access.cuh"

INLINE float load_sample(const Plane &plane, int depth, int index, int y) {
  switch (depth) {
  case DEPTH_U8:
    return row_of<u8>(plane, y)[index];
  case DEPTH_U16:
    return row_of<u16>(plane, y)[index];
  case DEPTH_F16:
    return __half2float(row_of<f16>(plane, y)[index]);
  default:
    return row_of<f32>(plane, y)[index];
  }
}

// Rounds to nearest. Integers saturate, and NaN becomes 0.
INLINE void store_sample(const Plane &plane, int depth, int index, int y, float value) {
  switch (depth) {
  case DEPTH_U8:
    row_of<u8>(plane, y)[index] = min(__float2uint_rn(value), 255u);
    break;
  case DEPTH_U16:
    row_of<u16>(plane, y)[index] = min(__float2uint_rn(value), 65535u);
    break;
  case DEPTH_F16:
    row_of<f16>(plane, y)[index] = __float2half_rn(value);
    break;
  default:
    row_of<f32>(plane, y)[index] = value;
  }
}

INLINE float full_scale_of(int depth) {
  return depth == DEPTH_U8 ? 255.f : depth == DEPTH_U16 ? 65535.f : 1.f;
}

// Gives red, green, blue and alpha, with white as 1.
INLINE void load_rgba(const TypedPlane &image, int x, int y, float (&rgba)[4]) {
  const auto sample = [&](int channel) {
    return load_sample(image.plane, image.depth, x * image.channels + channel, y) /
           full_scale_of(image.depth);
  };
#pragma unroll
  for (int c = 0; c < 3; c++)
    rgba[c] = c == 0 || image.channels > 2 ? sample(c) : rgba[0];
  rgba[3] = image.channels % 2 == 0 ? sample(image.channels - 1) : 1.f;
}

// The inverse of `load_rgba`. Grey is taken from red.
INLINE void store_rgba(const TypedPlane &image, int x, int y, const float (&rgba)[4]) {
  const auto store = [&](int channel, float value) {
    store_sample(image.plane, image.depth, x * image.channels + channel, y,
                 value * full_scale_of(image.depth));
  };
#pragma unroll
  for (int c = 0; c < 3; c++)
    if (c == 0 || image.channels > 2)
      store(c, rgba[c]);
  if (image.channels % 2 == 0)
    store(image.channels - 1, rgba[3]);
}
