//! Shares an image out among the blocks of a tensor-core blur, as `kernels/convolution/segment.cuh` expects.

pub struct Segments {
    /// The steps that a block takes down its strip.
    pub steps: usize,
    pub blocks: usize,
}

impl Segments {
    /// The GPU runs a `wave` of blocks at once. Long segments repeat less halo, and short ones fill the last
    /// wave better.
    pub fn new(wave: usize, strips: usize, steps: usize, halo_steps: usize) -> Self {
        let columns = strips + strips.min(2);
        let in_waves = |waves: usize| {
            let length = steps.div_ceil((waves * wave / columns).max(1));
            Self { steps: length, blocks: columns * steps.div_ceil(length) }
        };
        // A step in the halo has only the pass along x, and so costs half.
        let cost = |own: &Self| own.blocks.div_ceil(wave) * (2 * own.steps + halo_steps);
        (1..=4).map(in_waves).min_by_key(cost).expect("a range that is not empty")
    }
}
