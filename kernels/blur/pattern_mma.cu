// Discs and lines on bytes, on the tensor cores (sm_80 and later). `pattern_extend` decodes a band of rows to
// f16 and extends it by the edge rule. Each row of the pattern is then a banded product with a row of that.
//
// The product's rows are 16 neighbouring pixels, its inner side is a slab of 16 inputs, and its columns are 8
// such tiles side by side. The fragments are renumbered, so that lane (g, t) loads inputs 4t to 4t + 3 of
// tile g, and makes pixels 2g and 2g + 1 of tiles 2t and 2t + 1.
// @samples u8
// @ptx 80
#include "blur/highlights.cuh"
#include "convolution/tensor.cuh"

// This keeps brightened colours, times their alpha, within the range of f16.
INLINE float headroom(const PatternArgs &args) { return exp2f(ceilf(log2f(args.highlights.gain))); }

// A thread makes four pixels. Each channel has a row of its own.
template <int CHANNELS> INLINE void extend(const PatternArgs &args) {
  const Position at = flat_position(args.extended.width / 4);
  if (at.y * CHANNELS >= args.extended.height)
    return;
  const int y = edge_index(args.top + at.y - args.reach, args.source.height, args.edge);
  float v[4][4];
  with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int x = edge_index(4 * at.x + i - args.reach, args.source.width, args.edge);
      load_pixel<Sample, CHANNELS>(args.source, x, y, coding, v[i]);
    }
  });
  if (args.highlights.gain > 1) {
    const float scale = 1 / headroom(args);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      brighten<CHANNELS>(args.highlights, 1, v[i]);
#pragma unroll
      for (float &sample : v[i])
        sample *= scale;
    }
  }
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    row_of<uint2>(args.extended, at.y * CHANNELS + c)[at.x] = {pack_halves(v[0][c], v[1][c]),
                                                               pack_halves(v[2][c], v[3][c])};
}

// A warp makes PATTERN_RUN rows, so that each row that it loads serves that many products.
template <int CHANNELS> INLINE void sum(const PatternArgs &args) {
  // The rows in use, and enough in flight to hide the latency of the L2 cache.
  constexpr int AHEAD = CHANNELS == 1   ? PATTERN_MOST_AHEAD
                        : CHANNELS == 2 ? 6
                                        : 3,
                RING = PATTERN_RUN + AHEAD;
  const int across = (args.target.width + PATTERN_WIDTH - 1) / PATTERN_WIDTH;
  const int left = blockIdx.x % across * PATTERN_WIDTH;
  const int top = (blockIdx.x / across * WARPS + threadIdx.x / WARP_THREADS) * PATTERN_RUN;
  const int g = lane() / 4, t = lane() % 4;
  if (top >= args.target.height)
    return;

  float sums[PATTERN_RUN][CHANNELS][4] = {};
#pragma unroll 1
  for (int index = 0; index < args.slab_count; index++) {
    const PatternSlab slab = reinterpret_cast<const PatternSlab *>(args.slabs)[index];
    const u8 *input = row_of<u8>(args.extended, (top + slab.first_row) * CHANNELS) +
                      sizeof(f16) * (left + MMA_SIDE * index + 4 * lane());
    const auto load_inputs = [&](uint2(&row)[CHANNELS]) {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++, input += args.extended.pitch)
        row[c] = __ldg(reinterpret_cast<const uint2 *>(input));
    };
    // A row of weights starts with a slab of zeros. Input k has weight k - m in pixel m.
    const u32 *pairs = row_of<u32>(args.weights, slab.first_row) + MMA_SIDE / 2 * (index + 1) + 2 * t - g;
    const auto load_weights = [&] {
      const uint3 own = {__ldg(pairs - 1), __ldg(pairs), __ldg(pairs + 1)};
      pairs += args.weights.pitch / sizeof(u32);
      return own;
    };

    uint2 ring[RING][CHANNELS];
#pragma unroll
    for (int row = 0; row < RING - 1; row++)
      load_inputs(ring[row]);
    uint3 next = load_weights();
    for (int rows = slab.rows; rows > 0; rows -= RING) {
#pragma unroll
      for (int step = 0; step < RING; step++) {
        if (step >= rows)
          break;
        const uint4 weights = {next.y, __byte_perm(next.x, next.y, 0x5432), next.z,
                               __byte_perm(next.y, next.z, 0x5432)};
        load_inputs(ring[(step + RING - 1) % RING]);
        next = load_weights();
#pragma unroll
        for (int row = 0; row < PATTERN_RUN; row++)
#pragma unroll
          for (int c = 0; c < CHANNELS; c++) {
            const uint2 inputs = ring[(step + row) % RING][c];
            multiply_add(sums[row][c], weights, {inputs.x, inputs.y});
          }
      }
    }
  }

  const float scale = args.scale * headroom(args);
  // Each turn stores one pixel of every row, and moves the next one's sums up. That keeps the code small.
#pragma unroll 1
  for (int i = 0; i < 4; i++) {
    const int x = left + MMA_SIDE * (2 * t + i % 2) + 2 * g + i / 2;
    with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll
      for (int row = 0; row < PATTERN_RUN; row++) {
        float pixel[4] = {};
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
          pixel[c] = sums[row][c][0] * scale;
        if (x < args.target.width && top + row < args.target.height)
          store_pixel<Sample, CHANNELS>(args.target, x, top + row, coding, pixel);
      }
    });
#pragma unroll
    for (int index = 0; index < PATTERN_RUN * CHANNELS; index++) {
      float (&own)[4] = sums[index / CHANNELS][index % CHANNELS];
      own[0] = own[1], own[1] = own[2], own[2] = own[3];
    }
  }
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(pattern_extend_c##CHANNELS, PatternArgs, 6) { extend<CHANNELS>(args); }                             \
  KERNEL(pattern_sum_c##CHANNELS, PatternArgs, CHANNELS == 1 ? 2 : 1) { sum<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
