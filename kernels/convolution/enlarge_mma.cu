// Blurs f32 cells and enlarges them by FACTOR into bytes, as one filter on the tensor cores (sm_80 and
// later).
//
// A block walks down a strip, 16 rows of cells a step. They pass through shared memory as f16, and
// are enlarged along x into a window like that of mma.cu. Each step then makes 16·FACTOR rows.
// @samples u8
// @ptx 80
#include "convolution/byte_window.cuh"

constexpr int BAND_Y = 3;
static_assert(MMA_SIDE - 1 + ENLARGE_MMA_TAPS <= BAND_Y * MMA_SIDE);

template <int CHANNELS, int FACTOR> struct Geometry {
  // A warp makes this many groups of 16 pixels, so that a lane stores 12 or 16 bytes of a row.
  static constexpr int GROUPS = 4 / CHANNELS;
  static constexpr int WARP_CELLS = GROUPS * MMA_SIDE / FACTOR;
  static constexpr int BAND_X = round_up(WARP_CELLS - 1 + ENLARGE_MMA_TAPS, MMA_SIDE) / MMA_SIDE;
  static constexpr int CELLS = (WARPS - 1) * WARP_CELLS + BAND_X * MMA_SIDE;
  // Eight lanes store at once, and this distance between the channels puts them in different banks.
  static constexpr int PLANE = round_up(CELLS, 8) + round_up(8, CHANNELS) / CHANNELS % 8;
  // With alpha, the error bound has no room for rounding the cells, so each is a high and a low f16.
  static constexpr int PARTS = has_alpha<CHANNELS> ? 2 : 1;
  static_assert(CELLS * CHANNELS <= BLOCK_THREADS);
};

// Returns how many blocks of 16 cells the pixels of the first `cells` read. The band is zero in the others.
INLINE int blocks_for(int cells, int taps) { return static_cast<u32>(cells + taps - 2) / MMA_SIDE + 1; }

// A step's cells, by part and by half of the rows. Each vector is eight rows of one channel of a cell.
template <int CHANNELS, int FACTOR>
using Staged = uint4[Geometry<CHANNELS, FACTOR>::PARTS][2][CHANNELS * Geometry<CHANNELS, FACTOR>::PLANE];

// This lane's part of a block of the band, whose rows are the pixels `first` and `second`, and whose
// columns are 16 cells from `cell` on.
template <int FACTOR> INLINE uint4 band_fragment(const u16 *table, u32 first, u32 second, int cell) {
  const auto weight = [&](u32 pixel, int column) -> u32 {
    const u32 tap = cell + 2 * (lane() % 4) + column - pixel / FACTOR;
    return tap < ENLARGE_MMA_TAPS ? table[pixel % FACTOR * ENLARGE_MMA_TAPS + tap] : 0;
  };
  const auto pair = [&](u32 pixel, int column) {
    return weight(pixel, column) | weight(pixel, column + 1) << 16;
  };
  return make_uint4(pair(first, 0), pair(second, 0), pair(first, MMA_SIDE / 2), pair(second, MMA_SIDE / 2));
}

// One channel of one cell in a step's rows, on its way to shared memory.
template <int CHANNELS, int FACTOR> class CellColumn {
  using G = Geometry<CHANNELS, FACTOR>;
  const EnlargeMmaArgs &args;
  const Plane column;
  const bool has_work;
  float values[MMA_SIDE];

  static INLINE Plane own_column(const EnlargeMmaArgs &args, int first_cell) {
    const int x = edge_index(first_cell + threadIdx.x / CHANNELS, args.source.width, args.edges[0]);
    return {args.source.address + (x * CHANNELS + threadIdx.x % CHANNELS) * sizeof(f32), args.source.pitch};
  }

public:
  INLINE CellColumn(const EnlargeMmaArgs &args, int first_cell)
      : args(args), column(own_column(args, first_cell)),
        has_work(threadIdx.x <
                 ((WARPS - 1) * G::WARP_CELLS + blocks_for(G::WARP_CELLS, args.taps[0]) * MMA_SIDE) *
                     CHANNELS) {}

  INLINE void load(int top) {
    if (top >= 0 && top + MMA_SIDE <= args.source.height) {
#pragma unroll
      for (int y = 0; y < MMA_SIDE && has_work; y++)
        values[y] = *row_of<f32>(column, top + y);
      return;
    }
    const int own_row = edge_index(top + lane() % MMA_SIDE, args.source.height, args.edges[1]);
#pragma unroll
    for (int y = 0; y < MMA_SIDE; y++)
      values[y] = *row_of<f32>(column, __shfl_sync(WHOLE_WARP, own_row, y));
  }

  INLINE void store(Staged<CHANNELS, FACTOR> &staged) const {
    if (!has_work)
      return;
    // This keeps colour times alpha within the range of f16. The weights along y undo it.
    constexpr float scale = 1.f / MMA_COLUMN_SCALE;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      u32 highs[4], lows[4];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const uint2 parts =
            split_halves(values[8 * half + 2 * i] * scale, values[8 * half + 2 * i + 1] * scale);
        highs[i] = parts.x, lows[i] = parts.y;
      }
      const int at = threadIdx.x % CHANNELS * G::PLANE + threadIdx.x / CHANNELS;
      staged[0][half][at] = {highs[0], highs[1], highs[2], highs[3]};
      if constexpr (G::PARTS == 2)
        staged[1][half][at] = {lows[0], lows[1], lows[2], lows[3]};
    }
  }
};

