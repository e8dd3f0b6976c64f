// The last pass of a blur of bytes on the tensor cores (sm_80 and later): along y, over a window of rows that
// the pass along x has left in the registers.
#pragma once
#include "convolution/tensor.cuh"

// The band's BAND blocks for each lane. In registers they would push the window out to local memory.
template <int BAND> using Band = uint4[BAND][WARP_THREADS];

// Volatile, or the compiler would keep the blocks in registers after all.
template <int BAND> INLINE uint4 read_band(const Band<BAND> &band, int k) {
  uint4 block;
  asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
               : "=r"(block.x), "=r"(block.y), "=r"(block.z), "=r"(block.w)
               : "r"(static_cast<u32>(__cvta_generic_to_shared(&band[k][lane()]))));
  return block;
}

// 16 rows summed along x: for each group of 16 pixels and each channel, the operands of the even and odd
// pairs of columns.
template <int GROUPS, int CHANNELS> struct RowSums {
  u32 at[GROUPS][CHANNELS][2][2];
};

// Weighs the window, whose oldest rows are in slot `oldest`, by the blocks `band(k)`. Lane (g, t) gets four
// pixels of each group in rows g and g + 8. They are packed as soon as they are made, to spare the registers.
template <int BLOCKS, int GROUPS, int CHANNELS, int BAND, class Blocks>
INLINE void sum_window(const RowSums<GROUPS, CHANNELS> (&window)[BAND], int oldest, Blocks band,
                       float colour_scale, u32 (&words)[GROUPS][2][CHANNELS]) {
  // From 1024 on an f16 is a whole number, with the byte in its low bits. One conversion then rounds two
  // samples.
  constexpr float BIAS = 1024, START = has_alpha<CHANNELS> ? 0 : BIAS;
  u32 halves[GROUPS][2][2 * CHANNELS];
#pragma unroll
  for (int pair = 0; pair < 2; pair++) {
    float sums[GROUPS][CHANNELS][4];
#pragma unroll
    for (int i = 0; i < GROUPS * CHANNELS * 4; i++)
      sums[i / 4 / CHANNELS][i / 4 % CHANNELS][i % 4] = START;
#pragma unroll
    for (int k = 0; k < BLOCKS; k++) {
      const uint4 weights = band(k);
#pragma unroll
      for (int i = 0; i < GROUPS * CHANNELS; i++)
        multiply_add(sums[i / CHANNELS][i % CHANNELS], weights,
                     window[(oldest + k) % BAND].at[i / CHANNELS][i % CHANNELS][pair]);
    }
#pragma unroll
    for (int i = 0; i < GROUPS * 2; i++) {
      const int group = i / 2, row = i % 2;
      const auto biased = [&](int sample) {
        const int pixel = 2 * row + sample / CHANNELS;
        const float sum = sums[group][sample % CHANNELS][pixel], alpha = sums[group][CHANNELS - 1][pixel];
        if (!has_alpha<CHANNELS>)
          return sum;
        // Adding the bias rounds too, so the test is on what is stored. An alpha of 0 then has no colour.
        const bool is_clear = alpha + BIAS <= BIAS + 0.5f;
        return is_colour<CHANNELS>(sample)
                   ? fmaf(sum, reciprocal(is_clear ? INFINITY : colour_scale * alpha), BIAS)
                   : sum + BIAS;
      };
      u32(&own)[2 * CHANNELS] = halves[group][row];
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        const int half = pair * CHANNELS + c;
        own[half] = pack_halves(biased(2 * c), biased(2 * c + 1));
        if (half % 2)
          words[group][row][half / 2] = __byte_perm(own[half & ~1], own[half], 0x6420);
      }
    }
  }
}
