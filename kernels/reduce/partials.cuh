// The two stages of a sum over a whole image.
#pragma once
#include "common/block_reduce.cuh"
#include "ops/reduce/abi.h"

// The first stage's end: leaves the block's result in its slot of run number `run`.
template <class T> INLINE void write_partial(const ReduceArgs &args, int run, T value) {
  block_reduce(value);
  if (threadIdx.x == 0)
    reinterpret_cast<T *>(args.partials)[run * blocks_of(args) + blockIdx.x] = value;
}

// The second stage, a block a run: merges the first stage's results, starting from `value`.
template <class T> INLINE void merge_partials(const MergeArgs &args, T value) {
  for (int i = threadIdx.x; i < args.count; i += BLOCK_THREADS)
    merge(value, reinterpret_cast<const T *>(args.partials)[blockIdx.x * args.count + i]);
  block_reduce(value);
  if (threadIdx.x == 0)
    reinterpret_cast<T *>(args.result)[blockIdx.x] = value;
}
