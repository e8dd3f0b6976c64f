// Copies or clears rows of bytes, on the GPU or in pinned memory. The driver would need a call for each file.
// @samples u8
#include "common/access.cuh"

KERNEL(copy_rows, CopyArgs, 8) {
  static_assert(ROW_ALIGNMENT == sizeof(uint4));
  const Position at = flat_position((args.target.width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT);
  if (at.y >= args.target.height)
    return;
  const int first = at.x * ROW_ALIGNMENT;
  const int count = min(args.target.width - first, ROW_ALIGNMENT);
  const bool clears = args.source.address == 0;
  const u8 *source = row_of<u8>(args.source, at.y) + first;
  u8 *target = row_of<u8>(args.target, at.y) + first;
  const u64 either = reinterpret_cast<u64>(source) | reinterpret_cast<u64>(target);
  if (count == ROW_ALIGNMENT && either % ROW_ALIGNMENT == 0) {
    *reinterpret_cast<uint4 *>(target) = clears ? uint4{} : *reinterpret_cast<const uint4 *>(source);
    return;
  }
  for (int index = 0; index < count; index++)
    target[index] = clears ? 0 : source[index];
}
