// A blur of deep samples as two banded products on the tensor cores (sm_80 and later). TF32 has a float's
// range and 11 of its bits, so each operand is a high and a low part, and three products give 21 bits.
//
// A warp walks down a strip 16 pixels wide, 8 rows a step, and needs no barrier. The product along x
// leaves its sums in the registers as the product along y wants its operand. That one adds them to every
// run of 8 output rows within reach, and the oldest run is then complete.
#include "blur/segment.cuh"
#include "blur/tensor.cuh"
#include "common/one_pixel.cuh"

constexpr int WARPS = BLOCK_THREADS / WARP_THREADS;
// The steps by which a request to the L2 cache comes before its load.
constexpr int AHEAD_STEPS = 4;

// D = A · B + C, for A of 16×8 and B of 8×8. The tensor cores ignore an operand's low 13 bits.
INLINE float4 product(float4 a, float2 b, float4 c) {
  const auto bits = [](float value) { return __float_as_uint(value); };
  float4 d;
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%10,%11,%12,%13};"
      : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w)
      : "r"(bits(a.x)), "r"(bits(a.y)), "r"(bits(a.z)), "r"(bits(a.w)), "r"(bits(b.x)), "r"(bits(b.y)),
        "f"(c.x), "f"(c.y), "f"(c.z), "f"(c.w));
  return d;
}

constexpr u32 HIGH_BITS = 0xffffe000;
INLINE float low_part(float value) { return value - __uint_as_float(__float_as_uint(value) & HIGH_BITS); }

// A weight's high part is rounded to nearest, so that the product of two low parts, which is left out, has no
// bias.
INLINE float2 weight_parts(const float *weights, int radius, int offset) {
  const float weight = abs(offset) <= radius ? weights[radius + offset] : 0;
  const float high = __uint_as_float((__float_as_uint(weight) + 0x1000) & HIGH_BITS);
  return {high, weight - high};
}

// Two neighbouring pixels, padded to whole quads.
template <int CHANNELS> union PixelPair {
  Quad<Sample> quads[(CHANNELS + 1) / 2];
  u32 words[CHANNELS * sizeof(Sample) / 2];
  Stored<Sample, CHANNELS> pixels[2];
};

template <int CHANNELS, int HALO> INLINE void blur_tf32(const TileArgs &args) {
  constexpr int BLOCKS = 2 + HALO / 4, RUNS = 1 + HALO / 4, PAIR_BYTES = 2 * CHANNELS * sizeof(Sample);
  __shared__ float4 band_x[BLOCKS][2][WARP_THREADS], band_y[RUNS][WARP_THREADS];
  __shared__ int2 edge_columns[BLOCKS][BLOCK_THREADS];
  const int warp = threadIdx.x / WARP_THREADS, g = lane() / 4, t = lane() % 4;
  const Segment segment = own_segment(args.tiles_across, args.segment_rows, TILE_RUN, args.target.height);
  const int left = (segment.strip * WARPS + warp) * MMA_SIDE, top = segment.top, bottom = segment.bottom;

  // The fragments are renumbered, so that lane (g, t) reads pixels 2t and 2t + 1 of row g, and stores
  // pixels 2g and 2g + 1 of rows 2t and 2t + 1.
  static_assert(BLOCKS <= WARPS);
  if (warp < BLOCKS) {
    const int offset = TILE_RUN * warp - HALO + 2 * t;
    const auto along_x = [&](int d) {
      return weight_parts(args.weights_x, args.radius_x, offset - 2 * g + d);
    };
    const auto along_y = [&](int d) { return weight_parts(args.weights_y, args.radius_y, offset - g + d); };
    const float2 before = along_x(-1), own = along_x(0), after = along_x(1), upper = along_y(0),
                 lower = along_y(1);
    band_x[warp][0][lane()] = {own.x, before.x, after.x, own.x};
    band_x[warp][1][lane()] = {own.y, before.y, after.y, own.y};
    if (warp < RUNS)
      band_y[warp][lane()] = {upper.x, lower.x, upper.y, lower.y};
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
  load(top - HALO);
#pragma unroll 1
  for (int y = top - HALO; y < bottom + HALO; y += TILE_RUN) {
    // Keeps the compiler from holding the bands in registers.
    asm volatile("" ::: "memory");
    float4 large[CHANNELS] = {}, small[CHANNELS] = {};
    with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
      for (int b = 0; b < BLOCKS; b++) {
        float v[2][4];
#pragma unroll
        for (int q = 0; 2 * q < CHANNELS; q++)
          decode<Sample, CHANNELS>(inputs[b].quads[q], coding, v[q]);
        const float4 high = band_x[b][0][lane()], low = band_x[b][1][lane()];
#pragma unroll
        for (int c = 0; c < CHANNELS; c++) {
          const float2 pair = {v[0][c], v[(CHANNELS + c) / 4][(CHANNELS + c) % 4]};
          large[c] = product(high, pair, large[c]);
          small[c] = product(low, pair, small[c]);
          // A half float fits its high part, unless alpha has weighted it.
          if (!std::is_same_v<Sample, f16> || (has_alpha<CHANNELS> && is_colour<CHANNELS>(c)))
            small[c] = product(high, {low_part(pair.x), low_part(pair.y)}, small[c]);
        }
      }
    });
    load(y + TILE_RUN);

    float4 highs[CHANNELS], lows[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++) {
      const auto sum = [](float a, float b) { return kept_finite<Sample>(a + b); };
      highs[c] = {sum(large[c].x, small[c].x), sum(large[c].z, small[c].z), sum(large[c].y, small[c].y),
                  sum(large[c].w, small[c].w)};
      lows[c] = {low_part(highs[c].x), low_part(highs[c].y), low_part(highs[c].z), low_part(highs[c].w)};
    }
#pragma unroll
    for (int age = RUNS - 1; age >= 0; age--) {
      const float4 weights = band_y[age][lane()];
      const float2 high = {weights.x, weights.y}, low = {weights.z, weights.w};
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        runs[age][c] = product(
            highs[c], high,
            product(highs[c], low, product(lows[c], high, age ? runs[max(age - 1, 0)][c] : float4{})));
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
        sums[c] = row ? run.y : run.x, sums[CHANNELS + c] = row ? run.w : run.z;
      }
      PixelPair<CHANNELS> result;
#pragma unroll
      for (int q = 0; 2 * q < CHANNELS; q++)
        result.quads[q] = encode<Sample, CHANNELS>(sums + 4 * q, args.coding);
      store_run(row_of<u8>(args.target, own_y), left / 2 + g, args.target.width * PAIR_BYTES / 2,
                result.words);
    }
  }
}

// The sums and the loads in flight decide how many blocks have registers.
constexpr int resident_blocks(int channels, int halo) {
  const int registers = channels * (halo + 20) + (2 + halo / 4) * channels * sizeof(Sample) / 2;
  return registers <= 45 ? 3 : registers <= 100 ? 2 : 1;
}

#define DEFINE_HALO(CHANNELS, HALO)                                                                          \
  KERNEL(resident_blocks(CHANNELS, HALO))                                                                    \
  blur_tf32_c##CHANNELS##_r##HALO(const __grid_constant__ TileArgs args) { blur_tf32<CHANNELS, HALO>(args); }
#define DEFINE(CHANNELS) DEFINE_HALO(CHANNELS, 8) DEFINE_HALO(CHANNELS, 16) DEFINE_HALO(CHANNELS, 24)
FOR_EACH_CHANNEL_COUNT(DEFINE)
