// What the JPEG kernels share: the zigzag, and libjpeg's integer DCT. Its arithmetic is that of
// `src/codec/jpeg/idct.rs` and of the CPU's encoder, so both devices agree to the bit.
#pragma once
#include "codec/common/abi.h"
#include "codec/jpeg/abi.h"
#include "common/block_scan.cuh"

constexpr u32 BLOCK = 64;

// Returns where the zigzag has the coefficient at this index of a block's rows.
__host__ __device__ constexpr int zigzag_place(int index) {
  const int row = index / 8, column = index % 8, diagonal = row + column, along = diagonal % 2 ? row : column;
  return diagonal < 8 ? diagonal * (diagonal + 1) / 2 + along
                      : 64 - (15 - diagonal) * (16 - diagonal) / 2 + along - (diagonal - 7);
}

// Returns the component of a block, by its index in the MCU.
INLINE u32 component_of(const McuLayout &layout, u32 block) {
  const u32 luma_blocks = layout.luma_across * layout.luma_down;
  return max(block + 1, luma_blocks) - luma_blocks;
}

// The constants have this many fractional bits, and the first pass keeps a few.
constexpr int DCT_BITS = 13, DCT_KEPT_BITS = 2;

// The sums are unsigned so that they wrap on a damaged file, as the CPU's do.
INLINE u32 descale(u32 value, int bits) { return static_cast<int>(value + (1u << (bits - 1))) >> bits; }

// Rotates the second and sixth frequencies. It is its own transpose.
INLINE void rotate_even(u32 &a, u32 &b) {
  const u32 both = (a + b) * 4433;
  a = both + a * 6270;
  b = both - b * 15137;
}

// The odd half of the transform, which is also its own transpose. `d` is the lowest frequency.
INLINE void rotate_odd(u32 &a, u32 &b, u32 &c, u32 &d) {
  const u32 all = (a + b + c + d) * 9633;
  const u32 outer = (a + d) * 7373;
  const u32 inner = (b + c) * 20995;
  const u32 even = all - (a + c) * 16069;
  const u32 odd = all - (b + d) * 3196;
  a = a * 2446 - outer + even;
  b = b * 16819 - inner + odd;
  c = c * 25172 - inner + even;
  d = d * 12299 - outer + odd;
}

// Transforms eight values that lie `STRIDE` apart in place, and drops `SHIFT` bits.
template <int STRIDE, int SHIFT> INLINE void inverse_dct(u32 *values) {
  const auto at = [&](int index) -> u32 & { return values[index * STRIDE]; };
  u32 second = at(2), sixth = at(6), odd[] = {at(1), at(3), at(5), at(7)};
  rotate_even(second, sixth);
  rotate_odd(odd[3], odd[2], odd[1], odd[0]);
  const u32 sum = (at(0) + at(4)) << DCT_BITS, difference = (at(0) - at(4)) << DCT_BITS;
  const u32 even[] = {sum + second, difference + sixth, difference - sixth, sum - second};
#pragma unroll
  for (int index = 0; index < 4; index++) {
    at(index) = descale(even[index] + odd[index], SHIFT);
    at(7 - index) = descale(even[index] - odd[index], SHIFT);
  }
}

template <int STRIDE, int SHIFT> INLINE void forward_dct(u32 *values) {
  const auto at = [&](int index) -> u32 & { return values[index * STRIDE]; };
  u32 even[4], odd[4];
#pragma unroll
  for (int index = 0; index < 4; index++) {
    even[index] = at(index) + at(7 - index);
    odd[index] = at(index) - at(7 - index);
  }
  u32 second = even[0] - even[3], sixth = even[1] - even[2];
  rotate_even(second, sixth);
  rotate_odd(odd[3], odd[2], odd[1], odd[0]);
  const u32 outer = even[0] + even[3], inner = even[1] + even[2];
  at(0) = descale((outer + inner) << DCT_BITS, SHIFT);
  at(4) = descale((outer - inner) << DCT_BITS, SHIFT);
  at(2) = descale(second, SHIFT);
  at(6) = descale(sixth, SHIFT);
#pragma unroll
  for (int index = 0; index < 4; index++)
    at(2 * index + 1) = descale(odd[index], SHIFT);
}
