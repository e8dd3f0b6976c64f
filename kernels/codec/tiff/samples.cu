// Between a TIFF's chunks and planes of pixels. It is the twin of `src/codec/tiff/chunks.rs` and `encode.rs`.
// @samples u8
#include "codec/tiff/abi.h"
#include "common/access.cuh"
#include "common/block_scan.cuh"

INLINE u32 load_number(const u8 *numbers, u32 index, u32 bytes) {
  return bytes == 1   ? numbers[index]
         : bytes == 2 ? reinterpret_cast<const u16 *>(numbers)[index]
                      : reinterpret_cast<const u32 *>(numbers)[index];
}

INLINE void store_number(u8 *numbers, u32 index, u32 bytes, u32 value) {
  if (bytes == 1)
    numbers[index] = value;
  else if (bytes == 2)
    reinterpret_cast<u16 *>(numbers)[index] = value;
  else
    reinterpret_cast<u32 *>(numbers)[index] = value;
}

// Turns a number from the file's order of bytes into ours, or back.
INLINE u32 in_order(const ChunkFormat &format, u32 number, u32 bytes) {
  return format.is_big_endian ? __byte_perm(number, 0, 0x0123) >> (32 - 8 * bytes) : number;
}

INLINE u32 row_bytes_of(const ChunkFormat &format) {
  return format.width * format.samples * format.sample_bytes;
}

// A warp undoes the predictor of one row, in place.
KERNEL(tiff_restore, RestoreArgs, 8) {
  const ChunkFormat &format = args.format;
  const u32 lane = threadIdx.x % WARP_THREADS, warp = blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP_THREADS;
  if (warp / format.height >= args.count)
    return;
  const TiffChunk &chunk = array_at<TiffChunk>(args.chunks)[warp / format.height];
  const u32 offset = warp % format.height * row_bytes_of(format);
  if (chunk.rows == 0 || offset >= chunk.needed_bytes)
    return;
  u8 *row = array_at<u8>(chunk.rows) + offset;
  const u32 bytes = format.predictor == PREDICTS_FLOATS ? 1 : format.sample_bytes;
  const u32 length = format.width * format.sample_bytes / bytes;
  for (u32 sample = 0; sample < format.samples; sample++) {
    u32 before = 0;
    for (u32 first = 0; first < length; first += WARP_THREADS) {
      const u32 index = (first + lane) * format.samples + sample;
      u32 sum = first + lane < length ? in_order(format, load_number(row, index, bytes), bytes) : 0;
#pragma unroll
      for (u32 distance = 1; distance < WARP_THREADS; distance *= 2) {
        const u32 other = __shfl_up_sync(WHOLE_WARP, sum, distance);
        sum += lane >= distance ? other : 0;
      }
      if (first + lane < length)
        store_number(row, index, bytes, in_order(format, before + sum, bytes));
      before += __shfl_sync(WHOLE_WARP, sum, WARP_THREADS - 1);
    }
  }
}

INLINE u32 stored_sample(const ChunkFormat &format, const u8 *row, u32 index) {
  if (format.predictor != PREDICTS_FLOATS)
    return in_order(format, load_number(row, index, format.sample_bytes), format.sample_bytes);
  // The row holds all its samples' top bytes first, whatever the file's order.
  u32 bits = 0;
  for (u32 rank = 0; rank < format.sample_bytes; rank++)
    bits = bits << 8 | row[rank * format.width * format.samples + index];
  return bits;
}

// Returns the least and the largest of the file's integers.
INLINE longlong2 limits_of(const ChunkFormat &format) {
  const long long count = 1ll << 8 * format.sample_bytes;
  return format.stored_as == STORED_SIGNED ? longlong2{-count / 2, count / 2 - 1} : longlong2{0, count - 1};
}

// A thread makes one pixel of the target.
KERNEL(tiff_place, PlaceArgs, 8) {
  const ChunkFormat &format = args.format;
  const Position at = flat_position(args.target.plane.width);
  if (at.y >= args.target.plane.height)
    return;
  const u32 x = args.left + at.x, y = args.top + at.y;
  const TiffChunk *first =
      array_at<TiffChunk>(args.chunks) + y / format.height * args.across + x / format.width;
  u8 *target = row_of<u8>(args.target.plane, at.y);
  for (int channel = 0; channel < args.target.channels; channel++) {
    const u32 sample = args.first_sample + channel;
    const u64 rows = first[sample * args.plane_chunks].rows;
    const u32 index = x % format.width * format.samples + (args.plane_chunks ? 0 : sample);
    const u32 offset = y % format.height * row_bytes_of(format);
    const u32 bits = rows ? stored_sample(format, array_at<u8>(rows) + offset, index) : args.blank;
    if (format.stored_as == STORED_AS_HELD) {
      store_number(target, at.x * args.target.channels + channel, format.sample_bytes, bits);
      continue;
    }
    const longlong2 limits = limits_of(format);
    const long long whole = bits > limits.y ? bits + 2 * limits.x : bits;
    // The ends of the range come back exactly. The CPU knows what to do with any other that f32 may round.
    if (llabs(whole) > 1 << 24 && whole != limits.x && whole != limits.y)
      *array_at<u32>(args.is_declined) = 1;
    reinterpret_cast<f32 *>(target)[at.x * args.target.channels + channel] = whole;
  }
}

// Returns a sample as the file holds it. A tile is padded with zeros.
INLINE u32 sample_to_store(const PredictArgs &args, int x, int y, int channel) {
  if (x >= args.source.plane.width || y >= args.source.plane.height)
    return 0;
  const u8 *row = row_of<u8>(args.source.plane, y);
  const u32 index = x * args.source.channels + channel;
  if (args.format.stored_as == STORED_AS_HELD)
    return load_number(row, index, args.format.sample_bytes);
  const float value = reinterpret_cast<const f32 *>(row)[index];
  const longlong2 limits = limits_of(args.format);
  return isnan(value) ? 0 : min(max(__float2ll_rz(roundf(value)), limits.x), limits.y);
}

// A thread takes one pixel of a plane to its chunk, less the one before it.
KERNEL(tiff_predict, PredictArgs, 8) {
  const ChunkFormat &format = args.format;
  const Position at = flat_position(args.across * format.width);
  if (at.y >= args.height)
    return;
  const u32 x = at.x % format.width, chunk = at.y / format.height * args.across + at.x / format.width;
  u8 *row = array_at<u8>(args.rows + chunk * args.stride) + at.y % format.height * row_bytes_of(format);
  for (int channel = 0; channel < args.source.channels; channel++) {
    const u32 index = x * format.samples + args.first_sample + channel;
    const u32 own = sample_to_store(args, at.x, at.y, channel);
    if (format.predictor == PREDICTS_INTEGERS) {
      store_number(row, index, format.sample_bytes,
                   own - (x ? sample_to_store(args, at.x - 1, at.y, channel) : 0));
      continue;
    }
    // The bytes of one rank follow those of the rank above, so the first comes after the last sample's.
    const u32 before = x ? sample_to_store(args, at.x - 1, at.y, channel)
                         : sample_to_store(args, at.x + format.width - 1, at.y, channel) >> 8;
    for (u32 rank = 0; rank < format.sample_bytes; rank++) {
      const u32 shift = 8 * (format.sample_bytes - 1 - rank);
      row[rank * format.width * format.samples + index] = (own >> shift) - (before >> shift);
    }
  }
}
