// How the tensor-core blurs divide an image: into vertical strips, and each of those into segments.
#pragma once
#include "common/access.cuh"
#include "convolution/abi.h"

struct Segment {
  int strip, top, bottom;
};

// Returns this block's segment, which may be empty. The outer strips also apply the edge rule, and every
// other block would wait for them, so two more columns of blocks take the lower halves of their segments.
INLINE Segment own_segment(int strips, int segment_rows, int step_rows, int height) {
  const int columns = strips + min(strips, 2), column = blockIdx.x % columns;
  const int top = blockIdx.x / columns * segment_rows, bottom = min(top + segment_rows, height);
  const int middle = min(top + round_up(segment_rows / 2, step_rows), bottom);
  if (column >= strips)
    return {column == strips ? 0 : strips - 1, middle, bottom};
  return {column, top, column == 0 || column == strips - 1 ? middle : bottom};
}
