// Shrinks by FACTOR along both axes with a cubic B-spline, into f32 cells. Cell j covers
// SPLINE_ORDER·FACTOR pixels from j·FACTOR + offset on; the offset is a multiple of 4.
#include "common/tile.cuh"

// A small integer's bits are also a subnormal float, the integer times 2⁻¹⁴⁹, and the card
// multiplies those at the full rate. That saves a sixth of this kernel's instructions. The vertical
// weights carry most of the way back, and the cells the rest.
constexpr float LIFT = 0x1p120f, SECOND_LIFT = 0x1p29f;

template <int CHANNELS> INLINE void decode_as_subnormals(u32 bytes, float (&v)[4]) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i] = __uint_as_float(__byte_perm(bytes, 0, 0x4440 + i));
    if (has_alpha<CHANNELS> && is_colour<CHANNELS>(i))
      v[i] *= sample_at<u8>(&bytes, i | (CHANNELS - 1));
  }
}

template <int CHANNELS, int FACTOR> INLINE void shrink(const ResampleArgs &args) {
  constexpr int TAPS = SPLINE_ORDER * FACTOR;
  constexpr int SPANS = TILE_RUN + SPLINE_ORDER - 1;
  // A thread of the horizontal pass makes the cells that start in TILE_RUN pixels.
  constexpr int CELLS = TILE_RUN / FACTOR;
  constexpr int REACH = round_up(TILE_RUN - FACTOR + TAPS, 4);

  __shared__ Tile tile;
  const int left = blockIdx.x % args.tiles_across * args.tile_width;
  const int top = blockIdx.x / args.tiles_across * TILE_RUN;
  const int width = min(args.tile_width, round_up(args.target.width - left, CELLS)) * FACTOR;

  prefetch_patch(args.source, args.source.width * CHANNELS * sizeof(Sample),
                 (left * FACTOR + args.offset_x) * CHANNELS * sizeof(Sample), TILE_SAMPLES * sizeof(Sample),
                 top * FACTOR + args.offset_y, SPANS * FACTOR);
  if (4 * threadIdx.x < (width - TILE_RUN + REACH) * CHANNELS) {
    const QuadColumn<Sample, CHANNELS> column(
        args.source, (left * FACTOR + args.offset_x) * CHANNELS + 4 * threadIdx.x, args.edge);
    float sums[TILE_RUN][4] = {};
    // Rows FACTOR apart share their four weights, and always feed the same four sums.
    const auto add_phase = [&](int phase, const Quad<Sample>(&quads)[SPANS]) {
      with_coding<Sample>(args.coding, [&](Coding coding) {
        const bool subnormal = sizeof(Sample) == 1 && !coding.linear;
#pragma unroll
        for (int span = 0; span < SPANS; span++) {
          float input[4];
          subnormal ? decode_as_subnormals<CHANNELS>(quads[span].words[0], input)
                    : decode<Sample, CHANNELS>(quads[span], coding, input);
#pragma unroll
          for (int i = 0; i < 4 * SPLINE_ORDER; i++)
            if (const int k = i / 4, y = span - k; y >= 0 && y < TILE_RUN)
              sums[y][i % 4] = fmaf(args.weights[k * FACTOR + phase] * (subnormal ? LIFT : 1.f), input[i % 4],
                                    sums[y][i % 4]);
        }
      });
    };
    column.template for_each_load<SPANS, LOADS_AHEAD>(top * FACTOR + args.offset_y, 1, FACTOR, FACTOR,
                                                      add_phase);
    tile.write_column(column, sums);
  }
  __syncthreads();

  const int y = threadIdx.x % TILE_RUN;
  if (top + y >= args.target.height)
    return;
  for (int x = threadIdx.x - y; x < width; x += BLOCK_THREADS) {
    float sums[CELLS][CHANNELS] = {};
#pragma unroll
    for (int offset = 0; offset < REACH; offset += 4) {
      float inputs[4][CHANNELS];
      tile.read_pixels(x + offset, y, inputs);
#pragma unroll
      for (int i = 0; i < 4 * CHANNELS; i++)
#pragma unroll
        for (int cell = 0; cell < CELLS; cell++) {
          const int tap = offset + i / CHANNELS - cell * FACTOR;
          if (tap >= 0 && tap < TAPS)
            sums[cell][i % CHANNELS] =
                fmaf(args.weights[tap], inputs[i / CHANNELS][i % CHANNELS], sums[cell][i % CHANNELS]);
        }
    }
    u32 words[CELLS * CHANNELS];
#pragma unroll
    for (int i = 0; i < CELLS * CHANNELS; i++) {
      const float cell =
          sums[i / CHANNELS][i % CHANNELS] * (sizeof(Sample) == 1 && !args.coding.linear ? SECOND_LIFT : 1.f);
      words[i] = __float_as_uint(kept_finite<Sample>(cell));
    }
    store_run(row_of<f32>(args.target, top + y), (left * FACTOR + x) / TILE_RUN,
              args.target.width * CHANNELS * 4, words);
  }
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(2)                                                                                                  \
  blur_shrink_c##CHANNELS##_f##FACTOR(const __grid_constant__ ResampleArgs args) {                           \
    shrink<CHANNELS, FACTOR>(args);                                                                          \
  }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 2)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
