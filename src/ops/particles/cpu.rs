//! Dust; the twin of `kernels/particles/particles.cu`, operation for operation.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::abi::{DUST_LEVELS, DUST_WEIGHT, Particle, ParticleParameters};
use super::swarm::{Swarm, drawn_shape};
use crate::error::Result;
use crate::image::Image;
use crate::image::view::ImageView;
use crate::memory;
use crate::region::outline::WHOLE;
use crate::simd::{Isa, vectorized};

#[inline(always)]
fn hash(seed: u32, x: u32, y: u32) -> u32 {
    let mut bits = seed.wrapping_add(x.wrapping_mul(0x9e37_79b1)).wrapping_add(y.wrapping_mul(0x85eb_ca77));
    bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

#[inline(always)]
fn unit(bits: u32) -> f32 {
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Smooth noise from 0 to 1, and its slopes along x and y.
#[inline(always)]
fn noise(seed: u32, x: f32, y: f32) -> [f32; 3] {
    let left = x.floor();
    let top = y.floor();
    let u = x - left;
    let v = y - top;
    let corner = |i: u32, j: u32| {
        unit(hash(seed, (left as i32 as u32).wrapping_add(i), (top as i32 as u32).wrapping_add(j)))
    };
    let first = corner(0, 0);
    let across = corner(1, 0) - first;
    let down = corner(0, 1) - first;
    let twist = corner(1, 1) - first - across - down;
    let s = u * u * (3.0 - 2.0 * u);
    let t = v * v * (3.0 - 2.0 * v);
    [
        first + across * s + (down + twist * s) * t,
        6.0 * u * (1.0 - u) * (across + twist * t),
        6.0 * v * (1.0 - v) * (down + twist * s),
    ]
}

fn seeded(parameters: &ParticleParameters, [x, y]: [i32; 2], coverage: u16) -> Particle {
    let own = hash(parameters.seed, x as u32, y as u32);
    let chance = |draw: u32| unit(hash(own, draw, 0));
    let clumps = |layer: u32, scale: f32| {
        noise(
            parameters.seed.wrapping_add(layer),
            x as f32 * parameters.grain * scale,
            y as f32 * parameters.grain * scale,
        )[0]
    };
    let along = (x as f32 + 0.5) / parameters.width as f32;
    let sweep = if parameters.wind < 0.0 { along } else { 1.0 - along };
    let start = 0.42 * sweep + 0.12 * clumps(1, 0.7) + 0.06 * clumps(2, 4.0) + 0.07 * chance(0);
    let wait = 1 + (start * (parameters.last_frame - 1) as f32) as i32;
    let speed = |draw: u32| {
        parameters.scatter * (chance(draw) + chance(draw + 1) - 1.0 + 2.0 * clumps(draw + 1, 3.0) - 1.0)
    };
    Particle {
        x: (parameters.left + x) as f32 + 0.5,
        y: (parameters.top + y) as f32 + 0.5,
        vx: speed(2),
        vy: speed(4),
        wait: if chance(6) * f32::from(WHOLE) < f32::from(coverage) { wait } else { i32::MAX },
        life: (((0.08 + 0.42 * chance(1)) * parameters.last_frame as f32) as i32)
            .min(parameters.last_frame - wait),
    }
}

pub fn seed(parameters: ParticleParameters, coverage: &Image) -> Result<Swarm<Vec<Particle>>> {
    let count = coverage.shape().pixels();
    let mut current = memory::reserved(count)?;
    let mut next = memory::reserved(count)?;
    let place = |index: usize| [index % coverage.width(), index / coverage.width()].map(|at| at as i32);
    current.par_extend(
        coverage.data().par_iter().enumerate().map(|(index, &m)| seeded(&parameters, place(index), m)),
    );
    next.par_extend(&current);
    Ok(Swarm { parameters, current, next })
}

pub fn step(isa: Isa, Swarm { parameters, current, next }: &mut Swarm<Vec<Particle>>) {
    const RUN: usize = 4096;
    next.par_chunks_mut(RUN).zip(current.par_chunks(RUN)).for_each(|(next, current)| {
        vectorized!(isa, {
            for (next, &(mut particle)) in next.iter_mut().zip(current) {
                if particle.wait > 0 {
                    particle.wait -= 1;
                } else if particle.life > 0 {
                    let [_, slope_x, slope_y] =
                        noise(parameters.seed, particle.x * parameters.grain, particle.y * parameters.grain);
                    let ax = parameters.wind * (1.0 + 1.5 * slope_y);
                    let ay = parameters.gravity - parameters.wind * 1.5 * slope_x;
                    particle.x += particle.vx + ax / 2.0;
                    particle.y += particle.vy + ay / 2.0;
                    particle.vx += ax;
                    particle.vy += ay;
                    particle.life -= 1;
                }
                *next = particle;
            }
        });
    });
}

/// Sums the loose particles that lie on each pixel. Its two words hold red and green, and blue and the weight.
fn splat(buffers: &Swarm<Vec<Particle>>, source: ImageView) -> Result<Vec<AtomicU64>> {
    let ParticleParameters { left, top, width, .. } = buffers.parameters;
    let shape = source.shape();
    let mut sums = memory::reserved(2 * shape.pixels())?;
    sums.par_extend((0..2 * shape.pixels()).into_par_iter().map(|_| AtomicU64::new(0)));
    buffers.current.par_chunks(width as usize).enumerate().for_each(|(y, particles)| {
        let values = source.widened_row(top as usize + y);
        for (particle, pixel) in
            particles.iter().zip(values.chunks(shape.channels.count()).skip(left as usize))
        {
            let is_inside = (0.0..shape.width as f32).contains(&particle.x)
                && (0.0..shape.height as f32).contains(&particle.y);
            if particle.wait > 0 || particle.life == 0 || !is_inside {
                continue;
            }
            let level = |c: usize| (pixel[c] / source.depth().full_scale()).clamp(0.0, 1.0);
            let alpha = if shape.channels.has_alpha() { level(pixel.len() - 1) } else { 1.0 };
            let weight = (alpha * DUST_WEIGHT as f32 + 0.5) as u64;
            let weighted = |c: usize| {
                (level(if pixel.len() > 2 { c } else { 0 }) * DUST_LEVELS as f32 + 0.5) as u64 * weight
            };
            let place = 2 * (particle.y as usize * shape.width + particle.x as usize);
            sums[place].fetch_add(weighted(0) | weighted(1) << 32, Relaxed);
            sums[place + 1].fetch_add(weighted(2) | weight << 32, Relaxed);
        }
    });
    Ok(sums)
}

pub fn draw(buffers: &Swarm<Vec<Particle>>, source: ImageView) -> Result<Image> {
    let sums = splat(buffers, source)?;
    let from = source.shape();
    let full = source.depth().full_scale();
    let shape = drawn_shape(from);
    let ParticleParameters { left, top, width, height, .. } = buffers.parameters;
    let is_gone = |x: i32, y: i32| {
        (0..width).contains(&x)
            && (0..height).contains(&y)
            && buffers.current[y as usize * width as usize + x as usize].wait == 0
    };
    Image::painted(shape, &|y| {
        let sums = &sums[2 * shape.width * y..];
        let mut results = Vec::with_capacity(shape.row_samples());
        for (x, (pixel, sums)) in
            source.widened_row(y).chunks(from.channels.count()).zip(sums.chunks(2)).enumerate()
        {
            let sum = |index: usize| (sums[index / 2].load(Relaxed) >> (32 * (index % 2))) as u32 as f32;
            let own = |value: f32| if is_gone(x as i32 - left, y as i32 - top) { 0.0 } else { value };
            let own_alpha = own(if from.channels.has_alpha() { pixel[pixel.len() - 1] } else { full });
            let dust = (sum(3) / DUST_WEIGHT as f32).min(1.0);
            let through = own_alpha / full * (1.0 - dust);
            for (c, &value) in pixel.iter().enumerate().take(shape.channels.count() - 1) {
                let mean = sum(c) / sum(3) / DUST_LEVELS as f32 * full;
                results.push(if dust == 0.0 {
                    own(value)
                } else {
                    (mean * dust + own(value) * through) / (dust + through)
                });
            }
            results.push(if dust == 0.0 { own_alpha } else { (dust + through) * full });
        }
        results
    })
}
