// Turns a map's no-data samples into NaN among floats, and back after a step. A thread takes four samples.
#include "common/access.cuh"
#include "missing/abi.h"

INLINE bool is_alpha(int sample, int channels) {
  return channels % 2 == 0 && sample % channels == channels - 1;
}

INLINE bool is_no_data(const NoDataArgs &args, int sample, float value) {
  const bool matches = value == args.coding.value || (isnan(value) && isnan(args.coding.value));
  return matches && !is_alpha(sample, args.channels_before);
}

KERNEL(no_data_open, NoDataArgs, 4) {
  const Position at = flat_position((args.before.width * args.channels + 3) / 4);
  if (at.y >= args.before.height)
    return;
  const Quad<Sample> quad = row_of<Quad<Sample>>(args.before, at.y)[at.x];
  float floats[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int sample = 4 * at.x + i;
    const float value = sample_at<Sample>(quad.words, i);
    float level = value;
    if (!is_float<Sample> && args.coding.linear && !is_alpha(sample, args.channels))
      level = srgb_to_linear(value / full_scale<Sample>) * full_scale<Sample>;
    floats[i] = is_no_data(args, sample, value) ? nanf("") : level / args.coding.scale;
  }
  row_of<Quad<f32>>(args.floats, at.y)[at.x] = pack<f32>(floats);
}

// Returns the pixel along an axis that the step moved to this one, or −1 if there is none.
INLINE int source_index(const NoDataArgs &args, int axis, int index, int length) {
  double at = index + 0.5 - args.shift[axis];
  if (args.scale[axis] != 1)
    at /= args.scale[axis];
  return at >= 0 && at < length ? static_cast<int>(at) : -1;
}

INLINE bool was_no_data(const NoDataArgs &args, int sample, int source_y) {
  const int x = source_index(args, 0, sample / args.channels, args.before.width);
  if (x < 0 || source_y < 0)
    return false;
  const int old = x * args.channels_before + sample % args.channels % args.channels_before;
  const u32 bits = load_bits<Sample>(row_of<u8>(args.before, source_y), old);
  return is_no_data(args, old, sample_at<Sample>(&bits, 0));
}

INLINE float saturated(float value) {
  return is_float<Sample> ? value : fminf(fmaxf(value, 0.f), full_scale<Sample>);
}

INLINE float closed(const NoDataArgs &args, int sample, int source_y, float value) {
  if (is_alpha(sample, args.channels))
    return value;
  const float no_data = args.coding.value;
  if (isnan(value) || was_no_data(args, sample, source_y))
    return no_data;
  if (!is_float<Sample> && args.coding.linear)
    value = linear_to_srgb(__saturatef(value / full_scale<Sample>)) * full_scale<Sample>;
  // Data must not turn into no-data, so it takes the next level.
  const float stored = saturated(value);
  if (args.coding.is_whole && rintf(stored) == no_data)
    return no_data + (stored > no_data || (stored == no_data && no_data <= 0) ? 1 : -1);
  return value;
}

KERNEL(no_data_close, NoDataArgs, 4) {
  const Position at = flat_position((args.target.width * args.channels + 3) / 4);
  if (at.y >= args.target.height)
    return;
  const Quad<f32> floats = row_of<Quad<f32>>(args.floats, at.y)[at.x];
  const int source_y = source_index(args, 1, at.y, args.before.height);
  float values[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    values[i] =
        saturated(closed(args, 4 * at.x + i, source_y, sample_at<f32>(floats.words, i) * args.coding.scale));
  row_of<Quad<Sample>>(args.target, at.y)[at.x] = pack<Sample>(values);
}
