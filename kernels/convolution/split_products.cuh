// Products of about 21 bits on tensor cores that take 11 (sm_80 and later). Each factor is a high and a low
// part, and the product of the two low parts is left out.
//
// Both kinds have the fragments that deep_mma.cu describes. `Across` sums 8 rows along x, a block of 8 pixels
// at a time. `Down` is one channel of its result, ready to be added to runs of 8 output rows.
#pragma once
#include "common/one_pixel.cuh"
#include "convolution/abi.h"
#include "convolution/tensor.cuh"

// Two neighbouring pixels, padded to whole quads.
template <int CHANNELS> union PixelPair {
  Quad<Sample> quads[(CHANNELS + 1) / 2];
  u32 words[CHANNELS * sizeof(Sample) / 2];
  Stored<Sample, CHANNELS> pixels[2];
};

template <int CHANNELS>
INLINE void decode_pair(const PixelPair<CHANNELS> &pair, Coding coding, float2 (&channels)[CHANNELS]) {
  float v[2][4];
#pragma unroll
  for (int q = 0; 2 * q < CHANNELS; q++)
    decode<Sample, CHANNELS>(pair.quads[q], coding, v[q]);
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    channels[c] = {v[0][c], v[(CHANNELS + c) / 4][(CHANNELS + c) % 4]};
}

// The parts are TF32, which has a float's range.
template <int CHANNELS> class Tf32Products {
  static constexpr u32 HIGH_BITS = 0xffffe000;

  static INLINE u32 bits(float value) { return __float_as_uint(value); }
  // The tensor cores ignore an operand's low 13 bits, so a value is its own high part.
  static INLINE u32 low_part(float value) { return bits(value - __uint_as_float(bits(value) & HIGH_BITS)); }

  // A weight's high part is rounded to nearest, so that the product that is left out has no bias.
  static INLINE uint2 parts(float weight) {
    const u32 high = (bits(weight) + 0x1000) & HIGH_BITS;
    return {high, bits(weight - __uint_as_float(high))};
  }

  // Returns A · B + C, for A of 16×8 and B of 8×8.
  static INLINE float4 product(uint4 a, uint2 b, float4 c) {
    float4 d;
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%10,%11,%12,%13};"
        : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "f"(c.x), "f"(c.y), "f"(c.z), "f"(c.w));
    return d;
  }

public:
  static INLINE void weights_x(float3 weights, Coding, uint4 &high, uint4 &low) {
    const uint2 before = parts(weights.x), own = parts(weights.y), after = parts(weights.z);
    high = {own.x, before.x, after.x, own.x}, low = {own.y, before.y, after.y, own.y};
  }

  static INLINE uint4 weights_y(float2 weights) {
    const uint2 upper = parts(weights.x), lower = parts(weights.y);
    return {upper.x, lower.x, upper.y, lower.y};
  }

  static INLINE float result_scale(int) { return 1; }

  class Across {
    float4 large[CHANNELS] = {}, small[CHANNELS] = {};

  public:
    INLINE void add(const PixelPair<CHANNELS> &pixels, Coding coding, const uint4 &high, const uint4 &low) {
      float2 pairs[CHANNELS];
      decode_pair(pixels, coding, pairs);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        const uint2 pair = {bits(pairs[c].x), bits(pairs[c].y)};
        large[c] = product(high, pair, large[c]);
        small[c] = product(low, pair, small[c]);
        // A half float fits its high part, unless alpha has weighted it.
        if (sizeof(Sample) == 4 || is_colour<CHANNELS>(c))
          small[c] = product(high, {low_part(pairs[c].x), low_part(pairs[c].y)}, small[c]);
      }
    }

    INLINE float4 sums(int c, Coding) const {
      return {large[c].x + small[c].x, large[c].y + small[c].y, large[c].z + small[c].z,
              large[c].w + small[c].w};
    }
  };

  class Down {
    uint4 highs, lows;

  public:
    INLINE void set(float4 sums) {
      const float4 v = {kept_finite<Sample>(sums.x), kept_finite<Sample>(sums.z), kept_finite<Sample>(sums.y),
                        kept_finite<Sample>(sums.w)};
      highs = {bits(v.x), bits(v.y), bits(v.z), bits(v.w)};
      lows = {low_part(v.x), low_part(v.y), low_part(v.z), low_part(v.w)};
    }

    INLINE float4 added_to(float4 run, uint4 weights) const {
      const uint2 high = {weights.x, weights.y}, low = {weights.z, weights.w};
      return product(highs, high, product(highs, low, product(lows, high, run)));
    }
  };
};

