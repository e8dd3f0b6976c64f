// Enlarges f32 cells by FACTOR along both axes with the spline that shrank them. Pixel x takes cells
// x / FACTOR + offset onwards, by the weights of phase x % FACTOR.
#include "common/access.cuh"
#include "convolution/abi.h"

// Interpolates one quad of the output along x, in any row of cells.
template <int CHANNELS, int FACTOR> class Interpolator {
  // Then the quad's samples share their cells, which can be read as whole vectors.
  static constexpr bool ONE_SPAN = CHANNELS != 3 && 4 / CHANNELS <= FACTOR;
  int first_cells[4];
  float4 weights[4];

public:
  INLINE Interpolator(int quad, int width, int offset, const float4 *phases) {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int x = CHANNELS == 3 ? (4 * quad + i) / CHANNELS : quad * (4 / CHANNELS) + i / CHANNELS;
      first_cells[i] = (min(x, width - 1) / FACTOR + offset) * CHANNELS + (4 * quad + i) % CHANNELS;
      weights[i] = phases[x % FACTOR];
    }
  }

  using Cells = float[4][SPLINE_ORDER];

  INLINE void load(const float *row, Cells &cells) const {
#pragma unroll
    for (int k = 0; k < SPLINE_ORDER; k++) {
      if constexpr (ONE_SPAN) {
        const Vector<CHANNELS> cell = reinterpret_cast<const Vector<CHANNELS> *>(row + first_cells[0])[k];
#pragma unroll
        for (int i = 0; i < 4; i++)
          cells[i][k] = __uint_as_float(cell.words[i % CHANNELS]);
      } else {
#pragma unroll
        for (int i = 0; i < 4; i++)
          cells[i][k] = (row + first_cells[i])[k * CHANNELS];
      }
    }
  }

  INLINE void blend(const Cells &cells, float (&result)[4]) const {
#pragma unroll
    for (int i = 0; i < 4; i++)
      result[i] = weights[i].x * cells[i][0] + weights[i].y * cells[i][1] + weights[i].z * cells[i][2] +
                  weights[i].w * cells[i][3];
  }
};

// Marks the line to leave the L2 cache first, so that the output does not push the cells out.
template <class T> INLINE void store_streaming(Quad<T> *target, const Quad<T> &quad) {
  if constexpr (sizeof(T) == 1)
    __stcs(target->words, quad.words[0]);
  else if constexpr (sizeof(T) == 2)
    __stcs(reinterpret_cast<uint2 *>(target), reinterpret_cast<const uint2 &>(quad));
  else
    __stcs(reinterpret_cast<uint4 *>(target), reinterpret_cast<const uint4 &>(quad));
}

template <int CHANNELS, int FACTOR> INLINE void enlarge(const ResampleArgs &args) {
  // Lanes ask for different phases, which the constant cache would serve one by one.
  __shared__ float4 phases[FACTOR];
  if (threadIdx.x < FACTOR * SPLINE_ORDER)
    reinterpret_cast<float *>(phases)[threadIdx.x] = args.weights[threadIdx.x];
  __syncthreads();

  const int quad = blockIdx.x % args.tiles_across * BLOCK_THREADS + threadIdx.x;
  const int top = blockIdx.x / args.tiles_across * args.tile_rows;
  if (4 * quad >= args.target.width * CHANNELS)
    return;
  const Interpolator<CHANNELS, FACTOR> along_x(quad, args.target.width, args.offset_x, phases);
  const auto cell_row = [&](int y) {
    return row_of<f32>(args.source, min(y + args.offset_y, args.source.height - 1));
  };

  typename Interpolator<CHANNELS, FACTOR>::Cells cells;
  float window[SPLINE_ORDER][4];
#pragma unroll
  for (int k = 1; k < SPLINE_ORDER; k++) {
    along_x.load(cell_row(top / FACTOR + k - 1), cells);
    along_x.blend(cells, window[k]);
  }
  along_x.load(cell_row(top / FACTOR + SPLINE_ORDER - 1), cells);

  const Plane column = {args.target.address + quad * sizeof(Quad<Sample>), args.target.pitch};
  const int bottom = min(top + args.tile_rows, args.target.height);
  with_coding<Sample>(args.coding, [&](Coding coding) {
#pragma unroll 1
    for (int y = top; y < bottom; y += FACTOR) {
#pragma unroll
      for (int i = 0; i < 4 * (SPLINE_ORDER - 1); i++)
        window[i / 4][i % 4] = window[i / 4 + 1][i % 4];
      along_x.blend(cells, window[SPLINE_ORDER - 1]);
      // The next cells are on their way while these rows are made.
      along_x.load(cell_row(y / FACTOR + SPLINE_ORDER), cells);
#pragma unroll
      for (int phase = 0; phase < FACTOR; phase++) {
        float sums[4] = {};
#pragma unroll
        for (int i = 0; i < 4 * SPLINE_ORDER; i++)
          sums[i % 4] = fmaf(args.weights[phase * SPLINE_ORDER + i / 4], window[i / 4][i % 4], sums[i % 4]);
        const Quad<Sample> samples = encode<Sample, CHANNELS>(sums, coding);
        if (y + phase < bottom)
          store_streaming(row_of<Quad<Sample>>(column, y + phase), samples);
      }
    }
  });
}

#define DEFINE_FACTOR(CHANNELS, FACTOR)                                                                      \
  KERNEL(blur_enlarge_c##CHANNELS##_f##FACTOR, ResampleArgs, 3) { enlarge<CHANNELS, FACTOR>(args); }
#define DEFINE(CHANNELS)                                                                                     \
  DEFINE_FACTOR(CHANNELS, 2)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 4)                                                                                 \
  DEFINE_FACTOR(CHANNELS, 8)
FOR_EACH_CHANNEL_COUNT(DEFINE)
