// Encodes a baseline JPEG scan, with libjpeg's arithmetic. A block of threads takes one restart interval
// all the way from its pixels to its stuffed bytes, a thread to each 8×8 block, and `jpeg_join` then
// puts the intervals end to end.
// @samples u8
#include "codec/jpeg/format.cuh"

// The odd number of words puts the threads' blocks in different banks.
constexpr u32 SAMPLE_PITCH = BLOCK + 4;
constexpr u32 BIT_WORDS = 8192, NO_ROOM = ~0u;
constexpr u32 END_OF_BLOCK = 0, SIXTEEN_ZEROS = 15 * 11;

struct Mcus {
  u32 first, count;

  INLINE Mcus(const McuLayout &layout) {
    const u32 most = BLOCK_THREADS / layout.blocks;
    first = blockIdx.x * most, count = min(most, layout.count - first);
  }
};

// Converts the interval's pixels into the samples of its blocks. A thread takes the pixels under one
// chroma sample at a time, and repeats the image's edges as libjpeg does.
INLINE void gather_samples(const JpegEncodeArgs &args, u32 across, u32 down, u8 *samples) {
  const McuLayout &layout = args.layout;
  const Mcus mcus(layout);
  const u32 luma_blocks = across * down, column = threadIdx.x % 8, row = threadIdx.x % BLOCK / 8;
  const int last_x = args.source.width - 1, last_y = args.source.height - 1;
#pragma unroll 2
  for (u32 mcu = threadIdx.x / BLOCK; mcu < mcus.count; mcu += BLOCK_THREADS / BLOCK) {
    const u32 mcu_y = (mcus.first + mcu) / layout.across, mcu_x = mcus.first + mcu - mcu_y * layout.across;
    const int left = (8 * mcu_x + column) * across, top = (8 * mcu_y + row) * down;
    u8 *own = samples + mcu * layout.blocks * SAMPLE_PITCH;
    if (luma_blocks == 1 && layout.blocks == 1) {
      own[threadIdx.x % BLOCK] = row_of<u8>(args.source, min(top, last_y))[min(left, last_x)];
      continue;
    }
    // Below the image, luma repeats its last row, and chroma its own last row.
    const int chroma_top = min(top, last_y & -static_cast<int>(down));
    int blue = 0, red = 0;
    u32 lumas[4];
#pragma unroll
    for (u32 index = 0; index < 4; index++) {
      const u32 dx = index % 2, dy = index / 2;
      if (dx >= across || dy >= down)
        continue;
      const u8 *pixel = row_of<u8>(args.source, min(chroma_top + static_cast<int>(dy), last_y)) +
                        3 * min(left + static_cast<int>(dx), last_x);
      const int r = pixel[0], g = pixel[1], b = pixel[2];
      constexpr int CHROMA_BIAS = (128 << 16) + 32767;
      blue += (-11059 * r - 21709 * g + 32768 * b + CHROMA_BIAS) >> 16;
      red += (32768 * r - 27439 * g - 5329 * b + CHROMA_BIAS) >> 16;
      lumas[index] = (19595 * r + 38470 * g + 7471 * b + 32768) >> 16;
    }
    const u32 x = column * across, y = row * down;
    u8 *luma = own + (y / 8 * across + x / 8) * SAMPLE_PITCH + y % 8 * 8 + x % 8;
#pragma unroll
    for (u32 index = 0; index < 4; index++)
      if (index % 2 < across && index / 2 < down)
        luma[index / 2 * 8 + index % 2] = down == 2 && top > last_y ? lumas[index | 2] : lumas[index];
    const int bias = across == 1 ? down / 2 : column % 2 + down - 1, shift = luma_blocks / 2;
    own[luma_blocks * SAMPLE_PITCH + threadIdx.x % BLOCK] = (blue + bias) >> shift;
    own[(luma_blocks + 1) * SAMPLE_PITCH + threadIdx.x % BLOCK] = (red + bias) >> shift;
  }
}

