// A Gaussian with a σ for each pixel. The host blurs at a ladder of σ, and `ladder_mix` makes the pixels that
// lie between two levels. Below the lowest a Gaussian changes too fast for that, so `ladder_finest` sums it.
#include "blur/field.cuh"

// Calls `make(x, y, σ)` if this thread's pixel of the window belongs to this step of the ladder.
template <class Make> INLINE void if_own(const LadderArgs &args, Make make) {
  const Position at = flat_position(args.window_size[0]);
  if (at.y >= args.window_size[1])
    return;
  const int x = args.window_corner[0] + at.x, y = args.window_corner[1] + at.y;
  if (const float sigma = radius_at(args.field, x, y);
      sigma > args.sigmas[0] && (sigma <= args.sigmas[1] || args.is_last))
    make(x, y, sigma);
}

template <int CHANNELS> INLINE void finest(const LadderArgs &args) {
  if_own(args, [&](int x, int y, float sigma) {
    constexpr int REACH = FINE_BLUR_REACH;
    float weights[REACH + 1] = {1}, total = 1, sums[4] = {};
#pragma unroll
    for (int d = 1; d <= REACH; d++)
      weights[d] = __expf(-0.5f * d * d / (sigma * sigma)), total += 2 * weights[d];
    int columns[2 * REACH + 1];
#pragma unroll
    for (int dx = -REACH; dx <= REACH; dx++)
      columns[dx + REACH] = edge_index(x + dx, args.lower.width, args.edge);
#pragma unroll 1
    for (int dy = -REACH; dy <= REACH; dy++) {
      const int row = edge_index(y + dy, args.lower.height, args.edge);
      const float down = (dy ? __expf(-0.5f * dy * dy / (sigma * sigma)) : 1) / (total * total);
#pragma unroll
      for (int dx = -REACH; dx <= REACH; dx++) {
        float v[4];
        load_pixel<Sample, CHANNELS>(args.lower, columns[dx + REACH], row, args.coding, v);
#pragma unroll
        for (int c = 0; c < CHANNELS; c++)
          sums[c] = fmaf(down * weights[dx < 0 ? -dx : dx], v[c], sums[c]);
      }
    }
    store_pixel<Sample, CHANNELS>(args.target, x, y, args.coding, sums);
  });
}

template <int CHANNELS> INLINE void mix(const LadderArgs &args) {
  if_own(args, [&](int x, int y, float sigma) {
    const float share = __saturatef((sigma - args.sigmas[0]) / (args.sigmas[1] - args.sigmas[0]));
    float lower[4], upper[4];
    load_pixel<Sample, CHANNELS>(args.lower, x - args.lower_corner[0], y - args.lower_corner[1], args.coding,
                                 lower);
    load_pixel<Sample, CHANNELS>(args.upper, x - args.upper_corner[0], y - args.upper_corner[1], args.coding,
                                 upper);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      lower[c] = (1 - share) * lower[c] + share * upper[c];
    store_pixel<Sample, CHANNELS>(args.target, x, y, args.coding, lower);
  });
}

#define DEFINE(CHANNELS)                                                                                     \
  KERNEL(ladder_finest_c##CHANNELS, LadderArgs, 3) { finest<CHANNELS>(args); }                               \
  KERNEL(ladder_mix_c##CHANNELS, LadderArgs, 6) { mix<CHANNELS>(args); }
FOR_EACH_CHANNEL_COUNT(DEFINE)
