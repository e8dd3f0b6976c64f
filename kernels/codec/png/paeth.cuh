// PNG's Paeth predictor.
#pragma once
#include "codec/png/abi.h"
#include "common/access.cuh"

// Returns whichever of the three is nearest to `left + up - corner`.
INLINE int paeth(int left, int up, int corner) {
  const int threshold = 3 * corner - left - up, low = min(left, up), high = max(left, up);
  return threshold <= low ? high : high <= threshold ? low : corner;
}
