//! What Rust shares with `kernels/particles/`.

use crate::device::abi::Plane;
use crate::device::declare::{ONE, kernels, shared_structs};

/// The whole numbers for white, and for the weight of an opaque particle.
pub const DUST_LEVELS: usize = 1020;
pub const DUST_WEIGHT: usize = 255;

shared_structs! {
    /// One particle's state, in pixels and frames.
    struct Particle {
        x: f32,
        y: f32,
        vx: f32,
        vy: f32,
        /// The frames until it comes loose, and from then until it is gone.
        wait: i32,
        life: i32,
    }

    /// The forces and scales that move the particles, in pixels and frames.
    struct ParticleParameters {
        seed: u32,
        last_frame: i32,
        /// The window that has particles.
        left: i32,
        top: i32,
        width: i32,
        height: i32,
        gravity: f32,
        wind: f32,
        /// The scale of a particle's first speed.
        scatter: f32,
        /// Eddies to a pixel.
        grain: f32,
    }

    struct ParticleArgs {
        current: u64,
        next: u64,
        /// Four zeroed 32-bit sums for each pixel of the source.
        sums: u64,
        coverage: Plane,
        source: Plane,
        target: Plane,
        parameters: ParticleParameters,
        channels: i32,
    }
}

kernels! {
    "particles/particles" => {
        PARTICLES_SEED("particles_seed", ParticleArgs, ONE);
        PARTICLES_STEP("particles_step", ParticleArgs, ONE);
        PARTICLES_SPLAT("particles_splat", ParticleArgs, ONE);
        PARTICLES_RESOLVE("particles_resolve", ParticleArgs, ONE);
    }
}
