//! Compiles `kernels/*.cu` with nvcc and embeds the results. Without nvcc the build is CPU only.

use std::fmt::Write as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

#[allow(unused, reason = "only the tables are used here")]
#[path = "src/abi/mod.rs"]
mod abi;
#[path = "scripts/toolchain.rs"]
mod toolchain;

use toolchain::{Machine, Nvcc};

const PTX_ARCHS: [u32; 2] = [75, 80];

struct Module {
    file: abi::KernelFile,
    sample: &'static str,
}

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed=src/abi");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rustc-check-cfg=cfg(has_kernels, has_sm_90)");
    for (file, _) in abi::kernel_files() {
        assert!(
            Path::new(&format!("kernels/{}.cu", file.path)).is_file(),
            "kernels/{}.cu is missing",
            file.path
        );
    }
    let (mut table, mut major) = (String::new(), 0);
    let machine = Machine::ask();
    match Nvcc::find(&machine, &out) {
        Some(nvcc) => {
            let cards = nvcc.cards(&machine);
            major = nvcc.major;
            table = compile_all(&nvcc, &cards, &out);
            if cards.contains(&90) {
                println!("cargo::rustc-cfg=has_sm_90");
            }
            println!("cargo::rustc-cfg=has_kernels");
        }
        None => {
            let advice = "nvcc was not found; run scripts/install-nvcc, or set NVCC";
            assert!(setting("GPUBLUR_REQUIRE_NVCC").is_none_or(|value| value == "0"), "{advice}");
            println!("cargo::warning=building for the CPU only: {advice}");
        }
    }
    write(
        &out.join("kernels.rs"),
        format!("pub static NVCC_MAJOR: u32 = {major};\npub static EMBEDDED: &[Embedded] = &[\n{table}];\n"),
    );
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::write(path, contents).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed (NVCC=none builds for the CPU only):\n{errors}");
    // One PTX serves several cards, and those that hold fewer blocks than it asks for rightly ignore that.
    for line in errors.lines().filter(|line| !line.contains(".minnctapersm will be ignored")) {
        println!("cargo::warning={line}");
    }
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn header() -> String {
    let mut text = String::from(
        "#pragma once\nusing u8 = unsigned char;\nusing u16 = unsigned short;\nusing u32 = unsigned;\n\
         using u64 = unsigned long long;\nusing i32 = int;\nusing f32 = float;\nusing f64 = double;\n",
    );
    for (name, value) in abi::shared_constants() {
        _ = writeln!(text, "constexpr int {name} = {value};");
    }
    for (name, size, fields) in abi::shared_structs() {
        _ = writeln!(text, "struct {name} {{");
        for (field, kind) in fields {
            _ = match kind.trim_matches(['[', ']']).split_once(';') {
                Some((element, length)) => writeln!(text, "  {element} {field}[{length}];"),
                None => writeln!(text, "  {kind} {field};"),
            };
        }
        _ = writeln!(text, "}};\nstatic_assert(sizeof({name}) == {size});");
    }
    text
}

/// Returns the rows of the table of embedded code.
fn compile_all(nvcc: &Nvcc, cards: &[u32], out: &Path) -> String {
    let header = header();
    write(&out.join("abi.h"), &header);

    let mut shared = DefaultHasher::new();
    (&nvcc.version, &header, cards, read(Path::new("build.rs"))).hash(&mut shared);
    let folders =
        fs::read_dir("kernels").expect("kernels").flatten().filter_map(|entry| entry.path().read_dir().ok());
    let mut headers: Vec<_> = folders.flatten().flatten().map(|entry| entry.path()).collect();
    headers.retain(|path| path.extension().is_some_and(|extension| extension == "cuh"));
    headers.sort();
    // A header outside `common` is only its own folder's.
    let hash_headers = |hasher: &mut DefaultHasher, folder: &Path| {
        headers.iter().filter(|path| path.parent() == Some(folder)).for_each(|path| read(path).hash(hasher));
    };
    hash_headers(&mut shared, Path::new("kernels/common"));

    let modules = abi::kernel_files()
        .into_iter()
        .flat_map(|(file, _)| file.samples.iter().map(move |&sample| Module { file, sample }));
    let (queue, rows) = (Mutex::new(modules), Mutex::new(Vec::new()));
    let jobs = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                let next = || queue.lock().unwrap().next();
                while let Some(module) = next() {
                    let (mut inputs, source) = (shared.clone(), Path::new("kernels").join(module.file.path));
                    hash_headers(&mut inputs, source.parent().expect("it is in a folder"));
                    let row = compile_if_changed(nvcc, out, &module, cards, inputs);
                    rows.lock().unwrap().push(row);
                }
            });
        }
    });
    let mut rows = rows.into_inner().unwrap();
    rows.sort();
    rows.concat()
}

