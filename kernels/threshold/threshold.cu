// Makes a mask, and finds its objects by union-find. A root is its tree's first pixel, so the result does not
// depend on the order in which threads run.
// @samples u8
#include "common/any_pixel.cuh"
#include "common/block_scan.cuh"
#include "ops/threshold/abi.h"

KERNEL(threshold, ThresholdArgs, 8) {
  const Position at = flat_position(args.values.width);
  if (at.y >= args.values.height)
    return;
  const float value = row_of<f32>(args.values, at.y)[at.x];
  row_of<u8>(args.mask, at.y)[at.x] = (args.inverts ? value <= args.level : value > args.level) ? 255 : 0;
}

// A thread's pixel. An image with objects has fewer than 2³¹.
struct Pixel {
  const ForestArgs &args;
  const u32 index;
  const int y;
  const int x;

  INLINE Pixel(const ForestArgs &args)
      : args(args), index(blockIdx.x * BLOCK_THREADS + threadIdx.x), y(index / args.mask.width),
        x(index - y * args.mask.width) {}

  // Whether the pixel at this offset belongs to the forest.
  INLINE bool has(int across = 0, int down = 0) const {
    return static_cast<u32>(x + across) < args.mask.width && static_cast<u32>(y + down) < args.mask.height &&
           (row_of<u8>(args.mask, y + down)[x + across] == 0) == (args.of_spaces != 0);
  }

  INLINE u32 &parent() const { return array_at<u32>(args.parents)[index]; }
  INLINE u32 &tally() const { return array_at<u32>(args.tallies)[parent()]; }
  INLINE bool is_root() const { return has() && parent() == index; }
};

// On its way it shortens the path, or a winding object's would grow with its length.
INLINE u32 root_of(u32 *parents, u32 index) {
  const volatile u32 *latest = parents;
  for (u32 parent = latest[index]; parent != index; parent = latest[index]) {
    const u32 above = latest[parent];
    if (above != parent)
      atomicMin(parents + index, above);
    index = above;
  }
  return index;
}

INLINE void unite(u32 *parents, u32 one, u32 other) {
  while (true) {
    one = root_of(parents, one);
    other = root_of(parents, other);
    const u32 later = max(one, other);
    if (one == other || atomicCAS(parents + later, later, min(one, other)) == later)
      return;
  }
}

// Each pixel starts under the first of its run within the warp.
KERNEL(forest_plant, ForestArgs, 8) {
  const Pixel pixel(args);
  const int lane = threadIdx.x % WARP_THREADS;
  const u32 starts = __ballot_sync(WHOLE_WARP, lane == 0 || !pixel.has(-1, 0));
  if (pixel.has())
    pixel.parent() = pixel.index - __clz(starts << (WARP_THREADS - 1 - lane));
}

// Of the pixels along which two runs touch, only the first joins them.
KERNEL(forest_join, ForestArgs, 8) {
  const Pixel pixel(args);
  if (!pixel.has())
    return;
  u32 *parents = array_at<u32>(args.parents);
  const u32 above = pixel.index - args.mask.width;
  const bool has_left = pixel.has(-1, 0);
  if (has_left && threadIdx.x % WARP_THREADS == 0)
    unite(parents, pixel.index, pixel.index - 1);
  if (pixel.has(0, -1)) {
    if (!has_left || !pixel.has(-1, -1))
      unite(parents, pixel.index, above);
  } else if (!args.of_spaces) {
    if (!has_left && pixel.has(-1, -1))
      unite(parents, pixel.index, above - 1);
    if (pixel.has(1, -1) && !pixel.has(1, 0))
      unite(parents, pixel.index, above + 1);
  }
}

// Puts each pixel straight under its root, and counts.
KERNEL(forest_flatten, ForestArgs, 8) {
  constexpr u32 NO_ROOT = 0xffffffff;
  const Pixel pixel(args);
  u32 root = NO_ROOT;
  if (pixel.has()) {
    root = root_of(array_at<u32>(args.parents), pixel.index);
    pixel.parent() = root;
  }
  const int roots = __syncthreads_count(root == pixel.index);
  if (threadIdx.x == 0)
    array_at<u32>(args.roots)[blockIdx.x] = roots;
  if (args.least == 0)
    return;
  const bool is_inner =
      pixel.x > 0 && pixel.y > 0 && pixel.x < args.mask.width - 1 && pixel.y < args.mask.height - 1;
  const u32 tallied = args.of_spaces && is_inner ? NO_ROOT : root;
  const u32 alike = __match_any_sync(WHOLE_WARP, tallied);
  if (tallied != NO_ROOT && threadIdx.x % WARP_THREADS == __ffs(alike) - 1)
    atomicAdd(array_at<u32>(args.tallies) + tallied, __popc(alike));
}

KERNEL(forest_prune, ForestArgs, 8) {
  const Pixel pixel(args);
  if (pixel.has() && pixel.tally() < args.least)
    row_of<u8>(args.mask, pixel.y)[pixel.x] = args.of_spaces ? 255 : 0;
}

// It runs as one block, each thread of which takes a share of the blocks' counts.
KERNEL(forest_scan, ForestArgs, 1) {
  u32 *roots = array_at<u32>(args.roots);
  const u32 blocks =
      (static_cast<u32>(args.mask.width) * args.mask.height + BLOCK_THREADS - 1) / BLOCK_THREADS;
  const u32 share = (blocks + BLOCK_THREADS - 1) / BLOCK_THREADS;
  const u32 first = threadIdx.x * share;
  const u32 end = min(first + share, blocks);
  u32 own = 0;
  for (u32 block = first; block < end; block++)
    own += roots[block];
  u32 total;
  u32 before = block_prefix_sum(own, total);
  for (u32 block = first; block < end; block++) {
    const u32 count = roots[block];
    roots[block] = before;
    before += count;
  }
  if (threadIdx.x == 0)
    roots[blocks] = total;
}

KERNEL(forest_number, ForestArgs, 8) {
  const u32 *roots = array_at<u32>(args.roots) + blockIdx.x;
  if (roots[0] == roots[1])
    return;
  const Pixel pixel(args);
  u32 total;
  const u32 before = block_prefix_sum<u32>(pixel.is_root(), total);
  if (pixel.is_root())
    pixel.tally() = roots[0] + before + 1;
}

KERNEL(forest_label, ForestArgs, 8) {
  const Pixel pixel(args);
  if (pixel.y < args.mask.height)
    store_sample(args.labels.plane, args.labels.depth, pixel.x, pixel.y, pixel.has() ? pixel.tally() : 0);
}