// The parts are f16, which takes half the time: one product of 16 columns has both parts of the samples, and
// one of 8 the weights' low part. That suits 16-bit integers, and half floats that alpha does not weight.
template <int CHANNELS> class HalfProducts {
  static constexpr bool IS_FLOAT = is_float<Sample>;
  // These keep the weights' low parts, and those of tiny half floats, clear of the subnormals.
  static constexpr float WEIGHT_SCALE = 0x1p14f, LOW_SCALE = IS_FLOAT ? 0x1p11f : 1;

  // This brings a channel within the range of f16.
  static INLINE float sample_scale(int c) {
    return IS_FLOAT ? 1 : has_alpha<CHANNELS> && is_colour<CHANNELS>(c) ? 0x1p-17f : 0.5f;
  }

  // Such samples are parts already: a half float as it is, and an integer's two bytes as subnormals.
  static INLINE bool is_plain(Coding coding) { return IS_FLOAT || (!has_alpha<CHANNELS> && !coding.linear); }

  static INLINE uint2 weight_parts(float a, float b) {
    return split_halves(a * WEIGHT_SCALE, b * WEIGHT_SCALE);
  }
  static INLINE u32 scaled(float a, float b, float scale) {
    return pack_halves(a * WEIGHT_SCALE * scale, b * WEIGHT_SCALE * scale);
  }

  // Returns A · B + C, for A of 16×16 and B of 16×8.
  static INLINE float4 product(uint4 a, uint2 b, float4 c) {
    float d[4] = {c.x, c.y, c.z, c.w};
    multiply_add(d, a, {b.x, b.y});
    return {d[0], d[1], d[2], d[3]};
  }

  // Returns A · B + C, for A of 16×8 and B of 8×8.
  static INLINE float4 product(uint2 a, u32 b, float4 c) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
        : "r"(a.x), "r"(a.y), "r"(b));
    return c;
  }

public:
  static INLINE void weights_x(float3 weights, Coding coding, uint4 &wide, uint4 &narrow) {
    const auto [before, own, after] = weights;
    const uint2 first = weight_parts(own, after), second = weight_parts(before, own);
    const float low_worth = is_plain(coding) ? 0x1p-8f : 1;
    // A half float has no low part, so the weights' takes its place.
    wide = {first.x, second.x, IS_FLOAT ? first.y : scaled(own, after, low_worth),
            IS_FLOAT ? second.y : scaled(before, own, low_worth)};
    narrow = {first.y, second.y};
  }

  static INLINE uint4 weights_y(float2 weights) {
    const uint2 own = weight_parts(weights.x, weights.y);
    return {own.x, scaled(weights.x, weights.y, 1 / LOW_SCALE), own.y};
  }

  static INLINE float result_scale(int c) { return 1 / (WEIGHT_SCALE * sample_scale(c)); }

  class Across {
    float4 totals[CHANNELS] = {};

  public:
    INLINE void add(const PixelPair<CHANNELS> &pixels, Coding coding, const uint4 &wide,
                    const uint4 &narrow) {
      float2 pairs[CHANNELS];
      decode_pair(pixels, coding, pairs);
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        const int other = CHANNELS + c;
        const u32 both = CHANNELS == 1 ? pixels.words[0]
                                       : __byte_perm(pixels.words[c / 2], pixels.words[other / 2],
                                                     (c % 2 ? 0x32 : 0x10) | (other % 2 ? 0x7600 : 0x5400));
        const uint2 operand = IS_FLOAT ? uint2{both, both}
                              : is_plain(coding)
                                  ? uint2{__byte_perm(both, 0, 0x4341), both & 0x00ff00ff}
                                  : split_halves(pairs[c].x * sample_scale(c), pairs[c].y * sample_scale(c));
        totals[c] = product(wide, operand, totals[c]);
        if (!IS_FLOAT)
          totals[c] = product(uint2{narrow.x, narrow.y}, operand.x, totals[c]);
      }
    }

    INLINE float4 sums(int c, Coding coding) const {
      // An integer's high byte stands for 2⁸ times itself, and was read as 2⁻²⁴ times itself.
      const float scale = (!IS_FLOAT && is_plain(coding) ? 0x1p32f * sample_scale(c) : 1) / WEIGHT_SCALE;
      return {totals[c].x * scale, totals[c].y * scale, totals[c].z * scale, totals[c].w * scale};
    }
  };

  class Down {
    uint4 operand;

  public:
    INLINE void set(float4 sums) {
      const uint2 first = split_halves(sums.x, sums.y, LOW_SCALE),
                  second = split_halves(sums.z, sums.w, LOW_SCALE);
      operand = {first.x, second.x, first.y, second.y};
    }

    INLINE float4 added_to(float4 run, uint4 weights) const {
      return product(operand, uint2{weights.x, weights.y},
                     product(uint2{operand.x, operand.y}, weights.z, run));
    }
  };
};

template <int CHANNELS>
using Products = std::conditional_t<!is_float<Sample> || (sizeof(Sample) == 2 && !has_alpha<CHANNELS>),
                                    HalfProducts<CHANNELS>, Tf32Products<CHANNELS>>;
