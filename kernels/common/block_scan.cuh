// Prefix sums over a block, and what else the codecs' threads do together. Every thread of the block
// must make each call.
#pragma once
#include "common/pixel.cuh"

constexpr int BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;

// `__cvta_global_to_generic` would say the same, but nvcc 13.0 never finishes compiling these files with it.
template <class T> INLINE T *array_at(u64 address) {
  T *array = reinterpret_cast<T *>(address);
  __builtin_assume(__isGlobal(array));
  return array;
}

// Returns the sum of the values of the threads before this one, and sets `total` to that of all.
template <class T> INLINE T block_prefix_sum(T value, T &total) {
  __shared__ T warp_totals[BLOCK_WARPS];
  const int lane = threadIdx.x % WARP_THREADS, warp = threadIdx.x / WARP_THREADS;
  T sum = value;
#pragma unroll
  for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
    const T other = __shfl_up_sync(WHOLE_WARP, sum, distance);
    sum += lane >= distance ? other : 0;
  }
  // The last call's totals may still be being read.
  __syncthreads();
  if (lane == WARP_THREADS - 1)
    warp_totals[warp] = sum;
  __syncthreads();
  T before = sum - value;
  total = 0;
#pragma unroll
  for (int other = 0; other < BLOCK_WARPS; other++) {
    before += other < warp ? warp_totals[other] : 0;
    total += warp_totals[other];
  }
  return before;
}

template <class T> INLINE T block_sum(T value) {
  T total;
  block_prefix_sum(value, total);
  return total;
}

// Returns the index of the first thread for which `holds` is true, or `BLOCK_THREADS` if there is none.
INLINE u32 first_thread_where(bool holds) {
  __shared__ u32 ballots[BLOCK_WARPS];
  const u32 ballot = __ballot_sync(WHOLE_WARP, holds);
  __syncthreads();
  if (threadIdx.x % WARP_THREADS == 0)
    ballots[threadIdx.x / WARP_THREADS] = ballot;
  __syncthreads();
  u32 first = BLOCK_THREADS;
#pragma unroll
  for (int warp = BLOCK_WARPS - 1; warp >= 0; warp--)
    first = ballots[warp] ? warp * WARP_THREADS + __ffs(ballots[warp]) - 1 : first;
  return first;
}

// Returns true in the block that is the last of so many to get here, which then sees all that the
// others have written. That saves a launch for a small second stage. `finished` must start as 0.
INLINE bool is_last_block(u32 *finished, u32 blocks) {
  __threadfence();
  __syncthreads();
  const bool is_last = __syncthreads_or(threadIdx.x == 0 && atomicAdd(finished, 1) == blocks - 1);
  __threadfence();
  return is_last;
}