// Whether a block only fills its MCU beyond the image. It then has no detail, and repeats the DC before it.
INLINE bool is_filler(const JpegEncodeArgs &args, u32 first_mcu, u32 block) {
  const McuLayout &layout = args.layout;
  const u32 mcu = first_mcu + block / layout.blocks, within = block % layout.blocks;
  const u32 x = mcu % layout.across * layout.luma_across + within % layout.luma_across;
  const u32 y = mcu / layout.across * layout.luma_down + within / layout.luma_across;
  return component_of(layout, within) == 0 && (8 * x >= args.source.width || 8 * y >= args.source.height);
}

// Calls `put(bits, count)` with each symbol of a block and its value. The coefficients are in pairs, in
// zigzag order, and the first is the difference from the DC before it.
template <class Put> INLINE void for_each_symbol(const u32 (&pairs)[BLOCK / 2], const u32 *codes, Put put) {
  const auto put_value = [&](u32 first_code, int value) {
    const u32 size = 32 - __clz(abs(value)), code = codes[first_code + size];
    put((code & 0xffff) << size | ((value - (value < 0)) & ((1 << size) - 1)), (code >> 16) + size);
  };
  put_value(JPEG_AC_CODES, static_cast<short>(pairs[0]));
  u32 last = 0;
#pragma unroll
  for (u32 place = 1; place < BLOCK; place++) {
    if (const int value = static_cast<short>(pairs[place / 2] >> 16 * (place % 2))) {
      u32 zeros = place - 1 - last;
#pragma unroll 1
      for (; place > 16 && zeros >= 16; zeros -= 16)
        put_value(SIXTEEN_ZEROS, 0);
      put_value(11 * zeros, value), last = place;
    }
  }
  if (last < BLOCK - 1)
    put_value(END_OF_BLOCK, 0);
}

// Copies the interval's bytes out with a zero after each 0xff, and returns how many that makes.
INLINE u32 write_stuffed(const JpegEncodeArgs &args, const u32 *words, u32 bytes) {
  const u32 share = (bytes + BLOCK_THREADS - 1) / BLOCK_THREADS;
  const u32 start = min(threadIdx.x * share, bytes), end = min(start + share, bytes);
  const auto byte_at = [&](u32 index) { return reinterpret_cast<const u8 *>(words)[index ^ 3]; };
  u32 own = end - start, total;
  for (u32 index = start; index < end; index++)
    own += byte_at(index) == 0xff;
  u8 *target = array_at<u8>(args.segments + static_cast<u64>(blockIdx.x) * JPEG_SEGMENT_ROOM) +
               block_prefix_sum(own, total);
  // The joined interval is followed by a marker, and the first comes after the result's length.
  if (total + 2 + CODED_START > JPEG_SEGMENT_ROOM)
    return NO_ROOM;
  for (u32 index = start; index < end; index++)
    if ((*target++ = byte_at(index)) == 0xff)
      *target++ = 0;
  return total;
}

