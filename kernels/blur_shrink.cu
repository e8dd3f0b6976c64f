// Shrinks by F along both axes with a cubic B-spline, into f32 cells. Cell j covers
// SPLINE_ORDER·F pixels from j·F + offset on; the offset is a multiple of 4.
#include "common/tile.cuh"

// A small integer's bits are also a subnormal float, the integer times 2⁻¹⁴⁹, and the card
// multiplies those at the full rate. That saves a sixth of this kernel's instructions. The vertical
// weights carry most of the way back, and the cells the rest.
constexpr float LIFT = 0x1p120f, SECOND_LIFT = 0x1p29f;

template <int C> INLINE void decode_as_subnormals(u32 bytes, float (&v)[4]) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    v[i] = __uint_as_float(__byte_perm(bytes, 0, 0x4440 + i));
    if (has_alpha<C> && is_colour<C>(i))
      v[i] *= sample_at<u8>(&bytes, i | (C - 1));
  }
}

template <int C, int F> INLINE void shrink(const ResampleArgs &args) {
  constexpr int TAPS = SPLINE_ORDER * F;
  constexpr int SPANS = TILE_RUN + SPLINE_ORDER - 1;
  // A thread of the horizontal pass makes the cells that start in TILE_RUN pixels.
  constexpr int CELLS = TILE_RUN / F;
  constexpr int REACH = round_up(TILE_RUN - F + TAPS, 4);

  __shared__ Tile tile;
  const int left = blockIdx.x % args.tiles_across * args.tile_width;
  const int top = blockIdx.x / args.tiles_across * TILE_RUN;
  const int width = min(args.tile_width, round_up(args.target.width - left, CELLS)) * F;

  prefetch_patch(args.source, args.source.width * C * sizeof(Sample),
                 (left * F + args.offset_x) * C * sizeof(Sample), TILE_SAMPLES * sizeof(Sample),
                 top * F + args.offset_y, SPANS * F);
  if (4 * threadIdx.x < (width - TILE_RUN + REACH) * C) {
    const QuadColumn<Sample, C> column(args.source, (left * F + args.offset_x) * C + 4 * threadIdx.x,
                                       args.edge);
    float sums[TILE_RUN][4] = {};
    // Rows F apart share their four weights, and always feed the same four sums.
    const auto add_phase = [&](int phase, const Quad<Sample>(&quads)[SPANS]) {
      with_coding<Sample>(args.coding, [&](Coding coding) {
        const bool subnormal = sizeof(Sample) == 1 && !coding.linear;
#pragma unroll
        for (int span = 0; span < SPANS; span++) {
          float input[4];
          subnormal ? decode_as_subnormals<C>(quads[span].words[0], input)
                    : decode<Sample, C>(quads[span], coding, input);
#pragma unroll
          for (int i = 0; i < 4 * SPLINE_ORDER; i++)
            if (const int k = i / 4, y = span - k; y >= 0 && y < TILE_RUN)
              sums[y][i % 4] =
                  fmaf(args.weights[k * F + phase] * (subnormal ? LIFT : 1.f), input[i % 4], sums[y][i % 4]);
        }
      });
    };
    column.template for_each_load<SPANS, LOADS_AHEAD>(top * F + args.offset_y, 1, F, F, add_phase);
    tile.write_column(column, sums);
  }
  __syncthreads();

  const int y = threadIdx.x % TILE_RUN;
  if (top + y >= args.target.height)
    return;
  for (int x = threadIdx.x - y; x < width; x += BLOCK_THREADS) {
    float sums[CELLS][C] = {};
#pragma unroll
    for (int offset = 0; offset < REACH; offset += 4) {
      float inputs[4][C];
      tile.read_pixels(x + offset, y, inputs);
#pragma unroll
      for (int i = 0; i < 4 * C; i++)
#pragma unroll
        for (int cell = 0; cell < CELLS; cell++) {
          const int tap = offset + i / C - cell * F;
          if (tap >= 0 && tap < TAPS)
            sums[cell][i % C] = fmaf(args.weights[tap], inputs[i / C][i % C], sums[cell][i % C]);
        }
    }
    u32 words[CELLS * C];
#pragma unroll
    for (int i = 0; i < CELLS * C; i++) {
      const float cell =
          sums[i / C][i % C] * (sizeof(Sample) == 1 && !args.coding.linear ? SECOND_LIFT : 1.f);
      words[i] = __float_as_uint(kept_finite<Sample>(cell));
    }
    store_run(row_of<f32>(args.target, top + y), (left * F + x) / TILE_RUN, args.target.width * C * 4, words);
  }
}

#define DEFINE_FACTOR(C, F)                                                                                  \
  KERNEL(2)                                                                                                  \
  blur_shrink_c##C##_f##F(const __grid_constant__ ResampleArgs args) { shrink<C, F>(args); }
#define DEFINE(C)                                                                                            \
  DEFINE_FACTOR(C, 2)                                                                                        \
  DEFINE_FACTOR(C, 4)                                                                                        \
  DEFINE_FACTOR(C, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
