// Every kernel takes a list of items, each with its own arguments and its own row of the grid.
//
// The list is the kernel's parameter, so arguments stay in the constant bank and need no copy of their own.
#pragma once
#include "device/abi.h"

#define INLINE __device__ __forceinline__

template <class Args> struct Item : Args {
  u32 item_blocks;
};

template <class Args> struct List {
  Item<Args> items[LIST_BYTES / sizeof(Item<Args>)];
};

// Use this in place of `gridDim.x`, which is the longest item's.
template <class Args> INLINE u32 blocks_of(const Args &args) {
  return static_cast<const Item<Args> &>(args).item_blocks;
}

// The body that follows runs in each block of each item, with that item's `args`.
#define KERNEL(name, Args, blocks_per_sm)                                                                    \
  INLINE void name##_item(const Args &args);                                                                 \
  extern "C" __global__ __launch_bounds__(BLOCK_THREADS, blocks_per_sm) void name(                           \
      const __grid_constant__ List<Args> list) {                                                             \
    if (blockIdx.x < list.items[blockIdx.y].item_blocks)                                                     \
      name##_item(list.items[blockIdx.y]);                                                                   \
  }                                                                                                          \
  INLINE void name##_item(const Args &args)
