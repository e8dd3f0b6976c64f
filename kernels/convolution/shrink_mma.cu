// Shrinks bytes as shrink.cu does, with the pass along y on the tensor cores (sm_80 and later). It takes
// the edge rules of clamping and of zeros.
//
// A block walks down a strip, and reads each row once. Every span of 4·FACTOR rows completes four rows of
// cells and begins the next four, so the two halves of the sums take turns.
// @samples u8
// @ptx 80
#include "convolution/byte_columns.cuh"
#include "convolution/shrink.cuh"

static_assert(SPLINE_MAX_TAPS == WARP_THREADS && 2 * SPLINE_ORDER == TILE_RUN);

// This lane's bytes of the strip's rows, 16 rows at a time.
class RowReader {
  const ResampleArgs &args;
  const Plane column;
  const int end;
  int next;

public:
  // Outside the image any bytes will do, since `extend` replaces their sums.
  INLINE RowReader(const ResampleArgs &args, int byte, int row_bytes, int first, int end)
      : args(args),
        column{args.source.address + (static_cast<u32>(byte) < row_bytes ? byte : 0), args.source.pitch},
        end(end), next(first) {}

  INLINE void read(u32 (&rows)[4][CHUNK_WORDS]) {
    const int first = next + lane() % 4, height = args.source.height;
    if (next >= 0 && next + MMA_SIDE <= min(height, end)) {
#pragma unroll
      for (int j = 0; j < 4; j++)
        load_run(row_of<u8>(column, first + 4 * j), 0, CHUNK_BYTES, rows[j]);
    } else if (next < end) {
#pragma unroll
      for (int j = 0; j < 4; j++) {
        const int y = first + 4 * j, nearest = min(max(y, 0), height - 1);
        load_run(row_of<u8>(column, nearest), 0, y == nearest || args.edge == EDGE_CLAMP ? CHUNK_BYTES : 0,
                 rows[j]);
      }
    }
    next += MMA_SIDE;
  }
};

// Gives this lane's weights for 16 rows of a span, from `first_row` on, while `half` of the sums is the
// older.
template <int FACTOR> INLINE void span_weights(u32 spline, int half, int first_row, u32 (&weights)[2]) {
  const int g = lane() / 4, cell = g / 2 + (g % 2 == half ? 0 : SPLINE_ORDER);
#pragma unroll
  for (int j = 0; j < 4; j++) {
    const u32 tap = first_row + 4 * j + lane() % 4 + (SPLINE_ORDER - 1 - cell) * FACTOR;
    const u32 weight = __shfl_sync(WHOLE_WARP, spline, tap);
    weights[j / 2] |= (tap < SPLINE_ORDER * FACTOR ? weight : 0) << j % 2 * 16;
  }
}

// Fills the tile's columns beyond the image. The host sees to it that the nearest column is in the tile.
template <int CHANNELS, int FACTOR>
INLINE void extend(const ShrinkBlock<CHANNELS, FACTOR> &block, Tile &tile) {
  const int start = -block.first_sample(), end = start + block.args.source.width * CHANNELS;
  if (start <= 0 && end >= block.samples())
    return;
  float *row = reinterpret_cast<float *>(tile.quads[threadIdx.x / WARP_THREADS]);
  const auto fill = [&](int first, int last, int nearest) {
#pragma unroll 1
    for (int i = first + lane(); i < last; i += WARP_THREADS)
      row[i] = block.args.edge == EDGE_ZERO ? 0 : row[nearest + i % CHANNELS];
  };
  fill(0, start, start);
  fill(end, block.samples(), end - CHANNELS);
  __syncthreads();
}

template <int CHANNELS, int FACTOR> INLINE void shrink(const ResampleArgs &args) {
  constexpr int SPAN_READS = SPLINE_ORDER * FACTOR / MMA_SIDE;
  __shared__ Tile tile;
  const ShrinkBlock<CHANNELS, FACTOR> block(args);
  RowReader reader(args, block.first_sample() + own_chunk(), args.source.width * CHANNELS,
                   block.first_row() - FACTOR,
                   block.first_row() + (block.bottom - block.top + SPLINE_ORDER - 1) * FACTOR);
  // Two reads are always in flight, also during the pass along x.
  u32 rows[2][4][CHUNK_WORDS] = {};
  reader.read(rows[SPAN_READS % 2]);
  reader.read(rows[(SPAN_READS + 1) % 2]);

  // The spline's weights are whole multiples of 2⁻¹⁴, and so f16 holds them exactly.
  const u32 spline = __half_as_ushort(__float2half_rn(args.weights[lane()] * MMA_ROW_SCALE));
  u32 weights[2 * SPAN_READS][1][2] = {};
#pragma unroll
  for (int i = 0; i < 2 * SPAN_READS; i++)
    span_weights<FACTOR>(spline, i / SPAN_READS, i % SPAN_READS * MMA_SIDE, weights[i][0]);

  ByteColumns<CHANNELS> columns;
  // The first turn only begins the first four rows.
#pragma unroll 1
  for (int top = block.top - TILE_RUN; top < block.bottom; top += TILE_RUN) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      if (half == 0 && top < block.top)
        continue;
#pragma unroll
      for (int i = half * SPAN_READS; i < (half + 1) * SPAN_READS; i++) {
        columns.add(rows[i % 2], weights[i]);
        reader.read(rows[i % 2]);
      }
      if (half == 0)
        __syncthreads();
      columns.take(half, tile.quads);
    }
    if (top < block.top)
      continue;
    __syncthreads();
    extend(block, tile);
    block.shrink_rows(tile, top, 1);
  }
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(shrink_mma_c##CHANNELS##_f##FACTOR, ResampleArgs, 2) { shrink<CHANNELS, FACTOR>(args); }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
