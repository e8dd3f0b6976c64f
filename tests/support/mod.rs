pub mod data;
pub mod picture;
pub mod reference;
#[macro_use]
pub mod sandbox;
pub mod tiffs;

use std::path::Path;
use std::sync::LazyLock;

use gpublur::{
    Channels, Depth, Device, Edge, Engine, FileOptions, Input, Outcome, Pipeline, Reduce, Step, Voxelize,
};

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

/// The picture that one step makes of another.
#[track_caller]
pub fn result_of(engine: &Engine, picture: &picture::Picture, step: impl Into<Step>) -> picture::Picture {
    picture::Picture::of(&engine.run(&picture.image(), &Pipeline::new().then(step)).unwrap().image.unwrap())
}

/// The same cases on every run.
pub fn seeded_runner(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 64, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

/// The frames that `run` writes to the TIFF that it is given, from a file that holds `input`.
pub fn through_files(
    input: &[u8],
    run: impl FnOnce(&Path, &Path) -> gpublur::Result<Outcome>,
) -> gpublur::Result<(Vec<picture::Picture>, Outcome)> {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in", "out.tif"].map(|name| folder.path().join(name));
    std::fs::write(&source, input).unwrap();
    let outcome = run(&source, &target)?;
    Ok((crate::files::frames::all_frames(&std::fs::read(target).unwrap()), outcome))
}

/// The frames that one step makes of a file.
pub fn frames_of(engine: &Engine, input: &[u8], step: impl Into<Step>) -> Vec<picture::Picture> {
    let pipeline = Pipeline::new().then(step);
    through_files(input, |source, target| {
        engine.run_file(source, Some(target), &pipeline, &FileOptions::new())
    })
    .unwrap()
    .0
}

/// Returns what `read` makes of a file with this name and these contents.
pub fn in_file<T>(name: &str, contents: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    read(&folder.path().join(name))
}

/// Whether these bytes are a sound label file of any kind.
pub fn labels_parse(bytes: &[u8]) -> bool {
    in_file("labels", bytes, |path| gpublur::Labels::open(path).is_ok())
}

/// Takes every frame of a small file, or of a mesh, through the CPU, and returns how many there are.
pub fn read_everything(bytes: &[u8], mesh: Option<&Voxelize>) -> gpublur::Result<usize> {
    count_frames("in", bytes, mesh)
}

pub fn count_frames(name: &str, bytes: &[u8], mesh: Option<&Voxelize>) -> gpublur::Result<usize> {
    let options = FileOptions::new().max_pixels(1 << 13);
    in_file(name, bytes, |path| {
        let input = mesh.map_or(Input::File(path), |voxelize| Input::Mesh(path, voxelize));
        Ok(CPUS[0].run_input(input, None, &Pipeline::new().then(Reduce::new()), &options)?.statistics.len())
    })
}
