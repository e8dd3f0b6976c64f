// Batcher's odd-even merge sort, unrolled in registers. The compiler drops what a caller's ranks do not need.
#pragma once
#include "common/access.cuh"

INLINE float least(float a, float b) { return fminf(a, b); }
INLINE float greatest(float a, float b) { return fmaxf(a, b); }

template <class T, int N> struct Run {
  T values[N > 0 ? N : 1];

  template <int FIRST, int COUNT, int STRIDE> INLINE Run<T, COUNT> part() const {
    Run<T, COUNT> result = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      result.values[i] = values[FIRST + i * STRIDE];
    return result;
  }

  INLINE auto evens() const { return part<0, (N + 1) / 2, 2>(); }
  INLINE auto odds() const { return part<1, N / 2, 2>(); }
};

template <class T, int A, int B> INLINE Run<T, A + B> merged(const Run<T, A> &a, const Run<T, B> &b) {
  if constexpr (A == 0) {
    return b;
  } else if constexpr (B == 0) {
    return a;
  } else if constexpr (A == 1 && B == 1) {
    return {{least(a.values[0], b.values[0]), greatest(a.values[0], b.values[0])}};
  } else {
    constexpr int ODDS = A / 2 + B / 2;
    constexpr int EVENS = A + B - ODDS;
    const auto evens = merged(a.evens(), b.evens());
    const auto odds = merged(a.odds(), b.odds());
    Run<T, A + B> result;
    result.values[0] = evens.values[0];
    // The last one has no partner, unless the loop gives it one.
    result.values[A + B - 1] = EVENS > ODDS ? evens.values[EVENS - 1] : odds.values[ODDS - 1];
#pragma unroll
    for (int i = 0; i < (A + B - 1) / 2; i++) {
      result.values[2 * i + 1] = least(odds.values[i], evens.values[i + 1]);
      result.values[2 * i + 2] = greatest(odds.values[i], evens.values[i + 1]);
    }
    return result;
  }
}

template <class T, int N> INLINE Run<T, N> sorted(const Run<T, N> &run) {
  if constexpr (N == 1)
    return run;
  else
    return merged(sorted(run.evens()), sorted(run.odds()));
}
