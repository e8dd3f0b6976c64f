// Shrinks bytes as shrink.cu does, with the pass along y on the tensor cores (sm_80 and later). It takes
// the edge rules of clamping and of zeros.
#include "blur/byte_columns.cuh"
#include "blur/shrink.cuh"

static_assert(SPLINE_MAX_TAPS == WARP_THREADS);

template <int CHANNELS, int FACTOR>
INLINE void shrink_columns(const ShrinkBlock<CHANNELS, FACTOR> &block, Tile &tile) {
  constexpr int ROWS = ShrinkBlock<CHANNELS, FACTOR>::SPANS * FACTOR,
                STEPS = (ROWS + MMA_SIDE - 1) / MMA_SIDE;
  const Plane &source = block.args.source;
  const int g = lane() / 4, t = lane() % 4, byte = block.first_sample() + own_chunk();
  const bool is_inside = static_cast<u32>(byte) < source.width * CHANNELS;
  // The spline's weights are whole multiples of 2⁻¹⁴, and so f16 holds them exactly.
  const u32 own_weight = __half_as_ushort(__float2half_rn(block.args.weights[lane()] * MMA_ROW_SCALE));

  ByteColumns<CHANNELS> columns;
#pragma unroll
  for (int step = 0; step < STEPS; step++) {
    u32 rows[4][CHUNK_WORDS] = {}, weights[1][2] = {};
#pragma unroll
    for (int j = 0; j < 4 && MMA_SIDE * step + 4 * j < ROWS; j++) {
      const int row = MMA_SIDE * step + 4 * j + t, y = block.first_row() + row,
                nearest = min(max(y, 0), source.height - 1);
      if (is_inside && (y == nearest || block.args.edge == EDGE_CLAMP))
        load_run(row_of<u8>(source, nearest) + byte, 0, CHUNK_BYTES, rows[j]);
      const u32 tap = row - (g / 2 + g % 2 * 4) * FACTOR, weight = __shfl_sync(WHOLE_WARP, own_weight, tap);
      weights[0][j / 2] |= (tap < block.TAPS ? weight : 0) << j % 2 * 16;
    }
    columns.add(rows, weights);
  }
  columns.store(tile.quads);
}

// Fills the tile's columns beyond the image. The host sees to it that the nearest column is in the tile.
template <int CHANNELS, int FACTOR>
INLINE void extend(const ShrinkBlock<CHANNELS, FACTOR> &block, Tile &tile) {
  const int start = -block.first_sample(), end = start + block.args.source.width * CHANNELS;
  if (start <= 0 && end >= block.samples())
    return;
  float *row = reinterpret_cast<float *>(tile.quads[threadIdx.x / WARP_THREADS]);
  for (int i = lane(); i < block.samples(); i += WARP_THREADS)
    if (i < start || i >= end)
      row[i] = block.args.edge == EDGE_ZERO ? 0 : row[(i < start ? start : end - CHANNELS) + i % CHANNELS];
  __syncthreads();
}

template <int CHANNELS, int FACTOR> INLINE void shrink(const ResampleArgs &args) {
  __shared__ Tile tile;
  const ShrinkBlock<CHANNELS, FACTOR> block(args);
  block.prefetch();
  if (threadIdx.x / WARP_THREADS * WARP_THREADS * 4 < block.samples())
    shrink_columns(block, tile);
  __syncthreads();
  extend(block, tile);
  block.shrink_rows(tile, 1);
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(FACTOR == 4 ? 3 : 2)                                                                                \
  shrink_mma_c##CHANNELS##_f##FACTOR(const __grid_constant__ ResampleArgs args) {                            \
    shrink<CHANNELS, FACTOR>(args);                                                                          \
  }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
