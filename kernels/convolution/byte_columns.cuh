// Weighted sums down columns of bytes, for 8 output rows at once, on the tensor cores (sm_80 and later).
//
// The product's rows are samples, its inner side is 16 image rows, and its columns are the output rows.
// Lane (g, t) loads the gth 16 bytes of its warp's 128 from image rows t, t + 4, t + 8 and t + 12. It holds
// their f16 weights, times MMA_ROW_SCALE, for output row g / 2 + g % 2 * 4; in that order the lanes that
// store together use different banks.
#pragma once
#include "convolution/tensor.cuh"

constexpr int CHUNK_BYTES = 16, CHUNK_WORDS = 4;
static_assert(TILE_RUN == 8 && BLOCK_THREADS / 4 * CHUNK_BYTES == TILE_SAMPLES);

// Returns where this lane's bytes start in the block's.
INLINE int own_chunk() { return threadIdx.x / 4 * CHUNK_BYTES; }

template <int CHANNELS> class ByteColumns {
  float sums[CHUNK_WORDS][2][4] = {};

public:
  // A weight may come in several parts, if one f16 does not hold it.
  template <int PARTS> INLINE void add(const u32 (&rows)[4][CHUNK_WORDS], const u32 (&weights)[PARTS][2]) {
#pragma unroll
    for (int w = 0; w < CHUNK_WORDS; w++) {
      u32 operands[4][2];
#pragma unroll
      for (int pair = 0; pair < 2; pair++) {
#pragma unroll
        for (int i = 0; i < 4; i += 2) {
          const u32 both = __byte_perm(rows[2 * pair][w], rows[2 * pair + 1][w], i ? 0x7632 : 0x5410);
          operands[i][pair] = both & 0x00ff00ff, operands[i + 1][pair] = __byte_perm(both, 0, 0x4341);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
          if (has_alpha<CHANNELS> && is_colour<CHANNELS>(i))
            operands[i][pair] = times_alpha(operands[i][pair], operands[i | (CHANNELS - 1)][pair]);
      }
#pragma unroll
      for (int part = 0; part < PARTS; part++)
#pragma unroll
        for (int i = 0; i < 4; i += 2)
          multiply_add(sums[w][i / 2],
                       {operands[i][0], operands[i + 1][0], operands[i][1], operands[i + 1][1]},
                       weights[part]);
    }
  }

  // Stores the sums of one half of the output rows, in the samples' own scale, and starts them afresh.
  INLINE void take(int half, float4 (&rows)[TILE_RUN][TILE_SAMPLES / 4 + 1]) {
#pragma unroll
    for (int w = 0; w < CHUNK_WORDS; w++) {
      float values[4];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        float &sum = sums[w][i / 2][i % 2 * 2 + half];
        values[i] =
            sum * ((has_alpha<CHANNELS> && is_colour<CHANNELS>(i) ? 0x1p19f : 0x1p24f) / MMA_ROW_SCALE);
        sum = 0;
      }
      rows[lane() % 4 + half * 4][own_chunk() / 4 + w] = {values[0], values[1], values[2], values[3]};
    }
  }
};
