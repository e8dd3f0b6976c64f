// Turns links into the bytes that they lead to.
#pragma once
#include "codec/zlib/format.cuh"

// Returns the four bytes from `start` on, with zeros from `total` on. It jumps pointers: links lead only
// backwards, and a race only ever sees one that is further along the same chain.
INLINE u32 resolved(u32 *links, u32 start, u32 total) {
  static_assert(RESOLVE_RUN == 4, "a thread's links are one uint4");
  const uint4 loaded = __ldcg(reinterpret_cast<const uint4 *>(links + start));
  u32 own[] = {loaded.x, start + 1 < total ? loaded.y : LITERAL, start + 2 < total ? loaded.z : LITERAL,
               start + 3 < total ? loaded.w : LITERAL};
  while ((own[0] & own[1] & own[2] & own[3]) < LITERAL) {
#pragma unroll
    for (u32 &link : own)
      if (link < LITERAL)
        link = __ldcg(links + link);
    __stcg(reinterpret_cast<uint4 *>(links + start), uint4{own[0], own[1], own[2], own[3]});
  }
  return pack_low_bytes(own[0], own[1], own[2], own[3]);
}
