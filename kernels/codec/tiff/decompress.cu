// Decompresses many strips or tiles, each with a block of threads. Both methods first make a link for each
// byte.
// @samples u8
#include "codec/tiff/abi.h"
#include "codec/zlib/inflater.cuh"
#include "codec/zlib/links.cuh"

INLINE u32 *links_of(const DecompressArgs &args) {
  return array_at<u32>(args.links) + static_cast<u64>(blockIdx.x) * args.most_bytes;
}

INLINE void decline(const DecompressArgs &args) { *array_at<u32>(args.is_declined) = 1; }

// Writes the bytes of so many links to the chunk's rows, and returns their Adler-32.
INLINE u32 write_rows(const DecompressArgs &args, const TiffChunk &chunk, u32 total) {
  u64 byte_sum = 0, weighted_sum = 0;
  for (u32 first = 0; first < total; first += RESOLVE_RUN * BLOCK_THREADS) {
    // With the earlier links resolved, a chain ends after one jump out of this stretch.
    __syncthreads();
    const u32 start = first + RESOLVE_RUN * threadIdx.x;
    if (start >= total)
      continue;
    const u32 bytes = resolved(links_of(args), start, total);
    array_at<u32>(chunk.rows)[start / 4] = bytes;
    // The second sum counts each byte once for every place from its own to the end.
    const u64 sum = __dp4a(bytes, 0x01010101u, 0u);
    byte_sum += sum, weighted_sum += (total - start) * sum - __dp4a(bytes, 0x03020100u, 0u);
  }
  const u32 low = (1 + block_sum(byte_sum)) % ADLER_MODULUS;
  return (total + block_sum(weighted_sum)) % ADLER_MODULUS << 16 | low;
}

KERNEL(tiff_inflate, DecompressArgs, 3) {
  __shared__ Workspace shared;
  const TiffChunk chunk = array_at<TiffChunk>(args.chunks)[blockIdx.x];
  if (chunk.rows == 0)
    return;
  const u32 bits = 8 * (chunk.coded_bytes - sizeof(u32));
  const InflateArgs zlib = {chunk.coded, reinterpret_cast<u64>(links_of(args)), bits, args.most_bytes};
  Inflater<true> inflater(zlib, shared, WINDOW_ALLOWANCE + bits / 64);
  const InflateState end = inflater.run({FIRST_BIT, AT_HEADER}, bits);
  const bool is_whole = end.block == ENDED && end.bit <= bits && inflater.position >= chunk.needed_bytes;
  if (__syncthreads_or(!is_whole || inflater.is_damaged))
    return decline(args);
  const u32 stated = __byte_perm(BitReader(zlib, round_up(end.bit, 8)).peek(), 0, 0x0123);
  if (write_rows(args, chunk, inflater.position) != stated)
    decline(args);
}

// Between two clear codes, each code's width follows from its index, so all of them can be read at once.
constexpr u32 CLEAR = 256, FIRST_ENTRY = 258, MOST_CODES = 4096, THREAD_CODES = MOST_CODES / BLOCK_THREADS;

// Returns the bits that come before the code of this index. Codes grow by a bit one entry early.
INLINE u32 bits_before(int index) {
  return 9 * index + max(index - 254, 0) + max(index - 766, 0) + max(index - 1790, 0);
}

// Past the stream's end, it is the code that ends a stream.
INLINE u32 code_at(const TiffChunk &chunk, u32 first_bit, u32 index) {
  const u32 bit = first_bit + bits_before(index), width = bits_before(index + 1) - bits_before(index);
  if (bit + width > 8 * chunk.coded_bytes)
    return CLEAR + 1;
  const u32 *words = array_at<const u32>(chunk.coded) + bit / 32;
  return __funnelshift_l(__byte_perm(words[1], 0, 0x0123), __byte_perm(words[0], 0, 0x0123), bit) >>
         (32 - width);
}

// An entry of the table is the string of an earlier code and the byte after that, which is a match in the
// output. Its length is one more than that code's, and pointer jumping finds all the lengths together.
KERNEL(tiff_lzw, DecompressArgs, 4) {
  constexpr u32 ROOT = 0xffff;
  // First each has an earlier code in its top half and the length that it adds to that. Then it is a place.
  __shared__ u32 entries[MOST_CODES + 1], count;
  const TiffChunk chunk = array_at<TiffChunk>(args.chunks)[blockIdx.x];
  if (chunk.rows == 0)
    return;
  u32 *links = links_of(args), position = 0;
  for (u32 bit = 0; position < chunk.needed_bytes; bit += bits_before(count + 1)) {
    __syncthreads();
    if (threadIdx.x == 0)
      count = MOST_CODES;
    __syncthreads();
    for (u32 index = threadIdx.x; index < MOST_CODES; index += BLOCK_THREADS) {
      const u32 code = code_at(chunk, bit, index);
      entries[index] = (code < CLEAR ? ROOT : code - FIRST_ENTRY) << 16 | 1;
      if (code >= CLEAR && code - FIRST_ENTRY >= index)
        atomicMin(&count, index);
    }
    __syncthreads();

    u32 own[THREAD_CODES];
    for (bool is_open = true; is_open; is_open = __syncthreads_or(is_open)) {
      is_open = false;
#pragma unroll
      for (u32 i = 0; i < THREAD_CODES; i++) {
        const u32 index = i * BLOCK_THREADS + threadIdx.x;
        own[i] = index < count ? entries[index] : ROOT << 16;
        if (own[i] >> 16 != ROOT)
          own[i] = entries[own[i] >> 16] + (own[i] & 0xffff), is_open = true;
      }
      __syncthreads();
#pragma unroll
      for (u32 i = 0; i < THREAD_CODES; i++)
        entries[i * BLOCK_THREADS + threadIdx.x] = own[i];
    }
    u32 length = 0, total;
#pragma unroll
    for (u32 i = 0; i < THREAD_CODES; i++)
      length += own[i] = entries[threadIdx.x * THREAD_CODES + i] & 0xffff;
    u32 place = position + block_prefix_sum(length, total);
#pragma unroll
    for (u32 i = 0; i < THREAD_CODES; i++)
      entries[threadIdx.x * THREAD_CODES + i] = place, place += own[i];
    position += total;
    if (threadIdx.x == 0)
      entries[MOST_CODES] = position;
    __syncthreads();

    for (u32 index = threadIdx.x; index < count; index += BLOCK_THREADS) {
      const u32 code = code_at(chunk, bit, index), start = entries[index];
      const u32 first = code < CLEAR ? LITERAL | code : entries[code - FIRST_ENTRY];
      for (u32 at = start; at < min(entries[index + 1], chunk.needed_bytes); at++)
        links[at] = first + (at - start);
    }
    // Only the stream's first code may clear a table that is empty, which bounds the work by the output.
    const bool goes_on = count < MOST_CODES && code_at(chunk, bit, count) == CLEAR && (count > 0 || bit == 0);
    if (!goes_on && position < chunk.needed_bytes)
      return decline(args);
  }
  write_rows(args, chunk, chunk.needed_bytes);
}
