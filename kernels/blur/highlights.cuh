// Brightens what is nearly white, so that it blooms.
#pragma once
#include "blur/field.cuh"

// `spread` is from 0, where a pixel is in focus and has nothing to spread its light over, to 1.
template <int CHANNELS> INLINE void brighten(const Highlights &how, float spread, float (&v)[4]) {
  const float luma = CHANNELS > 2 ? 0.299f * v[0] + 0.587f * v[1] + 0.114f * v[2] : v[0];
  const float alpha = how.has_alpha ? v[CHANNELS - 1] : 1,
              nearness = __saturatef((luma / alpha - how.least) / (how.white - how.least));
#pragma unroll
  for (int c = 0; c < (CHANNELS > 2 ? 3 : 1); c++)
    v[c] *= 1 + (how.gain - 1) * nearness * nearness * spread * spread;
}
