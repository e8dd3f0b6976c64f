// How much of each pixel of a window a region covers, as 16-bit grey. Shapes are worked in f64, so
// that which pixels they touch is the same as on the CPU at any size of image.
// @samples u16
// @unfused
#include "common/access.cuh"
#include "region/abi.h"

constexpr u32 WHOLE = 0xffff;
// This is more rows than any image has.
constexpr u32 NO_SEED = 1 << 30;

INLINE u32 partly(double share) { return fmin(fmax(share * WHOLE + 0.5, 1.), WHOLE - 1.); }

// The signed area of the unit disc within the rectangle from its centre to this point.
INLINE double disc_area(double x, double y) {
  const auto height_at = [](double along) { return sqrt((1 - along) * (1 + along)); };
  const auto under_arc = [&](double along) { return (along * height_at(along) + asin(along)) / 2; };
  const double width = fmin(fabs(x), 1.), height = fmin(fabs(y), 1.);
  const double straight = fmin(width, height_at(height));
  return copysign(straight * height + under_arc(width) - under_arc(straight), x * y);
}

INLINE u32 ellipse_coverage(const OutlineArgs &shape, double x, double y) {
  const double rx = (shape.right - shape.left) / 2, ry = (shape.bottom - shape.top) / 2;
  const double dx = fabs(x - (shape.left + shape.right) / 2), dy = fabs(y - (shape.top + shape.bottom) / 2);
  const auto norm = [&](double further) {
    const double u = fmax(dx + further, 0.) / rx, v = fmax(dy + further, 0.) / ry;
    return u * u + v * v;
  };
  if (norm(0.5) <= 1)
    return WHOLE;
  if (norm(-0.5) >= 1)
    return 0;
  double area = 0;
#pragma unroll 1
  for (int corner = 0; corner < 4; corner++) {
    const double across = corner & 1 ? -0.5 : 0.5, down = corner & 2 ? -0.5 : 0.5;
    area += 4 * across * down * disc_area((dx + across) / rx, (dy + down) / ry);
  }
  return partly(area * rx * ry);
}

// The mean share of a pixel's width that lies right of a line, whose ends are so far from its right edge.
INLINE double share_on_right(double a, double b) {
  const auto clamped = [](double distance) { return fmin(fmax(distance, 0.), 1.); };
  const auto integral = [&](double distance) {
    return clamped(distance) * clamped(distance) / 2 + fmax(distance - 1, 0.);
  };
  return fabs(a - b) < 1e-6 ? clamped((a + b) / 2) : (integral(a) - integral(b)) / (a - b);
}

// Each side adds the area on its right, with the sign of its direction.
INLINE u32 polygon_coverage(const OutlineArgs &shape, const double2 *ends, double x, double y) {
  double area = 0;
  bool is_crossed = false;
  for (u32 i = shape.first_side; i < shape.first_side + shape.sides; i++) {
    const double2 from = ends[2 * i], to = ends[2 * i + 1];
    if (fmax(from.y, to.y) <= y - 0.5 || fmin(from.y, to.y) >= y + 0.5 || fmin(from.x, to.x) >= x + 0.5)
      continue;
    const double entry = fmin(fmax(from.y, y - 0.5), y + 0.5), exit = fmin(fmax(to.y, y - 0.5), y + 0.5);
    if (fmax(from.x, to.x) <= x - 0.5) {
      area += exit - entry;
      continue;
    }
    const double dx = to.x - from.x, dy = to.y - from.y, px = x - from.x, py = y - from.y;
    is_crossed |= fabs(dx * py - dy * px) < (fabs(dx) + fabs(dy)) / 2;
    const auto to_right_edge = [&](double own) { return px + 0.5 - (own - from.y) / dy * dx; };
    if (dy != 0)
      area += (exit - entry) * share_on_right(to_right_edge(entry), to_right_edge(exit));
  }
  if (is_crossed)
    return partly(fabs(area));
  return fabs(area) > 0.5 ? WHOLE : 0;
}

// How far a point lies beyond a padded polygon's rim. It is exact only within a pixel of that.
INLINE double beyond_rim(const OutlineArgs &shape, const double2 *ends, double x, double y) {
  double nearest = INFINITY;
  int winding = 0;
  for (u32 i = shape.first_side; i < shape.first_side + shape.sides; i++) {
    const double2 from = ends[2 * i], to = ends[2 * i + 1];
    if (y <= fmin(from.y, to.y) - shape.pad - 1 || y >= fmax(from.y, to.y) + shape.pad + 1)
      continue;
    const double dx = to.x - from.x, dy = to.y - from.y, px = x - from.x, py = y - from.y;
    if ((from.y <= y) != (to.y <= y) && (dx * py - dy * px > 0) == (dy > 0))
      winding += dy > 0 ? 1 : -1;
    if (x <= fmin(from.x, to.x) - shape.pad - 1 || x >= fmax(from.x, to.x) + shape.pad + 1)
      continue;
    const double along = fmin(fmax((px * dx + py * dy) / fmax(dx * dx + dy * dy, DBL_MIN), 0.), 1.);
    nearest = fmin(nearest, (px - along * dx) * (px - along * dx) + (py - along * dy) * (py - along * dy));
    if (shape.pad > 1 && nearest < (shape.pad - 1) * (shape.pad - 1))
      return -1;
  }
  return (winding ? -sqrt(nearest) : sqrt(nearest)) - shape.pad;
}

