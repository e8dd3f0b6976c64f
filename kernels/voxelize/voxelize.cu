// Triangles to voxels. They are sorted into cubic bins, and a three-dimensional block takes each bin.
// For a solid it notes where each column's ray crosses one, and `voxel_fill` then sums along z.
// This file is compiled without fused multiply-adds, so every voxel is the same as on the CPU.
// @samples u8
// @unfused
#include "common/access.cuh"
#include "ops/voxelize/abi.h"

using i64 = long long;

struct Triangle {
  int corners[3][3];

  // The voxels that it may mark, from `low` up to and with `high`, with z counted in the slab.
  INLINE bool bounds(const VoxelArgs &args, int (&low)[3], int (&high)[3]) const {
    bool is_any = true;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      const int least = min(corners[0][axis], min(corners[1][axis], corners[2][axis]));
      const int most = max(corners[0][axis], max(corners[1][axis], corners[2][axis]));
      const int half = 1 << (args.unit_bits - 1), first = axis == 2 ? args.first_slice : 0;
      // A solid needs only the rays that pass its bounds, and the layers above where they may cross.
      low[axis] = max((least - 1 + (args.surface ? 0 : half) >> args.unit_bits) - first, 0);
      const int beyond = args.surface ? 0 : axis == 2 ? half : -half;
      high[axis] = min((most + beyond >> args.unit_bits) - first, args.size[axis] - 1);
      is_any &= low[axis] <= high[axis];
    }
    return is_any;
  }

  // Whether no axis separates it from a cube.
  INLINE bool touches(const int (&centre)[3], double half) const {
    double v[3][3], edges[3][3], normal[3];
#pragma unroll
    for (int i = 0; i < 9; i++) {
      v[i / 3][i % 3] = corners[i / 3][i % 3] - centre[i % 3];
      edges[i / 3][i % 3] = corners[(i / 3 + 1) % 3][i % 3] - corners[i / 3][i % 3];
    }
#pragma unroll
    for (int a = 0; a < 3; a++)
      normal[a] =
          edges[0][(a + 1) % 3] * edges[1][(a + 2) % 3] - edges[0][(a + 2) % 3] * edges[1][(a + 1) % 3];
    if (fabs(normal[0] * v[0][0] + normal[1] * v[0][1] + normal[2] * v[0][2]) >
        half * (fabs(normal[0]) + fabs(normal[1]) + fabs(normal[2])))
      return false;
#pragma unroll
    for (int i = 0; i < 9; i++) {
      const int edge = i / 3, a = (i + 1) % 3, b = (i + 2) % 3, opposite = (edge + 2) % 3;
      const double own = edges[edge][a] * v[edge][b] - edges[edge][b] * v[edge][a];
      const double other = edges[edge][a] * v[opposite][b] - edges[edge][b] * v[opposite][a];
      const double reach = half * (fabs(edges[edge][a]) + fabs(edges[edge][b]));
      if (fmin(own, other) > reach || fmax(own, other) < -reach)
        return false;
    }
    return true;
  }

  // ±1 if the ray up through (x, y) crosses it, and then the height; else 0. A ray through an edge
  // or a corner is taken to pass just beside it, on the same side for every triangle.
  INLINE int crossing(int x, int y, double &z) const {
    i64 areas[3];
    int signs = 0;
#pragma unroll
    for (int i = 0; i < 3; i++) {
      const int (&from)[3] = corners[(i + 1) % 3], (&to)[3] = corners[(i + 2) % 3];
      const int dx = to[0] - from[0], dy = to[1] - from[1];
      areas[i] = static_cast<i64>(dx) * (y - from[1]) - static_cast<i64>(dy) * (x - from[0]);
      const i64 side = areas[i] ? areas[i] : dy ? -dy : dx;
      signs += (side > 0) - (side < 0);
    }
    if (abs(signs) != 3)
      return 0;
    const auto rise = [&](int i) { return static_cast<double>(areas[i]) * (corners[i][2] - corners[0][2]); };
    z = corners[0][2] + (rise(1) + rise(2)) / static_cast<double>(areas[0] + areas[1] + areas[2]);
    return signs / 3;
  }
};

INLINE int bins_along(const VoxelArgs &args, int axis) {
  return (args.size[axis] + VOXEL_BIN - 1) / VOXEL_BIN;
}

// A thread a triangle. It counts into each bin, and once the lists have their places, fills them.
KERNEL(voxel_bin, VoxelArgs, 2) {
  const u32 index = blockIdx.x * BLOCK_THREADS + threadIdx.x;
  if (index >= args.count)
    return;
  const Triangle triangle = reinterpret_cast<const Triangle *>(args.triangles)[index];
  int low[3], high[3];
  if (!triangle.bounds(args, low, high))
    return;
  const bool is_large = high[0] - low[0] + high[1] - low[1] + high[2] - low[2] > 2 * VOXEL_BIN;
  for (int z = low[2] / VOXEL_BIN; z <= high[2] / VOXEL_BIN; z++)
    for (int y = low[1] / VOXEL_BIN; y <= high[1] / VOXEL_BIN; y++)
      for (int x = low[0] / VOXEL_BIN; x <= high[0] / VOXEL_BIN; x++) {
        const auto middle = [&](int bin, int first) {
          return (first + bin * VOXEL_BIN + VOXEL_BIN / 2) << args.unit_bits;
        };
        if (is_large && !triangle.touches({middle(x, 0), middle(y, 0), middle(z, args.first_slice)},
                                          (VOXEL_BIN / 2 + 1) << args.unit_bits))
          continue;
        Bin &bin =
            reinterpret_cast<Bin *>(args.bins)[(z * bins_along(args, 1) + y) * bins_along(args, 0) + x];
        const u32 place = atomicAdd(&bin.count, 1);
        if (args.lists)
          reinterpret_cast<u32 *>(args.lists)[bin.start + place] = index;
      }
}

