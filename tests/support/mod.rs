pub mod picture;
pub mod reference;
#[macro_use]
pub mod sandbox;

use std::sync::LazyLock;

use gpublur::{Channels, Depth, Device, Edge, Engine};

pub const CHANNELS: [Channels; 4] = [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba];
pub const DEPTHS: [Depth; 4] = [Depth::U8, Depth::U16, Depth::F16, Depth::F32];
pub const EDGES: [Edge; 3] = [Edge::Clamp, Edge::Mirror, Edge::Wrap];

pub fn pixel_types() -> impl Iterator<Item = (Channels, Depth)> {
    CHANNELS.into_iter().flat_map(|channels| DEPTHS.map(|depth| (channels, depth)))
}

pub static CPUS: LazyLock<Vec<Engine>> = LazyLock::new(gpublur::diagnostics::cpu_engines);
pub static GPU: LazyLock<[Engine; 1]> = LazyLock::new(|| [Engine::new(Device::Gpu)]);

/// Makes a test a back end from each body. The CPU's gets an engine for every instruction set.
macro_rules! on_both_back_ends {
    ($(fn $name:ident($engines:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn body($engines: &[gpublur::Engine]) $body

            #[test]
            fn cpu() {
                body(&crate::support::CPUS);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                body(&*crate::support::GPU);
            }
        }
    )*};
}

/// The same cases on every run.
pub fn seeded_runner(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 64, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}
