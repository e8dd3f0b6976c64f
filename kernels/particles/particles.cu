// Dust: a particle a pixel, stepped from one buffer into another, and drawn with integer atomics.
// This file is compiled without fused multiply-adds, so every number is the same as on the CPU.
// @unfused
#include "common/access.cuh"
#include "ops/particles/abi.h"

constexpr int NEVER = 0x7fffffff;

INLINE u32 hash(u32 seed, u32 x, u32 y) {
  u32 bits = seed + x * 0x9e3779b1 + y * 0x85ebca77;
  bits = (bits ^ bits >> 16) * 0x7feb352d;
  bits = (bits ^ bits >> 15) * 0x846ca68b;
  return bits ^ bits >> 16;
}

INLINE float unit(u32 bits) { return (bits >> 8) * 0x1p-24f; }

// Smooth noise from 0 to 1, and its slopes along x and y.
INLINE float3 noise(u32 seed, float x, float y) {
  const float left = floorf(x), top = floorf(y), u = x - left, v = y - top;
  const auto corner = [&](u32 i, u32 j) {
    return unit(hash(seed, static_cast<int>(left) + i, static_cast<int>(top) + j));
  };
  const float first = corner(0, 0), across = corner(1, 0) - first, down = corner(0, 1) - first;
  const float twist = corner(1, 1) - first - across - down;
  const float s = u * u * (3 - 2 * u), t = v * v * (3 - 2 * v);
  return {first + across * s + (down + twist * s) * t, 6 * u * (1 - u) * (across + twist * t),
          6 * v * (1 - v) * (down + twist * s)};
}

INLINE u64 own_index() { return static_cast<u64>(blockIdx.x) * BLOCK_THREADS + threadIdx.x; }

// 24 bytes, as three aligned words.
struct alignas(8) Stored : Particle {};

KERNEL(particles_seed, ParticleArgs, 4) {
  const ParticleParameters &parameters = args.parameters;
  const Position at = flat_position(parameters.width);
  if (at.y >= parameters.height)
    return;
  const u32 own = hash(parameters.seed, at.x, at.y);
  const auto chance = [&](u32 draw) { return unit(hash(own, draw, 0)); };
  const auto clumps = [&](u32 layer, float scale) {
    return noise(parameters.seed + layer, at.x * parameters.grain * scale, at.y * parameters.grain * scale).x;
  };
  const float along = (at.x + 0.5f) / parameters.width, sweep = parameters.wind < 0 ? along : 1 - along;
  const float start = 0.42f * sweep + 0.12f * clumps(1, 0.7f) + 0.06f * clumps(2, 4) + 0.07f * chance(0);
  const int wait = 1 + static_cast<int>(start * (parameters.last_frame - 1));
  const int life = min(static_cast<int>((0.08f + 0.42f * chance(1)) * parameters.last_frame),
                       parameters.last_frame - wait);
  const auto speed = [&](u32 draw) {
    return parameters.scatter * (chance(draw) + chance(draw + 1) - 1 + 2 * clumps(draw + 1, 3) - 1);
  };
  const bool goes = chance(6) * 65535 < row_of<u16>(args.coverage, at.y)[at.x];
  reinterpret_cast<Stored *>(args.next)[own_index()] = {{parameters.left + at.x + 0.5f,
                                                         parameters.top + at.y + 0.5f, speed(2), speed(4),
                                                         goes ? wait : NEVER, life}};
}

KERNEL(particles_step, ParticleArgs, 4) {
  const ParticleParameters &parameters = args.parameters;
  if (own_index() >= static_cast<u64>(parameters.width) * parameters.height)
    return;
  Stored particle = reinterpret_cast<const Stored *>(args.current)[own_index()];
  if (particle.wait > 0) {
    particle.wait--;
  } else if (particle.life > 0) {
    // The curl of the noise swirls the dust without gathering it anywhere.
    const float3 eddy = noise(parameters.seed, particle.x * parameters.grain, particle.y * parameters.grain);
    const float ax = parameters.wind * (1 + 1.5f * eddy.z),
                ay = parameters.gravity - parameters.wind * 1.5f * eddy.y;
    particle.x += particle.vx + ax / 2, particle.y += particle.vy + ay / 2;
    particle.vx += ax, particle.vy += ay;
    particle.life--;
  }
  reinterpret_cast<Stored *>(args.next)[own_index()] = particle;
}