KERNEL(jpeg_segments, JpegEncodeArgs, 2) {
  const JpegEncodeTables &tables = *array_at<const JpegEncodeTables>(args.tables);
  // The samples' memory holds the coded bits afterwards, each word from its top bit down.
  __shared__ u32 words[BIT_WORDS], codes[JPEG_ALL_CODES];
  __shared__ uint2 divisors[2][BLOCK + 1];
  __shared__ short dcs[BLOCK_THREADS];
  static_assert(sizeof(words) >= BLOCK_THREADS * SAMPLE_PITCH);
  const McuLayout &layout = args.layout;
  const Mcus mcus(layout);
  for (u32 index = threadIdx.x; index < JPEG_ALL_CODES; index += BLOCK_THREADS)
    codes[index] = tables.codes[index];
  // The transform leaves its results eight times too large. Multiplying by this reciprocal divides exactly.
  if (const u32 index = threadIdx.x; index < 2 * BLOCK)
    divisors[index / BLOCK][index % BLOCK] = {4u * tables.quantisation[index],
                                              ~0u / (8 * tables.quantisation[index]) + 1};
  // With the usual sampling as constants, most of the arithmetic on places folds away.
  if (layout.luma_across == 2 && layout.luma_down == 2)
    gather_samples(args, 2, 2, reinterpret_cast<u8 *>(words));
  else
    gather_samples(args, layout.luma_across, layout.luma_down, reinterpret_cast<u8 *>(words));
  __syncthreads();

  const u32 thread = threadIdx.x, within = thread % layout.blocks,
            is_chroma = component_of(layout, within) > 0;
  const bool has_block = thread < mcus.count * layout.blocks,
             is_real = has_block && !is_filler(args, mcus.first, thread);
  u32 pairs[BLOCK / 2] = {};
  if (is_real) {
    u32 values[BLOCK];
#pragma unroll
    for (u32 index = 0; index < BLOCK; index++)
      values[index] = (words[thread * SAMPLE_PITCH / 4 + index / 4] >> 8 * (index % 4) & 255) - 128;
#pragma unroll
    for (int row = 0; row < 8; row++)
      forward_dct<1, DCT_BITS - DCT_KEPT_BITS>(values + 8 * row);
#pragma unroll
    for (int column = 0; column < 8; column++)
      forward_dct<8, DCT_BITS + DCT_KEPT_BITS>(values + column);
#pragma unroll
    for (int index = 0; index < BLOCK; index++) {
      const int value = values[index], place = zigzag_place(index);
      const u32 level = __umulhi(abs(value) + divisors[is_chroma][index].x, divisors[is_chroma][index].y);
      pairs[place / 2] |= ((value < 0 ? -level : level) & 0xffff) << 16 * (place % 2);
    }
  }
  dcs[thread] = pairs[0];
  __syncthreads();
  if (is_real) {
    const int chroma_blocks = layout.blocks - layout.luma_across * layout.luma_down;
    int before = thread - (is_chroma ? layout.blocks : within ? 1 : chroma_blocks + 1);
    while (before > 0 && is_filler(args, mcus.first, before))
      before--;
    pairs[0] = __byte_perm(pairs[0] - (before >= 0 ? dcs[before] : 0), pairs[0], 0x7610);
  }

  const u32 *own_codes = codes + is_chroma * JPEG_CODES;
  u32 own_bits = 0, total;
  if (has_block)
    for_each_symbol(pairs, own_codes, [&](u32, u32 count) { own_bits += count; });
  u32 bit = block_prefix_sum(own_bits, total), length = NO_ROOM;
  if (total / 32 + 2 <= BIT_WORDS) {
    // Ones pad the last byte.
    for (u32 index = thread; index < total / 32 + 2; index += BLOCK_THREADS)
      words[index] = index == total / 32 ? ~0u >> total % 32 : 0;
    __syncthreads();
    if (has_block)
      for_each_symbol(pairs, own_codes, [&](u32 value, u32 count) {
        const u64 placed = static_cast<u64>(value) << (64 - count - bit % 32);
        atomicOr(&words[bit / 32], static_cast<u32>(placed >> 32));
        if (static_cast<u32>(placed))
          atomicOr(&words[bit / 32 + 1], static_cast<u32>(placed));
        bit += count;
      });
    __syncthreads();
    length = write_stuffed(args, words, (total + 7) / 8);
  }
  if (thread == 0)
    array_at<u32>(args.lengths)[blockIdx.x] = length;
}

// Puts each interval after those before it, with a restart marker, or after the last the end marker.
KERNEL(jpeg_join, JpegEncodeArgs, 8) {
  const u32 *lengths = array_at<u32>(args.lengths);
  u64 own = 0;
  for (u32 index = threadIdx.x; index <= blockIdx.x; index += BLOCK_THREADS)
    own += lengths[index] + 2ull;
  // One interval that had no room makes the sum too large for any that follow it.
  const u64 end = block_sum(own);
  const bool is_last = blockIdx.x + 1 == blocks_of(args), fits = end < NO_ROOM;
  if (is_last && threadIdx.x == 0)
    *array_at<u32>(args.result) = fits ? end : 0;
  if (!fits)
    return;
  const u32 length = lengths[blockIdx.x];
  const u8 *source = array_at<const u8>(args.segments + static_cast<u64>(blockIdx.x) * JPEG_SEGMENT_ROOM);
  u8 *target = array_at<u8>(args.result + CODED_START + end - 2 - length);
  for (u32 index = threadIdx.x; index < length + 2; index += BLOCK_THREADS)
    target[index] = index < length    ? source[index]
                    : index == length ? 0xff
                    : is_last         ? 0xd9
                                      : 0xd0 + blockIdx.x % 8;
}