// Reads the operands of a step's two halves. Each lane names one vector of 16 cells times 2 halves.
INLINE void read_operands(const uint4 *own, u32 (&operands)[2][2]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(operands[0][0]), "=r"(operands[0][1]), "=r"(operands[1][0]), "=r"(operands[1][1])
               : "r"(static_cast<u32>(__cvta_generic_to_shared(own)))
               : "memory");
}

template <int CHANNELS, int FACTOR, int GROUPS, int BAND_X>
INLINE void enlarge_along_x(const Staged<CHANNELS, FACTOR> &staged, const Band<BAND_X> (&bands)[GROUPS],
                            int blocks, RowSums<GROUPS, CHANNELS> &result) {
  using G = Geometry<CHANNELS, FACTOR>;
  const int cell = threadIdx.x / WARP_THREADS * G::WARP_CELLS + lane() % MMA_SIDE;
  float sums[GROUPS][CHANNELS][2][4] = {};
#pragma unroll
  for (int k = 0; k < BAND_X && (k == 0 || k < blocks); k++) {
    uint4 weights[GROUPS];
#pragma unroll
    for (int group = 0; group < GROUPS; group++)
      weights[group] = read_band(bands[group], k);
#pragma unroll
    for (int i = 0; i < G::PARTS * CHANNELS; i++) {
      const int part = i / CHANNELS, c = i % CHANNELS;
      u32 operands[2][2];
      read_operands(&staged[part][lane() / MMA_SIDE][c * G::PLANE + cell + k * MMA_SIDE], operands);
#pragma unroll
      for (int j = 0; j < 2 * GROUPS; j++)
        multiply_add(sums[j / 2][c][j % 2], weights[j / 2], operands[j % 2]);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * GROUPS * CHANNELS; i++) {
    const int group = i / 2 / CHANNELS, c = i / 2 % CHANNELS, half = i % 2;
    result.at[group][c][0][half] = pack_halves(sums[group][c][half][0], sums[group][c][half][1]);
    result.at[group][c][1][half] = pack_halves(sums[group][c][half][2], sums[group][c][half][3]);
  }
}

// Stores the block's pixels, 16 rows at a time, in chunks of 16 bytes. A lane holds only 12 bytes of an RGB
// row, and such pieces are slow to store, so they meet in shared memory and each warp stores whole rows.
template <int CHANNELS> class Writer {
  static constexpr int GROUPS = 4 / CHANNELS, RGB_CHUNKS = WARPS * 3;
  // The padding puts the eight rows that a warp writes at once in different banks.
  static constexpr int RGB_PITCH = 4 * RGB_CHUNKS + 12;
  const Plane &target;
  Plane column;
  bool is_inside;

  static INLINE int quad() { return threadIdx.x / WARP_THREADS * 4 + lane() % 4; }

public:
  INLINE Writer(const Plane &target, int left) : target(target) {
    const int byte = left * CHANNELS + (CHANNELS == 3 ? lane() : quad()) * static_cast<int>(sizeof(uint4));
    column = {target.address + byte, target.pitch};
    is_inside = byte < target.width * CHANNELS && (CHANNELS != 3 || lane() < RGB_CHUNKS);
  }

  // Calls alternate their `turn`, so that one barrier is enough for each.
  INLINE void store(int top, int turn, const u32 (&words)[GROUPS][2][CHANNELS]) const {
    uint4 chunks[2];
    const int own_row = CHANNELS == 3 ? threadIdx.x / WARP_THREADS : lane() / 4, y = top + own_row;
    if constexpr (CHANNELS == 3) {
      __shared__ alignas(16) u32 rows[2][MMA_SIDE][RGB_PITCH];
#pragma unroll
      for (int i = 0; i < 6; i++)
        rows[turn % 2][lane() / 4 + i / 3 * 8][quad() * 3 + i % 3] = words[0][i / 3][i % 3];
      __syncthreads();
#pragma unroll
      for (int i = 0; i < 2; i++)
        if (is_inside)
          chunks[i] = reinterpret_cast<const uint4 *>(rows[turn % 2][own_row + 8 * i])[lane()];
    } else {
#pragma unroll
      for (int row = 0; row < 2; row++) {
        const auto word = [&](int i) { return words[i / CHANNELS][row][i % CHANNELS]; };
        chunks[row] = {word(0), word(1), word(2), word(3)};
      }
    }
#pragma unroll
    for (int row = 0; row < 2; row++)
      if (is_inside && y + row * (MMA_SIDE / 2) < target.height)
        *row_of<uint4>(column, y + row * (MMA_SIDE / 2)) = chunks[row];
  }
};

template <int BLOCKS, int GROUPS, int CHANNELS>
INLINE void enlarge_along_y(const RowSums<GROUPS, CHANNELS> (&window)[BAND_Y], const Band<BAND_Y> &band,
                            u32 (&words)[GROUPS][2][CHANNELS]) {
  uint4 weights[BLOCKS];
#pragma unroll
  for (int k = 0; k < BLOCKS; k++)
    weights[k] = read_band(band, k);
  sum_window<BLOCKS>(window, 0, [&](int k) { return weights[k]; }, 1, words);
}

template <int CHANNELS, int FACTOR> INLINE void enlarge(const EnlargeMmaArgs &args) {
  using G = Geometry<CHANNELS, FACTOR>;
  __shared__ Staged<CHANNELS, FACTOR> staged[2];
  __shared__ Band<G::BAND_X> bands_x[G::GROUPS];
  __shared__ Band<BAND_Y> bands_y[FACTOR];
  // Lanes ask for different weights, which the constant cache would serve one by one.
  __shared__ u32 tables[ENLARGE_MMA_TABLE];

  const int first_cell = blockIdx.x % args.strips * (WARPS * G::WARP_CELLS);
  const int top = blockIdx.x / args.strips * args.segment_rows,
            bottom = min(top + args.segment_rows, args.target.height);
  CellColumn<CHANNELS, FACTOR> column(args, first_cell + args.offsets[0]);
  int cell_row = top / FACTOR + args.offsets[1];
  column.load(cell_row);

  if (threadIdx.x < ENLARGE_MMA_TABLE)
    tables[threadIdx.x] = reinterpret_cast<const u32 *>(args.weights)[threadIdx.x];
  __syncthreads();
  const u16 *table_x = reinterpret_cast<const u16 *>(tables), *table_y = table_x + ENLARGE_MMA_TABLE;
  const int warp = threadIdx.x / WARP_THREADS, g = lane() / 4;
  // The pixels are renumbered, so that those which a lane stores are neighbours.
  for (int i = warp; i < G::GROUPS * G::BAND_X; i += WARPS) {
    const int pixel = g / 2 * 4 * G::GROUPS + i / G::BAND_X * 4 + g % 2;
    bands_x[i / G::BAND_X][i % G::BAND_X][lane()] =
        band_fragment<FACTOR>(table_x, pixel, pixel + 2, i % G::BAND_X * MMA_SIDE);
  }
  for (int i = warp; i < FACTOR * BAND_Y; i += WARPS) {
    const int row = i / BAND_Y * MMA_SIDE + g;
    bands_y[i / BAND_Y][i % BAND_Y][lane()] =
        band_fragment<FACTOR>(table_y, row, row + MMA_SIDE / 2, i % BAND_Y * MMA_SIDE);
  }

  const Writer<CHANNELS> writer(args.target, first_cell * FACTOR);
  RowSums<G::GROUPS, CHANNELS> window[BAND_Y] = {};
#pragma unroll 1
  for (int step = 0, y = top - (BAND_Y - 1) * MMA_SIDE * FACTOR; y < bottom; step++, y += MMA_SIDE * FACTOR) {
    // The other buffer may still be in use, but every warp was done with this one at the last barrier.
    column.store(staged[step % 2]);
    if (y + MMA_SIDE * FACTOR < bottom)
      column.load(cell_row += MMA_SIDE);
    __syncthreads();
#pragma unroll
    for (int k = 1; k < BAND_Y; k++)
      window[k - 1] = window[k];
    enlarge_along_x<CHANNELS, FACTOR>(staged[step % 2], bands_x, blocks_for(G::WARP_CELLS, args.taps[0]),
                                      window[BAND_Y - 1]);
#pragma unroll 1
    for (int i = 0; i < FACTOR && y >= top && y + i * MMA_SIDE < bottom; i++) {
      u32 words[G::GROUPS][2][CHANNELS];
      const int blocks = blocks_for((i + 1) * (MMA_SIDE / FACTOR), args.taps[1]);
      if (blocks == 1)
        enlarge_along_y<1>(window, bands_y[i], words);
      else if (blocks == 2)
        enlarge_along_y<2>(window, bands_y[i], words);
      else
        enlarge_along_y<BAND_Y>(window, bands_y[i], words);
      writer.store(y + i * MMA_SIDE, i, words);
    }
  }
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(enlarge_mma_c##CHANNELS##_f##FACTOR, EnlargeMmaArgs, 2) { enlarge<CHANNELS, FACTOR>(args); }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
