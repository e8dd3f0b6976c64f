// Sample types, and the way from stored samples to the numbers that are averaged and back.
#pragma once
#include "common/kernel.cuh"
#include <cfloat>
#include <cuda_fp16.h>

using f16 = __half;
// build.rs compiles each kernel file once for each sample type.
using Sample = SAMPLE_TYPE;

#define FOR_EACH_CHANNEL_COUNT(define) define(1) define(2) define(3) define(4)

constexpr int WARP_THREADS = 32;
constexpr u32 WHOLE_WARP = 0xffffffff;

template <class T> constexpr bool is_float = true;
template <> inline constexpr bool is_float<u8> = false;
template <> inline constexpr bool is_float<u16> = false;
template <class T> constexpr float full_scale = is_float<T> ? 1.f : sizeof(T) == 1 ? 255.f : 65535.f;
template <int CHANNELS> constexpr bool has_alpha = CHANNELS % 2 == 0;

__host__ __device__ constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

template <class T> INLINE T *row_of(const Plane &plane, int y) {
  const u64 address = plane.address + static_cast<u64>(static_cast<u32>(y)) * plane.pitch;
  return static_cast<T *>(__cvta_global_to_generic(address));
}

// Four neighbouring samples of a row: one aligned access, and whole pixels wherever there is alpha.
template <class T> struct alignas(4 * sizeof(T)) Quad {
  u32 words[sizeof(T)];
};

// Between 2²³ and 2²⁴ a float's low bits are its integer value. Converting that way runs at the
// full rate, where the conversion instructions run at an eighth of it.
constexpr float INTEGER_BIAS = 8388608.f;
constexpr u32 INTEGER_BIAS_BITS = 0x4b000000;
INLINE u32 rounded_bits(float value) { return __float_as_uint(value + INTEGER_BIAS); }

INLINE u32 pack_low_bytes(u32 a, u32 b, u32 c, u32 d) {
  return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

INLINE u32 pack_halves(float low, float high) {
  const __half2 pair = __floats2half2_rn(low, high);
  return reinterpret_cast<const u32 &>(pair);
}

// Sample `i` of a run of words; `i` must be known at compile time.
template <class T> INLINE float sample_at(const u32 *words, int i) {
  if constexpr (sizeof(T) == 1)
    return __uint_as_float(__byte_perm(words[i / 4], INTEGER_BIAS_BITS, 0x7440 + i % 4)) - INTEGER_BIAS;
  else if constexpr (!is_float<T>)
    return __uint_as_float(__byte_perm(words[i / 2], INTEGER_BIAS_BITS, i % 2 ? 0x7432 : 0x7410)) -
           INTEGER_BIAS;
  else if constexpr (sizeof(T) == 2)
    return __half2float(__ushort_as_half(words[i / 2] >> 16 * (i % 2)));
  else
    return __uint_as_float(words[i]);
}

// Rounds to nearest. Integer values must be in range.
template <class T> INLINE Quad<T> pack(const float *v) {
  if constexpr (sizeof(T) == 1)
    return {pack_low_bytes(rounded_bits(v[0]), rounded_bits(v[1]), rounded_bits(v[2]), rounded_bits(v[3]))};
  else if constexpr (!is_float<T>)
    return {__byte_perm(rounded_bits(v[0]), rounded_bits(v[1]), 0x5410),
            __byte_perm(rounded_bits(v[2]), rounded_bits(v[3]), 0x5410)};
  else if constexpr (sizeof(T) == 2)
    return {pack_halves(v[0], v[1]), pack_halves(v[2], v[3])};
  else
    return {__float_as_uint(v[0]), __float_as_uint(v[1]), __float_as_uint(v[2]), __float_as_uint(v[3])};
}

// Packs a run of samples into words, `convert` making each quad from four of them.
template <class T, int WORDS, class Convert>
INLINE void pack_run(const float *samples, u32 (&words)[WORDS], Convert convert) {
#pragma unroll
  for (int q = 0; q < WORDS / sizeof(T); q++) {
    const Quad<T> quad = convert(samples + 4 * q);
#pragma unroll
    for (int i = 0; i < sizeof(T); i++)
      words[q * sizeof(T) + i] = quad.words[i];
  }
}

// Rounding can carry a sum of the largest floats to infinity, and a zero weight would make that NaN.
template <class T> INLINE float kept_finite(float sum) {
  return sizeof(T) == 4 ? fminf(fmaxf(sum, -FLT_MAX), FLT_MAX) : sum;
}

// Notices whether any sum is NaN or infinite, as is every sum that takes in such a sample.
class FiniteWatch {
  bool is_finite = true;

public:
  INLINE void see(float sum) { is_finite &= isfinite(sum); }

  template <class T> INLINE void report(u64 alarm) const {
    if (is_float<T> && alarm && !is_finite)
      *reinterpret_cast<u32 *>(alarm) = 1;
  }
};

// One instruction, good to the last digit or so, for values that are far from the range's ends.
INLINE float reciprocal(float value) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
  return result;
}