INLINE u32 padded_coverage(const OutlineArgs &shape, const double2 *ends, double x, double y) {
  const double beyond = beyond_rim(shape, ends, x, y);
  if (fabs(beyond) >= M_SQRT1_2)
    return beyond < 0 ? WHOLE : 0;
  if (shape.pad >= M_SQRT1_2)
    return partly(0.5 - beyond);
  // The shape may be thinner than the pixel, so the distance to one rim does not tell the area.
  u32 covered = 0;
#pragma unroll 1
  for (u32 sample = 0; sample < RIM_SAMPLES; sample++) {
    const double across = (sample + 0.5) / RIM_SAMPLES;
    const double down = (sample * RIM_SAMPLE_STRIDE % RIM_SAMPLES + 0.5) / RIM_SAMPLES;
    covered += beyond_rim(shape, ends, x - 0.5 + across, y - 0.5 + down) < 0;
  }
  return partly(1. * covered / RIM_SAMPLES);
}

KERNEL(cover, CoverArgs, 2) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  u16 &stored = row_of<u16>(args.coverage, at.y)[at.x];
  u32 m = args.has_mask ? stored : 0;
  const double x = args.left + at.x + 0.5, y = args.top + at.y + 0.5;
  const auto *ends = reinterpret_cast<const double2 *>(args.sides);
  for (int i = 0; i < args.count && m < WHOLE; i++) {
    const OutlineArgs &shape =
        i == 0 ? args.first : reinterpret_cast<const OutlineArgs *>(args.outlines)[i - 1];
    const double across = fmin(shape.right, x + 0.5) - fmax(shape.left, x - 0.5);
    const double down = fmin(shape.bottom, y + 0.5) - fmax(shape.top, y - 0.5);
    if (across <= 0 || down <= 0)
      continue;
    if (shape.kind == OUTLINE_BOX)
      m = max(m, across * down == 1 ? WHOLE : partly(across * down));
    else if (shape.kind == OUTLINE_ELLIPSE)
      m = max(m, ellipse_coverage(shape, x, y));
    else if (shape.pad > 0)
      m = max(m, padded_coverage(shape, ends, x, y));
    else
      m = max(m, polygon_coverage(shape, ends, x, y));
  }
  m = args.invert ? WHOLE - m : m;
  stored = args.is_hard && m > 0 ? WHOLE : m;
}

// A Euclidean distance transform in two passes. First, a thread a column: the rows to the nearest seed.
KERNEL(spread_columns, SpreadArgs, 4) {
  const int x = blockIdx.x * BLOCK_THREADS + threadIdx.x;
  if (x >= args.coverage.width)
    return;
  // Each sweep loads a run of rows before it needs them, as no other work hides the latency.
  constexpr int RUN = 16;
  const int height = args.coverage.height;
  const auto sweep = [&](auto load, int first, int step, auto next) {
    u32 distance = NO_SEED;
    for (int done = 0; done < height; done += RUN) {
      u32 loaded[RUN];
#pragma unroll
      for (int i = 0; i < RUN; i++)
        loaded[i] = load(first + step * min(done + i, height - 1));
#pragma unroll
      for (int i = 0; i < RUN; i++)
        if (done + i < height)
          row_of<u32>(args.distances, first + step * (done + i))[x] = distance =
              next(loaded[i], distance + 1);
    }
  };
  sweep([&](int y) { return row_of<u16>(args.coverage, y)[x]; }, 0, 1,
        [&](u32 m, u32 further) { return m >= args.least ? 0 : further; });
  sweep([&](int y) { return row_of<u32>(args.distances, y)[x]; }, height - 1, -1,
        [](u32 from_above, u32 further) { return min(from_above, further); });
}

// Then a thread a pixel: outwards along the row, for as long as a nearer seed could lie there.
KERNEL(spread_rows, SpreadArgs, 4) {
  const Position at = flat_position(args.coverage.width);
  if (at.y >= args.coverage.height)
    return;
  const u32 *distances = row_of<u32>(args.distances, at.y);
  const float reach = args.solid + args.fade;
  float nearest = INFINITY;
  const int last = args.coverage.width - 1;
  for (int step = 0; step <= max(at.x, last - at.x) && step < reach && 1.f * step * step < nearest; step++) {
    const float down = min(distances[max(at.x - step, 0)], distances[min(at.x + step, last)]);
    if (down < NO_SEED)
      nearest = fminf(nearest, down * down + 1.f * step * step);
  }
  u16 &stored = row_of<u16>(args.coverage, at.y)[at.x];
  stored =
      max(u32{stored}, __float2uint_rn(__saturatef(1 - (sqrtf(nearest) - args.solid) / args.fade) * WHOLE));
}
