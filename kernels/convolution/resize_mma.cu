// Resizes bytes as resize.cu does, with the pass along y on the tensor cores (sm_80 and later).
// @samples u8
// @ptx 80
#include "convolution/byte_columns.cuh"
#include "convolution/resize.cuh"

template <int CHANNELS> INLINE void resize(const ResizeArgs &args) {
  resize_tile<CHANNELS, TILE_RUN, CHUNK_BYTES>(args, [&](int group, int first, int end,
                                                         Rows<TILE_RUN> &sums) {
    if (first + threadIdx.x / WARP_THREADS * WARP_THREADS * 4 >= end)
      return;
    const int top = reinterpret_cast<const int *>(args.row_starts)[group], steps = args.row_taps / MMA_SIDE;
    prefetch_patch(args.source, end, first, TILE_SAMPLES, top, min(args.row_taps, 128));
    // Each lane's weights for a step, as a high and a low part.
    const Vector<4> *weights = reinterpret_cast<const Vector<4> *>(args.row_weights) +
                               static_cast<u64>(group) * steps * WARP_THREADS;
    ByteColumns<CHANNELS> columns;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
      u32 rows[4][CHUNK_WORDS];
#pragma unroll
      for (int j = 0; j < 4; j++)
        load_run(
            row_of<u8>(args.source, min(top + MMA_SIDE * step + 4 * j + lane() % 4, args.source.height - 1)),
            (first + own_chunk()) / CHUNK_BYTES, end, rows[j]);
      const auto [parts] = weights[step * WARP_THREADS + lane()];
      const u32 both[2][2] = {{parts[0], parts[1]}, {parts[2], parts[3]}};
      columns.add(rows, both);
    }
    columns.take(0, sums);
    columns.take(1, sums);
  });
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(resize_mma_c##CHANNELS, ResizeArgs, 3) { resize<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
