// Batcher's odd-even merge sort, unrolled in registers. The compiler drops what a caller's ranks do not need.
// `src/ops/median/network.rs` has the same network.
#pragma once
#include "common/access.cuh"

template <int N, class T, class Exchange> INLINE void sort(T (&values)[N], Exchange exchange) {
  static_assert(N <= 32);
#pragma unroll
  for (int merge = 0; merge < 5; merge++) {
#pragma unroll
    for (int step = 0; step < 5; step++) {
      const int length = 1 << merge;
      const int distance = length >> step;
      const int first = step == 0 ? 0 : distance;
#pragma unroll
      for (int i = 0; i < N; i++) {
        const bool is_lower = step <= merge && i >= first && ((i - first) & distance) == 0;
        if (is_lower && i + distance < N && i / (2 * length) == (i + distance) / (2 * length))
          exchange(values[i], values[(i + distance) % N]);
      }
    }
  }
}
