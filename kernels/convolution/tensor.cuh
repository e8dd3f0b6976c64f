// The tensor cores' product, and bytes or floats as its operands (sm_80 and later).
#pragma once
#include "common/access.cuh"
#include "convolution/abi.h"

constexpr int WARPS = BLOCK_THREADS / WARP_THREADS;

INLINE int lane() { return threadIdx.x % WARP_THREADS; }

// D += A · B, for A of 16×16 and B of 16×8.
INLINE void multiply_add(float (&d)[4], uint4 a, const u32 (&b)[2]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b[0]), "r"(b[1]));
}

// Splits two floats into f16 parts. Returns their high parts, and their low parts times `low_scale`.
INLINE uint2 split_halves(float a, float b, float low_scale = 1) {
  const u32 high = pack_halves(a, b);
  const float2 rounded = __half22float2(reinterpret_cast<const __half2 &>(high));
  return {high, pack_halves((a - rounded.x) * low_scale, (b - rounded.y) * low_scale)};
}

// A byte in the low half of an f16 is a subnormal, the byte times 2⁻²⁴, so nothing is converted. This
// multiplies two such colours by their alphas, which gives their products times 2⁻¹⁹.
INLINE u32 times_alpha(u32 colours, u32 alphas) {
  // With this exponent an f16 is 32768 plus 32 times its low bits.
  const u32 biased = alphas | 0x78007800;
  reinterpret_cast<__half2 &>(colours) *=
      __hsub2(reinterpret_cast<const __half2 &>(biased), __float2half2_rn(32768.f));
  return colours;
}