fn compile_if_changed(
    nvcc: &Nvcc,
    out: &Path,
    module: &Module,
    cards: &[u32],
    mut inputs: DefaultHasher,
) -> String {
    let source = PathBuf::from(format!("kernels/{}.cu", module.file.path));
    (read(&source), module.file.oldest_card, module.file.is_unfused).hash(&mut inputs);
    let stamp = format!("// {:x}\n", inputs.finish());
    let stem = out.join(format!("{}_{}", module.file.path.replace('/', "_"), module.sample));
    let record = stem.with_extension("rs");
    if let Some(rows) =
        fs::read_to_string(&record).ok().and_then(|text| Some(text.strip_prefix(&stamp)?.to_owned()))
    {
        return rows;
    }
    _ = fs::remove_file(&record);

    let mut rows = String::new();
    let mut embed = |path: &Path, arch: u32, is_ptx: bool| {
        let packed = format!("{}.z", path.display());
        write(Path::new(&packed), miniz_oxide::deflate::compress_to_vec_zlib(&read(path), 6));
        _ = writeln!(
            rows,
            "Embedded {{ file: {:?}, sample: {:?}, arch: {arch}, is_ptx: {is_ptx}, zlib: include_bytes!({packed:?}) }},",
            module.file.path, module.sample
        );
    };
    let ptx = |arch: u32| stem.with_extension(format!("{arch}.ptx"));
    for arch in PTX_ARCHS.into_iter().filter(|&arch| arch >= module.file.oldest_card) {
        run(nvcc
            .command()
            .args([
                "-ptx",
                "-std=c++17",
                &format!("-arch=compute_{arch}"),
                &format!("-DSAMPLE_TYPE={}", module.sample),
            ])
            .args(module.file.is_unfused.then_some("--fmad=false"))
            .args([Path::new("-Ikernels"), Path::new("-I"), out, &source, Path::new("-o"), &ptx(arch)]));
        embed(&ptx(arch), arch, true);
    }
    for &card in cards.iter().filter(|&&card| card >= module.file.oldest_card) {
        let cubin = stem.with_extension(format!("{card}.cubin"));
        let arch = PTX_ARCHS.into_iter().rfind(|&arch| arch <= card).expect("cards start at the oldest PTX");
        run(nvcc
            .command()
            .args(["-cubin", &format!("-arch=sm_{card}"), "-Xptxas=--warn-on-spills"])
            .args(against_spills(module.file.path, card))
            .args([&ptx(arch), Path::new("-o"), &cubin]));
        embed(&cubin, card, false);
    }
    write(&record, stamp + &rows);
    rows
}

/// Returns the option without which a kernel of this file would spill registers on this card.
fn against_spills(file: &str, card: u32) -> Option<&'static str> {
    match (file, card) {
        ("blur/mma", 80) => Some("-Xptxas=--register-usage-level=3"),
        // This card's shared memory holds only four blocks of the kernels that ask for six.
        ("codec/png_deflate", 120) => Some("-Xptxas=--override-directive-values,--minnctapersm=4"),
        _ => None,
    }
}
