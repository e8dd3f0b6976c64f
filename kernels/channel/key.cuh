// Keys are unsigned integers that have the order of their floats. `src/channel/counts.rs` has the same.
#pragma once
#include "common/access.cuh"

constexpr u32 SIGN_BIT = 0x80000000;

INLINE u32 key_of(float value) {
  const u32 bits = __float_as_uint(value);
  return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

INLINE float value_of(u32 key) { return __uint_as_float(key & SIGN_BIT ? key ^ SIGN_BIT : ~key); }
