// Both passes of a separable blur in one kernel, for any sample type and small radii.
#include "convolution/tile.cuh"

// Adds what inputs 0..TILE_RUN give to outputs 0..TILE_RUN, for offsets FIRST..=LAST from `weights`.
template <int FIRST, int LAST, int N>
INLINE void accumulate(const float *weights, const float (&inputs)[TILE_RUN][N], float (&sums)[TILE_RUN][N]) {
#pragma unroll
  for (int in = 0; in < TILE_RUN; in++)
#pragma unroll
    for (int out = 0; out < TILE_RUN; out++)
#pragma unroll
      for (int i = 0; i < N; i++)
        if (in - out >= FIRST && in - out <= LAST)
          sums[out][i] = fmaf(weights[in - out], inputs[in][i], sums[out][i]);
}

// Adds the run of inputs that starts `offset` taps in, so that each input is read once for TILE_RUN
// outputs. The first and last runs reach only a triangle of them, and no product is wasted.
template <int N>
INLINE void add_run(const float *weights, int radius, int offset, const float (&inputs)[TILE_RUN][N],
                    float (&sums)[TILE_RUN][N]) {
  if (offset == 0)
    accumulate<0, TILE_RUN>(weights, inputs, sums);
  else if (offset == 2 * radius)
    accumulate<-TILE_RUN, 0>(weights + offset, inputs, sums);
  else
    accumulate<-TILE_RUN, TILE_RUN>(weights + offset, inputs, sums);
}

template <int CHANNELS> INLINE void blur_tile(const TileArgs &args) {
  __shared__ Tile tile;
  // From the bottom up: after a shrink, the last rows are the ones still in the L2 cache.
  const u32 index = blocks_of(args) - 1 - blockIdx.x;
  const int left = index % args.tiles_across * args.tile_width;
  const int top = index / args.tiles_across * TILE_RUN;
  const int width = min(args.tile_width, round_up(args.target.width - left, TILE_RUN));

  prefetch_patch(args.source, args.source.width * CHANNELS * sizeof(Sample),
                 (left - args.radius_x) * CHANNELS * sizeof(Sample), TILE_SAMPLES * sizeof(Sample),
                 top + args.radius_y, TILE_RUN);
  if (4 * threadIdx.x < (width + 2 * args.radius_x) * CHANNELS) {
    const QuadColumn<Sample, CHANNELS> column(args.source,
                                              (left - args.radius_x) * CHANNELS + 4 * threadIdx.x, args.edge);
    float sums[TILE_RUN][4] = {};
    const auto add_rows = [&](int run, const Quad<Sample>(&quads)[TILE_RUN]) {
      float inputs[TILE_RUN][4];
      with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
        for (int y = 0; y < TILE_RUN; y++)
          decode<Sample, CHANNELS>(quads[y], coding, inputs[y]);
      });
      add_run(args.weights_y, args.radius_y, run * TILE_RUN, inputs, sums);
    };
    const int runs = 2 * args.radius_y / TILE_RUN + 1;
    column.template for_each_load<TILE_RUN, LOADS_AHEAD>(top - args.radius_y, TILE_RUN, runs, 1, add_rows);
    tile.write_column(column, sums, args.alarm);
  }
  __syncthreads();

  const int y = threadIdx.x % TILE_RUN;
  if (top + y >= args.target.height)
    return;
  for (int x = threadIdx.x - y; x < width; x += BLOCK_THREADS) {
    float sums[TILE_RUN][CHANNELS] = {};
#pragma unroll 1
    for (int offset = 0; offset <= 2 * args.radius_x; offset += TILE_RUN) {
      float inputs[TILE_RUN][CHANNELS];
      tile.read_pixels(x + offset, y, inputs);
      add_run(args.weights_x, args.radius_x, offset, inputs, sums);
    }

    u32 words[TILE_RUN * CHANNELS * sizeof(Sample) / 4];
    pack_run<Sample>(sums[0], words,
                     [&](const float *quad) { return encode<Sample, CHANNELS>(quad, args.coding); });
    store_run(row_of<Sample>(args.target, top + y), (left + x) / TILE_RUN,
              args.target.width * CHANNELS * sizeof(Sample), words);
  }
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(blur_tile_c##CHANNELS, TileArgs, 2) { blur_tile<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