// Whether an alpha of this value is stored as zero.
template <class T> INLINE bool vanishes(float alpha) {
  if constexpr (!is_float<T>)
    return alpha <= 0.5f;
  else
    return fabsf(alpha) <= (sizeof(T) == 2 ? 0x1p-25f : 1e-30f);
}

INLINE float srgb_to_linear(float v) {
  return v <= 0.04045f ? v * (1 / 12.92f) : __powf((v + 0.055f) * (1 / 1.055f), 2.4f);
}
INLINE float linear_to_srgb(float v) {
  return v <= 0.0031308f ? v * 12.92f : 1.055f * __powf(v, 1 / 2.4f) - 0.055f;
}

template <int CHANNELS> INLINE bool is_colour(int sample) {
  return !has_alpha<CHANNELS> || sample % CHANNELS != CHANNELS - 1;
}

// Only f32 planes can hold an even number of channels that is weighted already.
template <class T, int CHANNELS> INLINE bool weighs_by_alpha(Coding coding) {
  return has_alpha<CHANNELS> && (sizeof(T) < 4 || coding.alpha);
}

// From stored samples to colour, in linear light if asked, times alpha.
template <class T, int CHANNELS> INLINE void decode(const Quad<T> &quad, Coding coding, float (&v)[4]) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i] = sample_at<T>(quad.words, i);
    if (!is_float<T> && coding.linear && is_colour<CHANNELS>(i))
      v[i] = srgb_to_linear(v[i] * (1 / full_scale<T>)) * full_scale<T>;
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (weighs_by_alpha<T, CHANNELS>(coding) && is_colour<CHANNELS>(i))
      v[i] *= v[i | (CHANNELS - 1)];
}

// Calls `body(coding)` with `linear` as a constant, which takes its branch out of the inner loops.
template <class T, class Body> INLINE void with_coding(Coding coding, Body body) {
  if (!is_float<T> && coding.linear)
    body(Coding{coding.alpha, 1});
  else
    body(Coding{coding.alpha, 0});
}

// The inverse of `decode`, for four samples.
template <class T, int CHANNELS> INLINE Quad<T> encode(const float *sums, Coding coding) {
  float v[4] = {sums[0], sums[1], sums[2], sums[3]};
  if (weighs_by_alpha<T, CHANNELS>(coding)) {
#pragma unroll
    for (int pixel = 0; pixel < 4; pixel += CHANNELS) {
      const float alpha = sums[(pixel + CHANNELS - 1) % 4];
      const float scale = reciprocal(vanishes<T>(alpha) ? INFINITY : alpha);
#pragma unroll
      for (int c = 0; c < CHANNELS - 1; c++)
        v[(pixel + c) % 4] *= scale;
      if (sizeof(T) == 4 && vanishes<T>(alpha))
        v[(pixel + CHANNELS - 1) % 4] = 0;
    }
  }
  if (!is_float<T> && coding.linear) {
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (is_colour<CHANNELS>(i))
        v[i] = linear_to_srgb(v[i] * (1 / full_scale<T>)) * full_scale<T>;
  }
  // Rounding can carry the largest value over the top, but by less than half of an 8-bit level.
  constexpr float largest = !is_float<T> ? full_scale<T> : sizeof(T) == 2 ? 65504.f : FLT_MAX;
#pragma unroll
  for (int i = 0; i < 4 && sizeof(T) > 1; i++)
    v[i] = fminf(is_float<T> ? fmaxf(v[i], -largest) : v[i], largest);
  return pack<T>(v);
}
