// One pass of an erosion or a dilation of a plane of values. `fminf` and `fmaxf` leave NaN out.
// @samples u8
#include "common/access.cuh"
#include "ops/morph/abi.h"

template <bool TAKES_LEAST> INLINE void extremes(const MorphArgs &args) {
  constexpr int ROWS = MORPH_TILE * MORPH_TILE / BLOCK_THREADS;
  const int across = (args.target.width + MORPH_TILE - 1) / MORPH_TILE;
  const int x = blockIdx.x % across * MORPH_TILE + threadIdx.x % MORPH_TILE;
  const int top = blockIdx.x / across * MORPH_TILE + threadIdx.x / MORPH_TILE * ROWS;
  if (x >= args.target.width || top >= args.target.height)
    return;
  const float *sources[ROWS];
  float results[ROWS];
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const int y = min(top + row, args.target.height - 1);
    sources[row] = row_of<f32>(args.source, y) + x;
    results[row] = args.accumulates ? row_of<f32>(args.target, y)[x] : nanf("");
  }
#pragma unroll 2
  for (int index = 0; index < args.count; index++) {
    const uint2 tap = reinterpret_cast<const uint2 *>(args.taps)[index];
    const u64 offset = static_cast<u64>(tap.y) * (args.source.pitch / sizeof(float)) + tap.x;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const float value = sources[row][offset];
      results[row] = TAKES_LEAST ? fminf(results[row], value) : fmaxf(results[row], value);
    }
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    if (top + row < args.target.height)
      row_of<f32>(args.target, top + row)[x] = results[row];
}

KERNEL(morph, MorphArgs, 6) { args.takes_least ? extremes<true>(args) : extremes<false>(args); }