// A thread a bin. The lists may lie in any order, so one counter does in place of a prefix sum.
KERNEL(voxel_place, VoxelArgs, 4) {
  const u32 index = blockIdx.x * BLOCK_THREADS + threadIdx.x;
  if (index >= bins_along(args, 0) * bins_along(args, 1) * bins_along(args, 2))
    return;
  Bin &bin = reinterpret_cast<Bin *>(args.bins)[index];
  if (bin.count)
    bin = {atomicAdd(reinterpret_cast<u64 *>(args.total), u64{bin.count}), 0};
}

// A block a bin, of VOXEL_SIDE × VOXEL_SIDE × VOXEL_LAYERS threads. Each layer takes a triangle, and
// its threads the columns under it.
template <bool SURFACE> INLINE void mark(const VoxelArgs &args) {
  const Bin bin = reinterpret_cast<const Bin *>(args.bins)[blockIdx.x];
  if (bin.count == 0)
    return;
  __shared__ int annotations[VOXEL_BIN][VOXEL_BIN][VOXEL_BIN + 1];
  __shared__ Triangle staged[BLOCK_THREADS];
  const int thread = (threadIdx.z * VOXEL_SIDE + threadIdx.y) * VOXEL_SIDE + threadIdx.x;
  static_assert(VOXEL_BIN * VOXEL_BIN == BLOCK_THREADS, "a thread clears and writes one row");
  int (&own_row)[VOXEL_BIN + 1] = annotations[thread / VOXEL_BIN][thread % VOXEL_BIN];
#pragma unroll
  for (int &voxel : own_row)
    voxel = 0;
  const int across = bins_along(args, 0), down = bins_along(args, 1), block = blockIdx.x;
  const int origin[3] = {block % across * VOXEL_BIN, block / across % down * VOXEL_BIN,
                         block / across / down * VOXEL_BIN};
  const int half = 1 << (args.unit_bits - 1);
  const auto centre = [&](int voxel) { return (voxel << args.unit_bits) + half; };

  for (u32 done = 0; done < bin.count; done += BLOCK_THREADS) {
    __syncthreads();
    if (done + thread < bin.count)
      staged[thread] = reinterpret_cast<const Triangle *>(
          args.triangles)[reinterpret_cast<const u32 *>(args.lists)[bin.start + done + thread]];
    __syncthreads();
    for (int i = threadIdx.z; i < min(bin.count - done, BLOCK_THREADS); i += VOXEL_LAYERS) {
      const Triangle triangle = staged[i];
      int low[3], high[3];
      triangle.bounds(args, low, high);
#pragma unroll
      for (int axis = 0; axis < 3; axis++)
        low[axis] = max(low[axis], origin[axis]), high[axis] = min(high[axis], origin[axis] + VOXEL_BIN - 1);
      for (int y = low[1] + threadIdx.y; y <= high[1]; y += VOXEL_SIDE)
        for (int x = low[0] + threadIdx.x; x <= high[0]; x += VOXEL_SIDE) {
          const auto at = [&](int z) { return &annotations[z - origin[2]][y - origin[1]][x - origin[0]]; };
          double height;
          if (SURFACE) {
            for (int z = low[2]; z <= high[2]; z++)
              if (triangle.touches({centre(x), centre(y), centre(args.first_slice + z)}, half))
                atomicOr(at(z), 0xff);
          } else if (const int sign = triangle.crossing(centre(x), centre(y), height)) {
            const int z = (__double2int_rn(height) - 1 + half >> args.unit_bits) - args.first_slice;
            if (z >= low[2] && z <= high[2])
              atomicAdd(at(z), sign);
          }
        }
    }
  }
  __syncthreads();

  const int y = origin[1] + thread % VOXEL_BIN, z = origin[2] + thread / VOXEL_BIN;
  u32 words[VOXEL_BIN / 4];
#pragma unroll
  for (int i = 0; i < VOXEL_BIN / 4; i++)
    words[i] = pack_low_bytes(own_row[4 * i], own_row[4 * i + 1], own_row[4 * i + 2], own_row[4 * i + 3]);
  if (y < args.size[1] && z < args.size[2])
    store_run(row_of<u8>(args.slab, z * args.size[1] + y), origin[0] / VOXEL_BIN, args.size[0], words);
}

KERNEL(voxel_cross, VoxelArgs, 4) { mark<false>(args); }
KERNEL(voxel_touch, VoxelArgs, 2) { mark<true>(args); }

// A thread for four columns: the running count of crossings, a byte each, says what is inside.
KERNEL(voxel_fill, VoxelArgs, 2) {
  const Position at = quad_position<1>(args.counts);
  if (at.y >= args.size[1])
    return;
  constexpr int IN_FLIGHT = 16;
  const auto voxels = [&](int z) { return row_of<u32>(args.slab, z * args.size[1] + at.y) + at.x; };
  u32 counts = row_of<u32>(args.counts, at.y)[at.x];
  for (int first = 0; first < args.size[2]; first += IN_FLIGHT) {
    u32 crossings[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      crossings[i] = first + i < args.size[2] ? *voxels(first + i) : 0;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      counts = __vadd4(counts, crossings[i]);
      if (first + i < args.size[2])
        *voxels(first + i) = __vcmpne4(counts & args.counted_bits, 0);
    }
  }
  row_of<u32>(args.counts, at.y)[at.x] = counts;
}
