// Takes one channel out as floats, puts it back, and counts its values. It is the twin of `src/channel/`.
// @samples u8
#include "channel/abi.h"
#include "channel/key.cuh"
#include "common/any_pixel.cuh"
#include "region/abi.h"

INLINE float selected(const TypedPlane &image, const Selection &selection, int x, int y) {
  const auto sample = [&](int channel) {
    const float value = load_sample(image.plane, image.depth, x * image.channels + channel, y);
    return value == selection.no_data ? nanf("") : value;
  };
  if (selection.skips_hidden && load_sample(image.plane, image.depth, (x + 1) * image.channels - 1, y) == 0)
    return nanf("");
  if (selection.channel != LUMA)
    return sample(selection.channel);
  const float green = sample(1);
  const float luma =
      green + __fadd_rn(__fmul_rn(0.299f, sample(0) - green), __fmul_rn(0.114f, sample(2) - green));
  return image.depth <= DEPTH_U16 ? rintf(luma) : luma;
}

KERNEL(channel_open, OpenArgs, 8) {
  const Position at = flat_position(args.values.width);
  if (at.y >= args.values.height)
    return;
  const int x = edge_index(at.x - args.margin, args.image.plane.width, args.edge);
  const int y = edge_index(at.y - args.margin, args.image.plane.height, args.edge);
  const bool counts = !args.coverage.address || row_of<u16>(args.coverage, y)[x] >= HALF_COVERED;
  row_of<f32>(args.values, at.y)[at.x] = counts ? selected(args.image, args.selection, x, y) : nanf("");
}

KERNEL(channel_close, CloseArgs, 8) {
  const Position at = flat_position(args.values.width);
  if (at.y >= args.values.height)
    return;
  const int index = at.x * args.source.channels + args.selection.channel;
  const float own = load_sample(args.source.plane, args.source.depth, index, at.y);
  float value = row_of<f32>(args.values, at.y)[at.x];
  if (isnan(own) || own == args.selection.no_data)
    value = own;
  else if (isnan(value))
    value = 0;
  store_sample(args.target.plane, args.target.depth, index, at.y, value);
}

constexpr u32 NO_BIN = 0xffffffff;

INLINE u32 bin_of(const Binning &binning, float value) {
  if (!isfinite(value))
    return NO_BIN;
  switch (binning.rule) {
  case BIN_WHOLE:
    return min(static_cast<u32>(value), binning.bins - 1);
  case BIN_SPAN:
    return min(
        __double2uint_rz((value - binning.span[0]) * binning.bins / (binning.span[1] - binning.span[0])),
        binning.bins - 1);
  case BIN_HIGH_BITS:
    return key_of(value) >> 16;
  default:
    return key_of(value) >> 16 == binning.high_bits ? key_of(value) & 0xffff : NO_BIN;
  }
}

// Neighbours are often alike, so the lanes that share a bin add to it once.
KERNEL(channel_count, CountArgs, 8) {
  const Position at = flat_position(args.values.width);
  const u32 bin =
      at.y < args.values.height ? bin_of(args.binning, row_of<f32>(args.values, at.y)[at.x]) : NO_BIN;
  const u32 alike = __match_any_sync(WHOLE_WARP, bin);
  if (bin != NO_BIN && threadIdx.x % WARP_THREADS == __ffs(alike) - 1)
    atomicAdd(reinterpret_cast<u64 *>(args.counts) + bin, static_cast<u64>(__popc(alike)));
}
