// The shared-memory tile that lies between a vertical and a horizontal pass.
#pragma once
#include "common/access.cuh"
#include "convolution/abi.h"

// Whether a vertical pass keeps its next loads in flight. With f32 there are no registers for them.
constexpr bool LOADS_AHEAD = sizeof(Sample) < 4;

// The vertical pass writes a quad a thread along each row. The horizontal pass reads with eight
// neighbouring lanes on eight different rows; a 16-byte access is served eight lanes at a time,
// so one quad of padding a row puts each of them in banks of its own.
struct Tile {
  float4 quads[TILE_RUN][TILE_SAMPLES / 4 + 1];

  template <class T, int CHANNELS>
  INLINE void write_column(const QuadColumn<T, CHANNELS> &column, float (&sums)[TILE_RUN][4], u64 alarm) {
    FiniteWatch watch;
#pragma unroll
    for (float (&row)[4] : sums) {
      column.restore_order(row);
      watch.see((row[0] + row[1]) + (row[2] + row[3]));
    }
    watch.report<T>(alarm);
#pragma unroll
    for (int y = 0; y < TILE_RUN; y++)
      quads[y][threadIdx.x] = {kept_finite<T>(sums[y][0]), kept_finite<T>(sums[y][1]),
                               kept_finite<T>(sums[y][2]), kept_finite<T>(sums[y][3])};
  }

  // `PIXELS` pixels from `x` on; both are multiples of 4.
  template <int PIXELS, int CHANNELS>
  INLINE void read_pixels(int x, int y, float (&pixels)[PIXELS][CHANNELS]) const {
#pragma unroll
    for (int q = 0; q < PIXELS * CHANNELS / 4; q++) {
      const float4 quad = quads[y][x / 4 * CHANNELS + q];
      const float samples[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
      for (int i = 0; i < 4; i++)
        pixels[(4 * q + i) / CHANNELS][(4 * q + i) % CHANNELS] = samples[i];
    }
  }
};