// Red, green, blue and alpha, with white as 1.
INLINE float4 colour_at(const ParticleArgs &args, int x, int y) {
  const Sample *pixel = row_of<Sample>(args.source, y) + x * args.channels;
  const auto level = [&](int c) { return __saturatef(static_cast<float>(pixel[c]) / full_scale<Sample>); };
  const bool has_colour = args.channels > 2;
  return {level(0), level(has_colour ? 1 : 0), level(has_colour ? 2 : 0),
          args.channels % 2 ? 1.f : level(args.channels - 1)};
}

// Whole numbers add up the same in any order. Each word holds two sums.
KERNEL(particles_splat, ParticleArgs, 4) {
  const Position at = flat_position(args.parameters.width);
  if (at.y >= args.parameters.height)
    return;
  const Stored particle = reinterpret_cast<const Stored *>(args.current)[own_index()];
  const bool is_inside =
      particle.x >= 0 && particle.x < args.source.width && particle.y >= 0 && particle.y < args.source.height;
  if (particle.wait > 0 || particle.life == 0 || !is_inside)
    return;
  const float4 colour = colour_at(args, args.parameters.left + at.x, args.parameters.top + at.y);
  const u64 weight = colour.w * DUST_WEIGHT + 0.5f;
  const auto weighted = [&](float level) { return static_cast<u64>(level * DUST_LEVELS + 0.5f) * weight; };
  u64 *sums = reinterpret_cast<u64 *>(args.sums) +
              2 * (static_cast<u64>(particle.y) * args.source.width + static_cast<u64>(particle.x));
  atomicAdd(sums, weighted(colour.x) | weighted(colour.y) << 32);
  atomicAdd(sums + 1, weighted(colour.z) | weight << 32);
}

// The dust's mean colour, over what is left of the image.
KERNEL(particles_resolve, ParticleArgs, 4) {
  const ParticleParameters &parameters = args.parameters;
  const Position at = flat_position(args.source.width);
  if (at.y >= args.source.height)
    return;
  const u32 x = at.x - parameters.left, y = at.y - parameters.top;
  const bool is_gone =
      x < parameters.width && y < parameters.height &&
      reinterpret_cast<const Stored *>(args.current)[static_cast<u64>(y) * parameters.width + x].wait == 0;
  const uint4 sums = reinterpret_cast<const uint4 *>(args.sums)[own_index()];
  const int colours = args.channels > 2 ? 3 : 1;
  const Sample *pixel = row_of<Sample>(args.source, at.y) + at.x * args.channels;
  Sample *result = row_of<Sample>(args.target, at.y) + at.x * (colours + 1);

  constexpr float full = full_scale<Sample>;
  const float own_alpha = is_gone             ? 0
                          : args.channels % 2 ? full
                                              : static_cast<float>(pixel[args.channels - 1]);
  const float dust = fminf(static_cast<float>(sums.w) / DUST_WEIGHT, 1),
              through = own_alpha / full * (1 - dust);
  const auto store = [&](int c, float value) {
    result[c] = is_float<Sample> ? value : rintf(fminf(value, full));
  };
  for (int c = 0; c < colours; c++) {
    const float own = is_gone ? 0 : static_cast<float>(pixel[c]);
    const float mean = static_cast<float>(c == 0   ? sums.x
                                          : c == 1 ? sums.y
                                                   : sums.z) /
                       sums.w / DUST_LEVELS * full;
    store(c, sums.w == 0 ? own : (mean * dust + own * through) / (dust + through));
  }
  store(colours, sums.w == 0 ? own_alpha : (dust + through) * full);
}
