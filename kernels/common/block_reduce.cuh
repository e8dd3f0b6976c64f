// Reductions over a block, always in the same order, so that float results repeat.
#pragma once
#include "common/pixel.cuh"

// `T` is a struct of whole words with a `merge(T &, const T &)`.
template <class T> INLINE void warp_reduce(T &value, int lanes) {
  constexpr int WORDS = sizeof(T) / 4;
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    u32 words[WORDS];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      words[i] = __shfl_down_sync(WHOLE_WARP, words[i], distance);
    T other;
    memcpy(&other, words, sizeof(T));
    merge(value, other);
  }
}

// Every thread must call it; thread 0 is left with the block's result.
template <class T> INLINE void block_reduce(T &value) {
  constexpr int WARPS = BLOCK_THREADS / WARP_THREADS;
  __shared__ T warp_results[WARPS];
  warp_reduce(value, WARP_THREADS);
  if (threadIdx.x % WARP_THREADS == 0)
    warp_results[threadIdx.x / WARP_THREADS] = value;
  __syncthreads();
  if (threadIdx.x < WARP_THREADS) {
    value = warp_results[threadIdx.x % WARPS];
    warp_reduce(value, WARPS);
  }
  // The next reduction will write the same slots.
  __syncthreads();
}
