// A blur of deep samples as two banded products on the tensor cores (sm_80 and later).
//
// A warp walks down a strip 16 pixels wide, 8 rows a step, and needs no barrier. The product along x
// leaves its sums in the registers as the product along y wants its operand. That one adds them to every
// run of 8 output rows within reach, and the oldest run is then complete.
// @samples u16 f16 f32
// @ptx 80
#include "convolution/segment.cuh"
#include "convolution/split_products.cuh"

// The steps by which a request to the L2 cache comes before its load.
constexpr int AHEAD_STEPS = 4;

INLINE float weight_at(const float *weights, int radius, int offset) {
  return abs(offset) <= radius ? weights[radius + offset] : 0;
}

template <int CHANNELS, int HALO> INLINE void blur_deep(const TileArgs &args) {
  constexpr int BLOCKS = 2 + HALO / 4, RUNS = 1 + HALO / 4, PAIR_BYTES = 2 * CHANNELS * sizeof(Sample);
  using P = Products<CHANNELS>;
  __shared__ uint4 band_x[BLOCKS][2][WARP_THREADS], band_y[RUNS][WARP_THREADS];
  __shared__ int2 edge_columns[BLOCKS][BLOCK_THREADS];
  const int warp = threadIdx.x / WARP_THREADS, g = lane() / 4, t = lane() % 4;
  const Segment segment = own_segment(args.tiles_across, args.segment_rows, TILE_RUN, args.target.height);
  const int left = (segment.strip * WARPS + warp) * MMA_SIDE, top = segment.top, bottom = segment.bottom;

  // The fragments are renumbered, so that lane (g, t) reads pixels 2t and 2t + 1 of row g, and stores
  // pixels 2g and 2g + 1 of rows 2t and 2t + 1.
  static_assert(BLOCKS <= WARPS);
  if (warp < BLOCKS) {
    const int offset = TILE_RUN * warp - HALO + 2 * t;
    const auto along_x = [&](int d) { return weight_at(args.weights_x, args.radius_x, offset - 2 * g + d); };
    const auto along_y = [&](int d) { return weight_at(args.weights_y, args.radius_y, offset - g + d); };
    P::weights_x({along_x(-1), along_x(0), along_x(1)}, args.coding, band_x[warp][0][lane()],
                 band_x[warp][1][lane()]);
    if (warp < RUNS)
      band_y[warp][lane()] = P::weights_y({along_y(0), along_y(1)});
  }
  __syncthreads();
  if (left >= args.target.width || top == bottom)
    return;

  const int first = left - HALO + 2 * t;
  const bool is_inside = left >= HALO && left + MMA_SIDE + HALO <= args.source.width;
#pragma unroll 1
  for (int b = 0; b < BLOCKS && !is_inside; b++)
    edge_columns[b][threadIdx.x] = {edge_index(first + TILE_RUN * b, args.source.width, args.edge),
                                    edge_index(first + TILE_RUN * b + 1, args.source.width, args.edge)};
  PixelPair<CHANNELS> inputs[BLOCKS] = {};
  const auto load = [&](int y) {
    const u32 ahead = y + g + AHEAD_STEPS * TILE_RUN, x = left + 4 * t;
    if (ahead < min(bottom + HALO, args.source.height) && x < args.source.width)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(
          __cvta_generic_to_global(&pixel_at<Sample, CHANNELS>(args.source, x, ahead))));
    const auto *row =
        &pixel_at<Sample, CHANNELS>(args.source, 0, edge_index(y + g, args.source.height, args.edge));
    if (is_inside) {
#pragma unroll
      for (int b = 0; b < BLOCKS; b++)
        load_run(row + first + TILE_RUN * b, 0, PAIR_BYTES, inputs[b].words);
    } else {
#pragma unroll
      for (int b = 0; b < BLOCKS; b++) {
        const int2 columns = edge_columns[b][threadIdx.x];
        inputs[b].pixels[0] = row[columns.x], inputs[b].pixels[1] = row[columns.y];
      }
    }
  };

  float4 runs[RUNS][CHANNELS] = {};
  FiniteWatch watch;
  load(top - HALO);
#pragma unroll 1
  for (int y = top - HALO; y < bottom + HALO; y += TILE_RUN) {
    // Keeps the compiler from holding the bands in registers.
    asm volatile("" ::: "memory");
    typename P::Across across;
    with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
      for (int b = 0; b < BLOCKS; b++)
        across.add(inputs[b], coding, band_x[b][0][lane()], band_x[b][1][lane()]);
    });
    load(y + TILE_RUN);

    typename P::Down down[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      const float4 sums = across.sums(c, args.coding);
      // Even a weight of zero passes on what is not finite, so one sum of each row will do.
      watch.see(sums.x + sums.y);
      down[c].set(sums);
    }
#pragma unroll
    for (int age = RUNS - 1; age >= 0; age--) {
      const uint4 weights = band_y[age][lane()];
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        runs[age][c] = down[c].added_to(age ? runs[max(age - 1, 0)][c] : float4{}, weights);
    }

#pragma unroll
    for (int row = 0; row < 2; row++) {
      const int own_y = y - HALO + 2 * t + row;
      if (own_y < top || own_y >= bottom)
        continue;
      float sums[8] = {};
#pragma unroll
      for (int c = 0; c < CHANNELS; c++) {
        const float4 &run = runs[RUNS - 1][c];
        sums[c] = (row ? run.y : run.x) * P::result_scale(c);
        sums[CHANNELS + c] = (row ? run.w : run.z) * P::result_scale(c);
      }
      PixelPair<CHANNELS> result;
#pragma unroll
      for (int q = 0; 2 * q < CHANNELS; q++)
        result.quads[q] = encode<Sample, CHANNELS>(sums + 4 * q, args.coding);
      store_run(row_of<u8>(args.target, own_y), left / 2 + g, args.target.width * PAIR_BYTES / 2,
                result.words);
    }
  }
  watch.report<Sample>(args.alarm);
}

// The sums and the loads in flight decide how many blocks have registers.
constexpr int resident_blocks(int channels, int halo) {
  const int registers = channels * (halo + 20) + (2 + halo / 4) * channels * sizeof(Sample) / 2;
  return registers <= 45 ? 3 : registers <= 100 ? 2 : 1;
}

#define DEFINE_HALO(CHANNELS, HALO)                                                                          \
  KERNEL(blur_deep_c##CHANNELS##_r##HALO, TileArgs, resident_blocks(CHANNELS, HALO)) {                       \
    blur_deep<CHANNELS, HALO>(args);                                                                         \
  }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_HALO(CHANNELS, 8) DEFINE_HALO(CHANNELS, 16) DEFINE_HALO(CHANNELS, 20) DEFINE_HALO(CHANNELS, 24)
FOR_EACH_CHANNEL_COUNT(DEFINE)
