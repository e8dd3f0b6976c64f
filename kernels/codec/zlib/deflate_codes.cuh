// Builds Huffman codes from counts, with a whole block of threads.
#pragma once
#include "codec/zlib/format.cuh"

// Sets each code, reversed for a stream that starts at the lowest bit and with its length in the top
// half. At least two of the `SYMBOLS` counts must be above 0. The block is synchronised before and after.
template <u32 SYMBOLS, u32 MAX_BITS> INLINE void build_codes(const u32 *counts, u32 *codes) {
  // The tree's nodes are the used symbols from the rarest up, and then the joins in the order they are made.
  __shared__ u32 weights[2 * SYMBOLS], used;
  __shared__ u16 parents[2 * SYMBOLS], ranks[SYMBOLS];
  __shared__ u8 lengths[SYMBOLS];
  __syncthreads();
  for (u32 symbol = threadIdx.x; symbol < SYMBOLS; symbol += BLOCK_THREADS) {
    const u32 own = counts[symbol];
    u32 rank = 0, all = 0;
    for (u32 other = 0; other < SYMBOLS; other++) {
      const u32 count = counts[other];
      all += count > 0, rank += count > 0 && (count < own || (count == own && other < symbol));
    }
    ranks[symbol] = rank;
    if (own > 0)
      weights[rank] = own;
    if (symbol == 0)
      used = all;
  }
  __syncthreads();

  // The rarest symbols are counted as commoner until the longest code fits.
  for (u32 least = 1, is_too_long = true; is_too_long; least *= 4) {
    const u32 root = 2 * used - 2;
    for (u32 join = used, leaf = 0, inner = used; threadIdx.x == 0 && join <= root; join++) {
      u32 sum = 0;
      for (int child = 0; child < 2; child++) {
        const u32 leaf_weight = leaf < used ? max(weights[leaf], least) : ~0u,
                  inner_weight = inner < join ? weights[inner] : ~0u;
        parents[leaf_weight <= inner_weight ? leaf++ : inner++] = join;
        sum += min(leaf_weight, inner_weight);
      }
      weights[join] = sum;
    }
    __syncthreads();
    u32 longest = 0;
    for (u32 symbol = threadIdx.x; symbol < SYMBOLS; symbol += BLOCK_THREADS) {
      u32 length = 0;
      for (u32 node = ranks[symbol]; counts[symbol] > 0 && node != root; node = parents[node])
        length++;
      lengths[symbol] = length, longest = max(longest, length);
    }
    is_too_long = __syncthreads_or(longest > MAX_BITS);
  }

  for (u32 symbol = threadIdx.x; symbol < SYMBOLS; symbol += BLOCK_THREADS) {
    const u32 own = lengths[symbol];
    u32 start = 0;
    for (u32 other = 0; other < SYMBOLS; other++)
      if (const u32 length = lengths[other];
          length > 0 && (length < own || (length == own && other < symbol)))
        start += 1u << (32 - length);
    codes[symbol] = __brev(start) | own << 16;
  }
  __syncthreads();
}
