// What lies between the box filters of the guided filter. It is the twin of `src/ops/blur/guided.rs`.
// @samples u8
#include "common/access.cuh"
#include "ops/blur/abi.h"

KERNEL(guided, GuidedArgs, 8) {
  const Position at = flat_position(args.target.width);
  if (at.y >= args.target.height)
    return;
  const auto load = [&](int plane) { return row_of<f32>(args.sources[plane], at.y)[at.x]; };
  const Guiding &how = args.guiding;
  const float own = isfinite(load(0)) ? load(0) - how.centre : nanf("");
  float result = own;
  if (how.term == GUIDED_SQUARE) {
    result = own * own;
  } else if (how.term == GUIDED_GAIN || how.term == GUIDED_OFFSET) {
    const float mean = load(1);
    const float variance = fmaxf(load(2) - mean * mean, 0);
    const float gain = variance / (variance + how.epsilon);
    result = isnan(own) ? own : how.term == GUIDED_GAIN ? gain : (1 - gain) * (isnan(mean) ? own : mean);
  } else if (how.term == GUIDED_RESULT) {
    const float guide = isnan(own) ? load(3) : own;
    const float fitted = load(1) * guide + load(2);
    result = isinf(load(0)) ? load(0) : (isnan(fitted) ? guide : fitted) + how.centre;
  }
  row_of<f32>(args.target, at.y)[at.x] = result;
}
