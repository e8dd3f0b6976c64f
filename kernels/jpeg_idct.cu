// From a JPEG's coefficients to one component's samples, a block a thread and all in registers.
#include "common/access.cuh"

// Where the zigzag has the coefficient of this row and column.
__device__ constexpr int zigzag(int row, int column) {
  const int diagonal = row + column, along = diagonal % 2 ? row : column;
  return diagonal < 8 ? diagonal * (diagonal + 1) / 2 + along
                      : 64 - (15 - diagonal) * (16 - diagonal) / 2 + along - (diagonal - 7);
}

// The weight of a frequency in a sample: half the cosine of (2·sample + 1)·frequency·π/16.
__device__ constexpr float basis(int sample, int frequency) {
  constexpr float HALF_COSINES[] = {0.5f,        0.49039264f, 0.46193977f, 0.41573481f, 0.35355339f,
                                    0.27778512f, 0.19134172f, 0.09754516f, 0.f};
  const int turn = frequency == 0 ? 4 : (2 * sample + 1) * frequency % 32,
            angle = turn > 16 ? 32 - turn : turn;
  return angle > 8 ? -HALF_COSINES[16 - angle] : HALF_COSINES[angle];
}

// In place. The two halves of the result share their even and their odd frequencies' sums.
template <int STRIDE> INLINE void inverse_dct(float *values) {
  float sums[4][2] = {};
#pragma unroll
  for (int i = 0; i < 32; i++)
    sums[i / 8][i % 2] = fmaf(basis(i / 8, i % 8), values[i % 8 * STRIDE], sums[i / 8][i % 2]);
#pragma unroll
  for (int i = 0; i < 4; i++)
    values[i * STRIDE] = sums[i][0] + sums[i][1], values[(7 - i) * STRIDE] = sums[i][0] - sums[i][1];
}

KERNEL(2) jpeg_idct(const __grid_constant__ IdctArgs args) {
  const Position at = flat_position((args.target.width + 7) / 8);
  if (8 * at.y >= args.target.height)
    return;
  const int mcu = at.y / args.down * args.mcus_across + at.x / args.across;
  const int block =
      mcu * args.mcu_blocks + args.first_block + at.y % args.down * args.across + at.x % args.across;
  u32 words[32];
  load_run(reinterpret_cast<const u32 *>(args.coefficients) + 32ull * block, 0, sizeof(words), words);

  float values[64];
#pragma unroll
  for (int i = 0; i < 64; i++) {
    const int place = zigzag(i / 8, i % 8);
    values[i] = static_cast<short>(words[place / 2] >> 16 * (place % 2)) * args.steps[place];
  }
#pragma unroll
  for (int column = 0; column < 8; column++)
    inverse_dct<8>(values + column);
#pragma unroll
  for (int row = 0; row < 8; row++) {
    float *samples = values + 8 * row;
    inverse_dct<1>(samples);
#pragma unroll
    for (int x = 0; x < 8; x++)
      samples[x] = fminf(fmaxf(samples[x] + 128, 0.f), 255.f);
    const u32 packed[] = {pack<u8>(samples).words[0], pack<u8>(samples + 4).words[0]};
    if (8 * at.y + row < args.target.height)
      store_run(row_of<u8>(args.target, 8 * at.y + row), at.x, args.target.width, packed);
  }
}
