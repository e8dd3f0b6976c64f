// Loads and stores single pixels, for the kernels that have a thread for each.
#pragma once
#include "common/access.cuh"
#include <type_traits>

template <class T, int CHANNELS> struct alignas(CHANNELS == 3 ? sizeof(T) : CHANNELS * sizeof(T)) Stored {
  // A half float is held as its bits, which a union may have.
  std::conditional_t<std::is_same_v<T, f16>, u16, T> samples[CHANNELS];
};

template <class T, int CHANNELS> INLINE Stored<T, CHANNELS> &pixel_at(const Plane &plane, int x, int y) {
  return row_of<Stored<T, CHANNELS>>(plane, y)[x];
}

// Gives colour, in linear light if asked, times alpha.
template <class T, int CHANNELS>
INLINE void load_pixel(const Plane &plane, int x, int y, Coding coding, float (&v)[4]) {
  union {
    Quad<T> quad;
    Stored<T, CHANNELS> pixel;
  } both = {};
  both.pixel = pixel_at<T, CHANNELS>(plane, x, y);
  decode<T, CHANNELS>(both.quad, coding, v);
}

// The inverse of `load_pixel`. Unlike `encode`, it takes sums that have overshot the range.
template <class T, int CHANNELS>
INLINE void store_pixel(const Plane &plane, int x, int y, Coding coding, const float (&sums)[4]) {
  constexpr float largest = !is_float<T> ? full_scale<T> : sizeof(T) == 2 ? 65504.f : FLT_MAX;
  const float alpha = sums[CHANNELS - 1];
  const bool weighs = weighs_by_alpha<T, CHANNELS>(coding), is_gone = weighs && vanishes<T>(alpha);
  const float scale = weighs ? reciprocal(alpha) : 1.f;
  float v[4] = {};
#pragma unroll
  for (int c = 0; c < CHANNELS; c++) {
    v[c] = is_gone ? 0.f : is_colour<CHANNELS>(c) ? sums[c] * scale : sums[c];
    v[c] = fminf(fmaxf(v[c], is_float<T> ? -largest : 0.f), largest);
    if (!is_float<T> && coding.linear && is_colour<CHANNELS>(c))
      v[c] = fminf(linear_to_srgb(v[c] * (1 / largest)) * largest, largest);
  }
  union {
    Quad<T> quad;
    Stored<T, CHANNELS> pixel;
  } both = {pack<T>(v)};
  pixel_at<T, CHANNELS>(plane, x, y) = both.pixel;
}
