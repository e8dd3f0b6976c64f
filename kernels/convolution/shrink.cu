// Shrinks by FACTOR along both axes with a cubic B-spline, into f32 cells, for any sample type.
#include "convolution/shrink.cuh"

// A small integer's bits are also a subnormal float, the integer times 2⁻¹⁴⁹, and the GPU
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
  // A block makes one tile, for which it reads this many runs of FACTOR rows.
  constexpr int SPANS = TILE_RUN + SPLINE_ORDER - 1;
  __shared__ Tile tile;
  const ShrinkBlock<CHANNELS, FACTOR> block(args);
  prefetch_patch(args.source, args.source.width * CHANNELS * sizeof(Sample),
                 block.first_sample() * sizeof(Sample), TILE_SAMPLES * sizeof(Sample), block.first_row(),
                 SPANS * FACTOR);
  if (4 * threadIdx.x < block.samples()) {
    const QuadColumn<Sample, CHANNELS> column(args.source, block.first_sample() + 4 * threadIdx.x, args.edge);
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
    column.template for_each_load<SPANS, LOADS_AHEAD>(block.first_row(), 1, FACTOR, FACTOR, add_phase);
    tile.write_column(column, sums, args.alarm);
  }
  __syncthreads();
  block.shrink_rows(tile, block.top, sizeof(Sample) == 1 && !args.coding.linear ? SECOND_LIFT : 1.f);
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(blur_shrink_c##CHANNELS##_f##FACTOR, ResampleArgs, 2) { shrink<CHANNELS, FACTOR>(args); }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 2)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
